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

from core.detection.description import DESCRIPTION_FILE, read_description
from core.detection.method import Method
from core.detection.probe import Probe
from core.detection.results import Scored
from core.errors import InputError
from core.models.classifier import Classifier
from core.models.files import PROBE_FILE, Locate, model_files
from core.storage import file_digest
from core.texts.passages import split_passages

# Two or three times what rounding usually moves a score: in log-odds, and before a probe's gain.
_NEAR_EVEN, _PROBE_NEAR_EVEN = 0.35, 0.08


@dataclass(frozen=True)
class Trained:
    folder: Path
    has_probability: ClassVar[bool] = True

    @cached_property
    def fingerprint(self) -> str:
        names = ["config.json", "model.safetensors", "tokenizer.json", DESCRIPTION_FILE]
        names += [PROBE_FILE] * read_description(self.folder).has_probe
        try:
            digests = "".join(file_digest(self.folder / name) for name in names)
        except OSError as error:
            raise _damaged(self.folder, error) from None
        return hashlib.sha256(digests.encode()).hexdigest()

    def provenance(self) -> dict[str, Any]:
        return {"detector": self.fingerprint, "models": read_description(self.folder).models}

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
    def __init__(self, folder: Path, alone: bool = False) -> None:
        """`alone` leaves out any probe, and scores by the classifier's own head."""
        self._folder = folder
        self._description = description = read_description(folder)
        try:
            # Without its tokenizer's file, transformers would go on with an empty vocabulary.
            (folder / "tokenizer.json").stat()
            self._classifier = Classifier(folder, description.max_tokens)
            if self._classifier.has_new_weights:
                raise ValueError("some weights are missing")
            is_probed = description.has_probe and not alone
            self._probe = probe = Probe.read(folder / PROBE_FILE) if is_probed else None
            if probe and probe.encoder != self._classifier.trunk_digest(probe.depth):
                raise ValueError("its probe was made for other weights")
            self._classifier.speed_up()
            if probe:  # its arrays must fit the layers, and each other
                self._log_odds(self._classifier, ["."])
        except (OSError, ValueError, TypeError, LookupError, SafetensorError) as error:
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
        score = self._log_odds(self._classifier, passages)
        near = _PROBE_NEAR_EVEN * self._probe.gain if self._probe else _NEAR_EVEN
        if abs(score) < near:  # so that rounding doesn't choose its side of one half
            score = self._log_odds(self._exact, passages)
        if not np.isfinite(score):
            raise InputError(f"The detector in {self._folder} is damaged: its score is {score}.")
        return Scored(score, len(normalised.split()), float(expit(score)))

    def _log_odds(self, classifier: Classifier, passages: list[str]) -> float:
        if self._probe:
            return self._probe.score(classifier.activity(passages, self._probe.depth))
        words = [len(passage.split()) for passage in passages]
        return float(np.average(classifier.score(passages), weights=words))


def _damaged(folder: Path, error: Exception) -> InputError:
    return InputError(f"The detector in {folder} is damaged ({error}). Copy it again from its run.")
