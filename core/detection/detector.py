"""A trained detector, on one machine."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError
from scipy.special import expit

from core.detection.results import Result, Verdict
from core.detection.saved import DESCRIPTION_FILE, read_description
from core.errors import InputError
from core.models.classifier import Classifier
from core.storage import file_digest
from core.texts.normalise import normalise
from core.texts.passages import split_passages
from core.texts.records import MAX_CHARACTERS

_UNCALIBRATED = "not calibrated: give a threshold to get a verdict"


class Detector:
    def __init__(self, folder: Path, classifier: Classifier, passage_words: int) -> None:
        self._folder = folder
        self._classifier = classifier
        self._passage_words = passage_words

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Open the `detector` folder of a React run."""
        folder = Path(folder)
        description = read_description(folder)
        try:
            # Without its tokenizer's file, transformers would go on with an empty vocabulary.
            (folder / "tokenizer.json").stat()
            classifier = Classifier(folder, description.max_tokens)
            if classifier.has_new_weights:
                raise ValueError("some weights are missing")
        except (OSError, ValueError, KeyError, SafetensorError) as error:
            raise InputError(
                f"The detector in {folder} is damaged ({error}). Copy it again from its run."
            ) from None
        return cls(folder, classifier, description.passage_words)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two detectors only if they are the same."""
        names = ("config.json", "model.safetensors", "tokenizer.json", DESCRIPTION_FILE)
        digests = "".join(file_digest(self._folder / name) for name in names)
        return hashlib.sha256(digests.encode()).hexdigest()

    def detect(
        self,
        texts: Sequence[str],
        *,
        ids: Sequence[str] | None = None,
        threshold: float | None = None,
    ) -> list[Result]:
        """A result for each text: `undecided`, unless a `threshold` of probability is given."""
        if isinstance(texts, str):
            raise InputError("detect takes a list of texts. For one text, pass [text].")
        if threshold is not None and not 0 < threshold < 1:
            raise InputError(f"The threshold is a probability between 0 and 1, not {threshold}.")
        ids = [str(index) for index in range(len(texts))] if ids is None else ids
        return [self._judge(id_, text, threshold) for id_, text in zip(ids, texts, strict=True)]

    def _judge(self, id_: str, text: str, threshold: float | None) -> Result:
        if len(text) > MAX_CHARACTERS:
            note = f"over {MAX_CHARACTERS:,} characters: split it"
            return Result(id_, "undecided", None, None, None, len(text.split()), notes=(note,))
        text = normalise(text)
        if not text:
            return Result(id_, "undecided", None, None, None, 0, notes=("no text to score",))
        # Each text is scored apart from the others, so its neighbours can't change its score.
        passages = split_passages(text, self._passage_words)
        words = [len(passage.split()) for passage in passages]
        score = float(np.average(self._classifier.score(passages), weights=words))
        if not np.isfinite(score):
            raise InputError(f"The detector in {self._folder} is damaged: its score is {score}.")
        probability = float(expit(score))
        if threshold is None:
            return Result(
                id_, "undecided", score, probability, None, sum(words), (), (_UNCALIBRATED,)
            )
        verdict: Verdict = "machine" if probability >= threshold else "human"
        return Result(id_, verdict, score, probability, None, sum(words))
