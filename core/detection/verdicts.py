"""From a score to a verdict, by a false-positive rate or by a threshold."""

import math
from dataclasses import dataclass

from core.detection.calibration import DEFAULT_RATE, Calibration, band_name, band_of, texts_needed
from core.detection.results import Result, Scored, Section, Span, Verdict
from core.errors import InputError

_SUSPICIOUS = 0.05  # up to this p-value, or twice the rate, a text isn't called human
HOW_TO_CALIBRATE = "run `mithridate calibrate` on human texts of your own"


@dataclass(frozen=True)
class _Ruling:
    verdict: Verdict = "undecided"
    reason: str = ""
    p_value: float | None = None


@dataclass(frozen=True)
class Rule:
    calibration: Calibration | None
    has_probability: bool
    rate: float = DEFAULT_RATE
    threshold: float | None = None

    def __post_init__(self) -> None:
        if self.threshold is not None:
            self._check_threshold(self.threshold)
        elif self.rate != DEFAULT_RATE:
            self._check_rate()

    def _check_threshold(self, threshold: float) -> None:
        if self.rate != DEFAULT_RATE:
            raise InputError("Give a false-positive rate or a threshold, and not both.")
        if not self.has_probability:
            raise InputError(
                "The threshold is a probability, and a zero-shot method gives only a raw score. "
                f"Leave it out, and {HOW_TO_CALIBRATE}."
            )
        if not 0 < threshold < 1:
            raise InputError(f"The threshold is a probability between 0 and 1, not {threshold}.")

    def _check_rate(self) -> None:
        if not 1e-9 <= self.rate < 1:
            raise InputError(
                f"The false-positive rate is between 0 and 1, such as 0.01 for 1%, not {self.rate}."
            )
        most = self.calibration.largest_count if self.calibration else 0
        if most < texts_needed(self.rate):
            has = f"has at most {most:,}" if most else "isn't calibrated"
            raise InputError(
                f"A false-positive rate of {self.rate} takes {texts_needed(self.rate):,} human "
                f"texts of one band of length, and this detector {has}. Raise the rate, or "
                f"{HOW_TO_CALIBRATE}."
            )

    def judge(self, id_: str, scored: Scored) -> Result:
        ruling = self._rule(scored)
        notes = (*filter(None, [ruling.reason]), *scored.notes)
        spans = self._spans(scored, ruling)
        return Result(
            id_,
            ruling.verdict,
            scored.score,
            scored.probability,
            ruling.p_value,
            scored.words,
            spans,
            notes,
            scored.parts,
        )

    def could_flag(self, result: Result) -> bool:
        """Whether a higher score would have been enough."""
        return self._could_flag(result.words, result.p_value)

    def _could_flag(self, words: int, p_value: float | None) -> bool:
        if not self.calibration or p_value is None:
            return False
        band = band_of(min(words, self.calibration.section_words))
        return self.calibration.count(band) >= texts_needed(self.rate)

    def _rule(self, scored: Scored) -> _Ruling:
        if scored.score is None or scored.doubt:
            return _Ruling(reason=scored.doubt)
        ruling = self._by_rate(self.calibration, scored) if self.calibration else None
        if self.threshold is not None and scored.probability is not None:
            verdict: Verdict = "machine" if scored.probability >= self.threshold else "human"
            return _Ruling(verdict, p_value=ruling.p_value if ruling else None)
        cure = HOW_TO_CALIBRATE + ", or give a threshold" * self.has_probability
        return ruling or _Ruling(reason=f"not calibrated: {cure}")

    def _by_rate(self, calibration: Calibration, scored: Scored) -> _Ruling:
        assert scored.score is not None
        sections = [each for each in scored.sections if not each.doubt]
        band = band_of(sections[0].words if sections else scored.words)
        if band is None or band < min(calibration.scores):
            return _Ruling(
                reason=f"too short: the calibration begins at {min(calibration.scores)} words"
            )
        count, needed = calibration.count(band), texts_needed(self.rate)
        p_value = None
        if sections and count:
            p_value = calibration.p_value_of_sections(band, [each.score for each in sections])
        elif count:
            p_value = calibration.p_value(band, scored.score)
        if p_value is None or count < needed:
            has = f"the calibration has {count} human texts of {band_name(band)}"
            return _Ruling(reason=f"{has}, and this rate takes {needed}", p_value=p_value)
        if p_value <= self.rate:
            return _Ruling("machine", p_value=p_value)
        if p_value <= self._suspicious:
            return _Ruling(reason="suspicious, but short of the threshold", p_value=p_value)
        return _Ruling("human", p_value=p_value)

    @property
    def _suspicious(self) -> float:
        return max(_SUSPICIOUS, 2 * self.rate)

    def _spans(self, scored: Scored, ruling: _Ruling) -> tuple[Span, ...]:
        """No span is worse than its text's verdict, so spans accuse no more people than it does."""
        if not self.calibration or scored.score is None:
            return ()
        sections = scored.sections or [Section(0, scored.score, "", scored.sentences)]
        least, band = -math.inf, band_of(sections[0].words)
        if band and ruling.p_value is not None:
            scores = [each.score for each in sections if not each.doubt]
            least = self.calibration.least_to_stand_out(band, scores, self._suspicious)
        could_flag = self._could_flag(scored.words, ruling.p_value)
        is_open = ruling.verdict == "undecided" and not could_flag
        spans = []
        for section in sections:
            for start, end, score, stands_out in section.sentences:
                verdict: Verdict = "human"
                if section.doubt or is_open:
                    verdict = "undecided"
                elif stands_out and (section.score >= least or self.threshold is not None):
                    verdict = ruling.verdict
                spans.append(Span(start, end, score, verdict))
        return tuple(spans)
