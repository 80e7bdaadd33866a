"""The texts of an evaluation, before and after they are scored."""

import math
from dataclasses import dataclass, field

from core.texts.records import Example


@dataclass(frozen=True)
class Case(Example):
    """An example whose text is as it was given, since an attack may lie in its very spaces."""

    columns: dict[str, str] = field(default_factory=dict, hash=False)
    twin: str = ""  # of an attacked text: the id of the clean one


@dataclass(frozen=True)
class Row:
    case: Case
    score: float | None
    probability: float | None = None
    verdict: str | None = None
    note: str = ""

    @property
    def rank(self) -> float:
        """A text with no score isn't flagged, so an attack can't hide by spoiling it."""
        return -math.inf if self.score is None else self.score

    @property
    def is_flagged(self) -> bool:
        return (self.probability or 0) >= 0.5


@dataclass(frozen=True)
class Outcome:
    clean: list[Row]
    attacked: dict[str, list[Row]]  # by attack
    unchanged: dict[str, int]  # how many texts each attack failed on, which are left out
    regression: dict[str, float] | None = None  # that gave raw statistics their probabilities

    @property
    def rows(self) -> list[Row]:
        return [*self.clean, *(row for rows in self.attacked.values() for row in rows)]

    @property
    def decides(self) -> bool:
        return any(row.probability is not None for row in self.clean)
