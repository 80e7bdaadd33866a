"""An outcome's figures, with their intervals and the resamples behind paired comparisons."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from core.arrays import Doubles
from core.evaluation import metrics
from core.evaluation.attacks.catalogue import headline_attacks
from core.evaluation.rows import Outcome, Row
from core.seeds import derive_seed
from core.texts.records import HUMAN, MACHINE

RESAMPLES = 1000
_FEWEST_GROUPS = 20  # with fewer, texts are resampled in their place
_BLOCK_CELLS = 2_000_000

TITLES = {
    "accuracy": "Accuracy",
    "f1": "F1",
    "auroc": "AUROC",
    "tpr_at_1_fpr": "TPR at 1% FPR",
    "tpr_at_5_fpr": "TPR at 5% FPR",
    "false_positive_rate": "False positives",
    "miss_rate": "Missed",
    "attack_success": "Attack success",
}


@dataclass(frozen=True)
class Figure:
    values: Doubles  # the figure itself, and then its resamples, with NaN where one has none
    low: float
    high: float
    count: int  # of the texts behind it

    @property
    def value(self) -> float:
        return float(self.values[0])


def percentile_interval(values: Doubles) -> tuple[float, float]:
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return float(low), float(high)


@dataclass(frozen=True)
class Summary:
    """A figure that has no texts to stand on is absent."""

    clean: dict[str, Figure]
    attacks: dict[str, dict[str, Figure]]
    headline: list[str]  # the attacks of which the clean `attack_success` is the mean
    verdicts: dict[str, Figure]  # of a calibrated detector

    def figure(self, name: str, attack: str = "") -> Figure | None:
        return (self.attacks.get(attack, {}) if attack else self.clean).get(name)


class _Resampler:
    """Draws whole groups, and always alike for the same ones, so that differences are paired."""

    def __init__(self, clean: Sequence[Row], attacked: Sequence[Row]) -> None:
        self._by_group = len({row.case.group for row in clean}) >= _FEWEST_GROUPS
        units = sorted(set(map(self._unit, [*clean, *attacked])))
        self._places = {unit: at for at, unit in enumerate(units)}
        draws = np.random.default_rng(derive_seed(*units[:100]))
        # Sixteen bits are plenty: a count is about Poisson with a mean of 1.
        self._counts = np.ones((1 + RESAMPLES, len(units)), np.uint16)
        for counts in self._counts[1:]:
            counts[:] = np.bincount(
                draws.integers(len(units), size=len(units)), minlength=len(units)
            )

    def _unit(self, row: Row) -> str:
        return row.case.group if self._by_group else row.case.twin or row.case.id

    def _weights(self, rows: Sequence[Row]) -> Iterator[Doubles]:
        places = [self._places[self._unit(row)] for row in rows]
        size = max(_BLOCK_CELLS // len(rows), 1)
        for first in range(0, len(self._counts), size):
            yield self._counts[first : first + size, places].astype(float)

    def resampled(
        self, rows: Sequence[Row], formula: Callable[[Doubles], Mapping[str, Doubles]]
    ) -> dict[str, Figure]:
        blocks = list(map(formula, self._weights(rows)))
        joined = {name: np.concatenate([each[name] for each in blocks]) for name in blocks[0]}
        figures = {}
        for name, values in joined.items():
            low, high = percentile_interval(values)
            if low == high:  # as when no text is out of place, which more texts might be
                low, high = metrics.wilson(low, min(map(len, _sides(rows))))
            figures[name] = Figure(values, low, high, len(rows))
        return figures

    def share(
        self, name: str, rows: Sequence[Row], test: Callable[[Row], bool]
    ) -> dict[str, Figure]:
        if not rows:
            return {}
        hits: NDArray[np.bool_] = np.array(list(map(test, rows)))
        values = np.concatenate([metrics.share(hits, each) for each in self._weights(rows)])
        return {name: Figure(values, *metrics.wilson(float(values[0]), len(rows)), len(rows))}

    def ranking(self, humans: Sequence[Row], machines: Sequence[Row]) -> dict[str, Figure]:
        if not (humans and machines):
            return {}
        rows = [*humans, *machines]
        labels, ranks = np.array([[row.case.label, row.rank] for row in rows]).T
        return self.resampled(rows, partial(metrics.ranking, labels, ranks))

    def errors(self, rows: Sequence[Row]) -> dict[str, Figure]:
        humans, machines = _sides(rows)
        accused = self.share("false_positive_rate", humans, lambda row: row.is_flagged)
        return accused | self.share("miss_rate", machines, lambda row: not row.is_flagged)


def _sides(rows: Sequence[Row]) -> tuple[list[Row], list[Row]]:
    humans, machines = ([x for x in rows if x.case.label == side] for side in (HUMAN, MACHINE))
    return humans, machines


def summarise(outcome: Outcome) -> Summary:
    return _summarise(outcome, outcome.decides, [])


def summarise_by(outcome: Outcome, column: str) -> dict[str, Summary]:
    """A part with no human texts, such as one generator's, is ranked against all of them."""

    def part(rows: list[Row], value: str) -> list[Row]:
        return [row for row in rows if row.case.columns.get(column, "") == value]

    summaries = {}
    for value in sorted({row.case.columns.get(column, "") for row in outcome.clean}):
        attacked = {name: part(rows, value) for name, rows in outcome.attacked.items()}
        own = replace(outcome, clean=part(outcome.clean, value), attacked=attacked)
        others = [] if _sides(own.clean)[0] else _sides(outcome.clean)[0]
        summaries[value] = _summarise(own, outcome.decides, others)
    return summaries


def _summarise(outcome: Outcome, decides: bool, other_humans: list[Row]) -> Summary:
    rows = outcome.clean
    draws = _Resampler([*rows, *other_humans], outcome.rows[len(rows) :])
    humans, machines = _sides(rows)
    clean = draws.ranking(humans or other_humans, machines)
    if decides:
        clean |= draws.share("accuracy", rows, lambda x: x.is_flagged == (x.case.label == MACHINE))
        clean |= draws.errors(rows)
    if decides and humans and machines:
        labels, flagged = np.array([[row.case.label, row.is_flagged] for row in rows]).T
        clean |= draws.resampled(rows, lambda weights: {"f1": metrics.f1(labels, flagged, weights)})

    caught = {row.case.id for row in machines if row.is_flagged}
    attacks = {}
    for name, attacked in outcome.attacked.items():
        own_humans, own_machines = _sides(attacked)
        attacks[name] = draws.ranking(own_humans or humans or other_humans, own_machines)
        if decides:
            at_stake = [row for row in own_machines if row.case.twin in caught]
            attacks[name] |= draws.errors(attacked)
            attacks[name] |= draws.share("attack_success", at_stake, lambda x: not x.is_flagged)
    headline = headline_attacks([name for name in attacks if "attack_success" in attacks[name]])
    if parts := [attacks[name]["attack_success"] for name in headline]:
        # The mean of the bounds is cautious, and has a width even if no attack ever succeeds.
        low, high = np.mean([(each.low, each.high) for each in parts], 0).tolist()
        values = np.mean([each.values for each in parts], 0)
        clean["attack_success"] = Figure(values, low, high, sum(each.count for each in parts))

    verdicts: dict[str, Figure] = {}
    if any(row.verdict for row in rows):
        verdicts |= draws.share("humans_flagged", humans, lambda x: x.verdict == "machine")
        verdicts |= draws.share("machines_caught", machines, lambda x: x.verdict == "machine")
        verdicts |= draws.share("undecided", rows, lambda x: x.verdict in (None, "undecided"))
    return Summary(clean, attacks, headline, verdicts)
