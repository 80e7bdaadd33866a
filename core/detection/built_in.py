"""The detector that needs no training: a small head over two frozen language models."""

import hashlib
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel
from scipy.special import expit

from core.detection.features import Reader, Reading
from core.detection.head import Head
from core.detection.method import Method, check_finite
from core.detection.results import Scored, Sentence
from core.detection.statistics import BY_HEART, is_known_by_heart, text_statistics
from core.models import hub
from core.models.files import Locate
from core.models.scorer import Scorer
from core.storage import FORMAT_VERSION, read_stored
from core.texts.normalise import word_places
from core.texts.passages import sentence_bounds

BUILT_IN_FOLDER = Path(__file__).with_name("built-in")
HEAD_FILE = "head.json"
_LONGEST_SENTENCE = 60  # words
_CONTEXT_TOKENS = 1024


class BuiltIn(BaseModel):
    format_version: int = FORMAT_VERSION
    models: dict[str, hub.Model]  # the scorer and its twin, the performer
    head: Head
    has_probability: ClassVar[bool] = True

    @classmethod
    def read(cls, folder: Path) -> Self:
        return read_stored(cls, folder / HEAD_FILE, "Copy the detector again")

    def save(self, folder: Path) -> None:
        (folder / HEAD_FILE).write_text(self.model_dump_json(), encoding="utf-8")

    @cached_property
    def fingerprint(self) -> str:
        revisions = [model.revision for model in self.models.values()]
        return hashlib.sha256(repr((revisions, self.head.model_dump())).encode()).hexdigest()

    def provenance(self) -> dict[str, Any]:
        models = hub.provenance_of(self.models)
        return {"detector": self.fingerprint, "method": "built-in", "models": models}

    def model_names(self) -> list[str]:
        return [model.name for model in self.models.values()]

    def weight_bytes(self, has_bf16: bool) -> int:
        return sum(model.weight_bytes("auto", has_bf16) for model in self.models.values())

    def open(self, locate: Locate = str) -> Method:
        return Weighing(open_reader(self.models), self.head)

    def fetch(self) -> None:
        for model in self.models.values():
            hub.fetch(model, "")


def open_reader(models: dict[str, hub.Model]) -> Reader:
    scorer, twin = (hub.fetch(models[role], "") for role in ("scorer", "performer"))
    return Reader(Scorer(scorer, _CONTEXT_TOKENS, "auto"), Scorer(twin, _CONTEXT_TOKENS, "auto"))


def sentence_cuts(normalised: str, reading: Reading) -> tuple[list[tuple[int, int]], list[int]]:
    """Each sentence's words, and the number of tokens before each and in all."""
    words = normalised.split()
    bounds = sentence_bounds(words, _LONGEST_SENTENCE)
    ends = list(accumulate(len(word) + 1 for word in words))
    return bounds, [0, *(bisect_right(reading.ends, ends[last - 1] - 1) for _, last in bounds)]


class Weighing(Method):
    section_words = 319  # what the head was fitted for; a calibration sets its own

    def __init__(self, reader: Reader, head: Head) -> None:
        self._reader, self._head = reader, head

    def _begin(self, text: str, normalised: str) -> Scored:
        words, reading = len(normalised.split()), self._reader.read(normalised)
        if reading is None:
            return Scored(None, words, notes=("too short: a first token can't be scored",))
        bounds, cuts = sentence_cuts(normalised, reading)
        evidence = self._head.evidence(reading.features())
        for first, last in pairwise(cuts):
            # Or a pupil could be accused for quoting a famous line.
            if first < last and is_known_by_heart(reading.statistics[first:last]):
                evidence[first:last] -= evidence[first:last].mean(0).clip(min=0)
        found = self._head.weigh(evidence, cuts)
        check_finite([found.score])
        places = word_places(text)
        sentences = tuple(
            Sentence(places[first][0], places[last - 1][1], score, stands_out)
            for (first, last), score, stands_out in zip(
                bounds, found.sentence_scores, found.stands_out, strict=True
            )
        )
        return Scored(
            found.score,
            words,
            float(expit(found.score)),
            parts=text_statistics(reading.statistics),
            doubt=BY_HEART * is_known_by_heart(reading.statistics),
            sentences=sentences,
        )
