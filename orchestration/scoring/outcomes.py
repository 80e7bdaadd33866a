"""How a batch of texts went, and whether it is worth going on."""

from pydantic import BaseModel

from core.detection.results import Scored
from core.errors import MithridateError

SOME_FAILED = 3  # the exit code
_ENOUGH_TO_JUDGE = 20


class Outcomes(BaseModel):
    texts: int = 0
    scored: int = 0
    failed: int = 0  # the others had too little to score, or too much
    last_failure: str = ""

    def add(self, scored: Scored) -> Scored:
        self.texts += 1
        if scored.failed:
            self.failed += 1
            self.last_failure = "; ".join(scored.notes)
        elif scored.score is not None:
            self.scored += 1
        return scored

    def check_going(self) -> None:
        """Stop a long run whose models fail on everything, but not one that meets a bad patch."""
        if self.failed >= _ENOUGH_TO_JUDGE and not self.scored:
            raise MithridateError(
                f"The first {self.failed} texts all failed. The last: {self.last_failure}."
            )

    @property
    def mostly_failed(self) -> bool:
        return self.failed > self.scored

    def check_finished(self) -> None:
        if self.mostly_failed:
            raise MithridateError(
                f"Most texts failed ({self.failed:,} of {self.failed + self.scored:,}). "
                f"The last: {self.last_failure}."
            )
