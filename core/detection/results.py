"""What a detector says about a text."""

from dataclasses import dataclass
from typing import Literal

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
