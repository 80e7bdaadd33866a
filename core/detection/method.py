"""What every way of scoring has in common, on one machine or in tasks."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Protocol

from core.d3m.score import Chunk, Subject, Tally
from core.detection.results import Scored
from core.detection.sections import as_section, joined
from core.errors import UnscorableError, in_brief
from core.models.files import Locate
from core.texts.normalise import word_places
from core.texts.passages import section_bounds
from core.texts.preparing import Prepared, prepare
from core.texts.prose import why_not_prose
from core.texts.records import MAX_CHARACTERS


class Method(ABC):
    """Loaded models. Each text is scored apart, so its neighbours can't change its score."""

    # The longest text that is scored whole, or 0 for any. If it is set, results have sentences.
    section_words = 0

    def begin(self, text: str) -> Scored | Subject:
        """The score, or what must be perturbed to get it."""
        if len(text) > MAX_CHARACTERS:
            note = f"over {MAX_CHARACTERS:,} characters: split it"
            return Scored(None, len(text.split()), notes=(note,))
        prepared = prepare(text)
        if not prepared.normalised:
            return Scored(None, 0, notes=("no text to score", *prepared.notes))
        try:
            if self.section_words:
                begun: Scored | Subject = self._in_sections(prepared)
            else:
                begun = self._begin(prepared.text, prepared.normalised)
        except UnscorableError as error:
            return Scored.failure(len(prepared.normalised.split()), str(error))
        doubt = prepared.doubt or why_not_prose(prepared.text, prepared.normalised) or begun.doubt
        return replace(begun, notes=(*begun.notes, *prepared.notes), doubt=doubt)

    def _in_sections(self, prepared: Prepared) -> Scored:
        words, places = prepared.normalised.split(), word_places(prepared.text)
        parts, sections = [], []
        for first, last in section_bounds(words, self.section_words):
            start, end = places[first][0], places[last - 1][1]
            start *= bool(first)  # so that the offsets among a whole text's `parts` hold
            text, normalised = prepared.text[start:end], " ".join(words[first:last])
            scored = self._finish(self._begin(text, normalised))
            if scored.score is None:
                return replace(scored, words=len(words))
            scored = replace(scored, doubt=why_not_prose(text, normalised) or scored.doubt)
            sections.append(as_section(scored, prepared, start, end))
            parts.append(replace(scored, sentences=()))
        if len(parts) > 1:
            return joined(parts, sections)
        return replace(parts[0], sentences=sections[0].sentences)

    def chunk(self, subject: Subject, index: int) -> Chunk | Scored:
        try:
            return self._chunk(subject, index)
        except UnscorableError as error:
            return Scored.failure(subject.words, str(error))

    def score(self, text: str) -> Scored:
        """All of the work, in this process."""
        try:
            return self.whole(text)
        except (RuntimeError, MemoryError) as error:  # as torch raises when memory runs out
            return Scored.failure(len(text.split()), f"scoring raised {in_brief(error)}")

    def whole(self, text: str) -> Scored:
        """The same, for a caller that can try again after an error."""
        return self._finish(self.begin(text))

    def _finish(self, begun: Scored | Subject) -> Scored:
        if isinstance(begun, Scored):
            return begun
        tally, index = Tally(begun), 0
        while tally.result is None:
            tally.add(index, self.chunk(begun, index))
            index += 1
        return tally.result

    @abstractmethod
    def _begin(self, text: str, normalised: str) -> Scored | Subject: ...

    def _chunk(self, subject: Subject, index: int) -> Chunk:
        raise TypeError(f"{type(self).__name__} doesn't perturb texts")


class Pausing(Method):
    """The same scores, with a pause between a text's sections, and between its perturbations."""

    def __init__(self, method: Method, pause: Callable[[], None]) -> None:
        self._method, self._pause, self._has_begun = method, pause, False
        self.section_words = method.section_words

    def _begin(self, text: str, normalised: str) -> Scored | Subject:
        if self._has_begun:
            self._pause()
        self._has_begun = True
        return self._method._begin(text, normalised)

    def _chunk(self, subject: Subject, index: int) -> Chunk:
        self._pause()
        return self._method._chunk(subject, index)


class Recipe(Protocol):
    """All that is needed to load a method, small enough to send to a worker."""

    @property
    def fingerprint(self) -> str:
        """Equal for two recipes only if they give the same scores."""

    @property
    def has_probability(self) -> bool: ...

    def provenance(self) -> dict[str, Any]:
        """What each stored result says of its maker."""

    def model_names(self) -> list[str]:
        """On the hub, or folders."""

    def weight_bytes(self, has_bf16: bool) -> int: ...

    def open(self, locate: Locate = str) -> Method: ...


def check_finite(values: Iterable[float]) -> None:
    if not all(map(math.isfinite, values)):
        raise UnscorableError("the scorer's numbers overflowed: check it, and scorer.precision")
