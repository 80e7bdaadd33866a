"""The detector that a React run saves."""

import hashlib
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from safetensors import SafetensorError
from scipy.special import expit

from core.detection.method import Method
from core.detection.results import Scored
from core.detection.saved import DESCRIPTION_FILE, read_description
from core.errors import InputError
from core.models.classifier import Classifier
from core.models.files import Locate, model_files
from core.storage import file_digest
from core.texts.passages import split_passages

_NEAR_EVEN = 0.35  # in log-odds: nearly three times what int8 or bf16 usually moves them


@dataclass(frozen=True)
class Trained:
    folder: Path
    has_probability: ClassVar[bool] = True

    @cached_property
    def fingerprint(self) -> str:
        read_description(self.folder)
        names = ("config.json", "model.safetensors", "tokenizer.json", DESCRIPTION_FILE)
        try:
            digests = "".join(file_digest(self.folder / name) for name in names)
        except OSError as error:
            raise _damaged(self.folder, error) from None
        return hashlib.sha256(digests.encode()).hexdigest()

    def provenance(self) -> dict[str, Any]:
        return {"detector": self.fingerprint}

    def save(self, folder: Path) -> None:
        for path in [*model_files(self.folder), *self.folder.glob("README.md")]:
            shutil.copyfile(path, folder / path.name)

    def model_names(self) -> list[str]:
        return [str(self.folder)]

    def weight_bytes(self, has_bf16: bool) -> int:
        return (self.folder / "model.safetensors").stat().st_size

    def open(self, locate: Locate = str) -> Method:
        return Classifying(Path(locate(str(self.folder))))


class Classifying(Method):
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._description = description = read_description(folder)
        try:
            # Without its tokenizer's file, transformers would go on with an empty vocabulary.
            (folder / "tokenizer.json").stat()
            self._classifier = Classifier(folder, description.max_tokens)
            if self._classifier.has_new_weights:
                raise ValueError("some weights are missing")
            self._classifier.speed_up()
        except (OSError, ValueError, KeyError, SafetensorError) as error:
            raise _damaged(folder, error) from None

    def share_trunk(self) -> None:
        """Spare the work of its untrained layers, on texts that a sibling has scored here."""
        description = self._description
        origin = description.models["target"]["revision"]
        self._classifier.share_trunk(origin, description.settings["target"]["trained_layers"])

    @cached_property
    def _exact(self) -> Classifier:
        return Classifier(self._folder, self._classifier.max_tokens)

    def _begin(self, text: str, normalised: str) -> Scored:
        passages = split_passages(normalised, self._description.passage_words)
        words = [len(passage.split()) for passage in passages]
        score = float(np.average(self._classifier.score(passages), weights=words))
        if abs(score) < _NEAR_EVEN:  # so that rounding doesn't choose its side of one half
            score = float(np.average(self._exact.score(passages), weights=words))
        if not np.isfinite(score):
            raise InputError(f"The detector in {self._folder} is damaged: its score is {score}.")
        return Scored(score, sum(words), float(expit(score)))


def _damaged(folder: Path, error: Exception) -> InputError:
    return InputError(f"The detector in {folder} is damaged ({error}). Copy it again from its run.")
