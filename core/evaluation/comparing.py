"""A figure over several seeds and sets, and the paired tests between two detectors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.stats import ttest_1samp

from core.arrays import Doubles
from core.evaluation.figures import Figure, percentile_interval


@dataclass(frozen=True)
class Series:
    values: Doubles  # [seeds, 1 + resamples]
    low: float
    high: float

    @classmethod
    def of(cls, figures: Sequence[Sequence[Figure]]) -> Self:
        """From [seeds, sets], the mean over the sets."""
        values = np.mean([[each.values for each in seed] for seed in figures], 1)
        low, high = percentile_interval(values.mean(0))
        if low == high or len(figures) == len(figures[0]) == 1:  # their own have a width
            low, high = np.mean([(x.low, x.high) for seed in figures for x in seed], 0).tolist()
        return cls(values, low, high)

    @property
    def value(self) -> float:
        return float(self.values[:, 0].mean())

    @property
    def deviation(self) -> float | None:
        """The sample's, between seeds."""
        return float(self.values[:, 0].std(ddof=1)) if len(self.values) > 1 else None

    def with_seeds(self) -> Self:
        """For a plot: with several seeds, its bounds are a deviation to each side."""
        if self.deviation is None:
            return self
        return replace(self, low=self.value - self.deviation, high=self.value + self.deviation)


@dataclass(frozen=True)
class Difference:
    """The interval asks whether other test texts would agree; the p-value, other seeds."""

    mean: float
    low: float
    high: float
    p_value: float | None  # of a paired t-test. None with one seed, or if they all agree exactly


def difference(first: Series, second: Series) -> Difference:
    gaps = first.values - second.values
    varies = np.ptp(gaps[:, 0]) > 1e-12
    p_value = float(ttest_1samp(gaps[:, 0], 0).pvalue) if varies else None
    return Difference(float(gaps[:, 0].mean()), *percentile_interval(gaps.mean(0)), p_value)
