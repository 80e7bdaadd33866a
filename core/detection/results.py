"""What a detector says about a text."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

from core.errors import InputError

Verdict = Literal["machine", "human", "undecided"]


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    score: float
    verdict: Verdict


@dataclass(frozen=True)
class Result:
    id: str
    verdict: Verdict
    score: float | None  # higher is more machine-like
    probability: float | None
    p_value: float | None
    words: int
    spans: tuple[Span, ...] = ()
    notes: tuple[str, ...] = ()
    parts: dict[str, Any] = field(default_factory=dict, hash=False)  # what the score is made of


@dataclass(frozen=True)
class Scored:
    """A method's answer, before any verdict. With no score, the notes say why."""

    score: float | None
    words: int
    probability: float | None = None
    notes: tuple[str, ...] = ()
    parts: dict[str, Any] = field(default_factory=dict)
    failed: bool = False  # the text had something to score, and the work went wrong

    @classmethod
    def failure(cls, words: int, note: str) -> Self:
        return cls(None, words, notes=(note,), failed=True)


def check_threshold(threshold: float | None, has_probability: bool) -> None:
    if threshold is None:
        return
    if not has_probability:
        raise InputError(
            "The threshold is a probability, and a zero-shot method gives only a raw score. Leave "
            "it out, and compare the scores with those of human texts of your own."
        )
    if not 0 < threshold < 1:
        raise InputError(f"The threshold is a probability between 0 and 1, not {threshold}.")


def judge(id_: str, scored: Scored, threshold: float | None) -> Result:
    verdict: Verdict = "undecided"
    notes = scored.notes
    if scored.probability is not None and threshold is not None:
        verdict = "machine" if scored.probability >= threshold else "human"
    elif scored.probability is not None:
        notes += ("not calibrated: give a threshold to get a verdict",)
    elif scored.score is not None:
        notes += ("not calibrated: compare the score with human texts'",)
    return Result(
        id_, verdict, scored.score, scored.probability, None, scored.words, (), notes, scored.parts
    )
