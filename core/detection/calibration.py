"""Where a score stands among those of human texts of its length: a conformal p-value."""

import hashlib
import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, field_validator

from core.storage import FORMAT_VERSION, read_stored

CALIBRATION_FILE = "calibration.json"
DEFAULT_RATE = 0.01
BANDS = (5, 10, 20, 40, 80, 160, 320)  # each from that many words, to just under twice as many
LONGEST = 2 * BANDS[-1] - 1
_TAIL_SHARE = 10  # the top tenth of the scores show how fast they thin out
_TAIL_CAUTION = 2


def band_of(words: int) -> int | None:
    return BANDS[bisect_right(BANDS, words) - 1] if BANDS[0] <= words <= LONGEST else None


def band_name(band: int) -> str:
    return f"{band} to {2 * band - 1} words"


def texts_needed(rate: float) -> int:
    """The fewest with which 1 / (n + 1) is no more than `rate`."""
    count = max(math.ceil(1 / rate) - 2, 0)
    return next(each for each in range(count, count + 4) if 1 / (each + 1) <= rate)


class Calibration(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    format_version: int = FORMAT_VERSION
    fingerprint: str  # of the detector whose scores these are
    provenance: dict[str, Any]
    scores: dict[int, list[float]]  # by band

    @field_validator("scores")
    @classmethod
    def _in_order(cls, scores: dict[int, list[float]]) -> dict[int, list[float]]:
        if not scores or not all(band in BANDS and scores[band] for band in scores):
            raise ValueError("it has an empty or unknown band")
        return {band: sorted(scores[band]) for band in sorted(scores)}

    @classmethod
    def read(cls, folder: Path) -> Self:
        return read_stored(cls, folder / CALIBRATION_FILE, "Calibrate again")

    def write(self, folder: Path) -> None:
        (folder / CALIBRATION_FILE).write_text(self.model_dump_json(), encoding="utf-8")

    def digest(self) -> str:
        return hashlib.sha256(repr((self.fingerprint, self.scores)).encode()).hexdigest()

    def count(self, band: int | None) -> int:
        return len(self.scores.get(band or 0, ()))

    @property
    def largest_count(self) -> int:
        return max(map(len, self.scores.values()))

    def count_as_high(self, band: int, score: float) -> int:
        """A tie counts against the accusation."""
        return self.count(band) - bisect_left(self.scores[band], score)

    @property
    def section_words(self) -> int:
        """The longest text that is judged whole: the top of the last band with enough texts."""
        enough = min(texts_needed(DEFAULT_RATE), self.largest_count)
        return 2 * max(band for band in self.scores if self.count(band) >= enough) - 1

    def p_value(self, band: int, score: float) -> float:
        return (1 + self.count_as_high(band, score)) / (self.count(band) + 1)

    def p_value_of_sections(self, band: int, scores: Sequence[float]) -> float:
        """Simes's rule: one section must stand out very far, or many of them a little."""
        ordered = sorted(self._extrapolated(band, score) for score in scores)
        combined = min(each * len(ordered) / rank for rank, each in enumerate(ordered, 1))
        return min(max(combined, 1 / (self.count(band) + 1)), 1)

    def least_to_stand_out(self, band: int, scores: Sequence[float], level: float) -> float:
        """The lowest of the sections' scores that does, by Benjamini and Hochberg's rule."""
        ranked = enumerate(sorted(scores, reverse=True), 1)
        return min(
            (
                each
                for rank, each in ranked
                if self._extrapolated(band, each) * len(scores) <= level * rank
            ),
            default=math.inf,
        )

    def _extrapolated(self, band: int, score: float) -> float:
        """Past the highest human score, p falls exponentially, at half of the tail's own rate.

        Or one page of a book could never be found: that takes a p far below 1 / (n + 1).
        """
        scores, p_value = self.scores[band], self.p_value(band, score)
        if score <= scores[-1] or len(scores) < texts_needed(DEFAULT_RATE):
            return p_value
        base, *tail = scores[-1 - len(scores) // _TAIL_SHARE :]
        scale = _TAIL_CAUTION * (fmean(tail) - base)
        return p_value * math.exp((scores[-1] - score) / scale) if scale > 0 else p_value

    def table(self) -> str:
        lines = [f"{'Length':<18}{'Human texts':>11}  Lowest rate"]
        for band, scores in self.scores.items():
            rate = math.ceil(10_000 / (len(scores) + 1)) / 10_000  # up, so that it can be used
            short = texts_needed(DEFAULT_RATE) - len(scores)
            remark = f"  ({short} more for the default, {DEFAULT_RATE})" * (short > 0)
            lines.append(f"{band_name(band):<18}{len(scores):>11}  {rate:>11.4f}{remark}")
        return "\n".join(lines)
