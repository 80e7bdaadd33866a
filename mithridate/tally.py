"""The line that ends a batch: how many were flagged, and how many chance alone would flag."""

from collections import Counter

from core.detection.results import Result
from core.detection.verdicts import HOW_TO_CALIBRATE, Rule


class VerdictCount:
    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._verdicts: Counter[str] = Counter()
        self._at_risk = 0  # of being flagged

    def add(self, result: Result) -> Result:
        self._verdicts[result.verdict] += 1
        self._at_risk += self._rule.could_flag(result)
        return result

    def __str__(self) -> str:
        rule, verdicts = self._rule, self._verdicts
        counts = (
            f"Flagged {verdicts['machine']:,} of {verdicts.total():,} as machine; "
            f"{verdicts['undecided']:,} undecided."
        )
        if rule.threshold is not None:
            return f"{counts} How many chance alone would flag at a threshold isn't known."
        if not rule.calibration:
            return f"{counts} For verdicts, {HOW_TO_CALIBRATE}."
        return (
            f"{counts} If all were human, chance alone would flag up to "
            f"{round(rule.rate * self._at_risk, 3):,g}, at a false-positive rate of {rule.rate:g}."
        )
