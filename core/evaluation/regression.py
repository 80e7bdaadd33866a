"""Probabilities for a raw statistic, from a logistic regression on a few labelled texts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from core.errors import InputError
from core.evaluation.rows import Row


@dataclass(frozen=True)
class Regression:
    slope: float
    intercept: float

    @classmethod
    def fit(cls, shots: Sequence[Row]) -> Self:
        scored = [row for row in shots if row.score is not None]
        labels, scores = [row.case.label for row in scored], np.array([row.rank for row in scored])
        if len(set(labels)) < 2:
            raise InputError(
                "The regression needs training texts of both labels that the method can score."
            )
        # Standardised, or the penalty would flatten a statistic whose numbers are small.
        mean, deviation = scores.mean(), scores.std() or 1.0
        fitted = LogisticRegression(class_weight="balanced")
        fitted.fit(((scores - mean) / deviation)[:, None], labels)
        slope = float(fitted.coef_[0, 0] / deviation)
        return cls(slope, float(fitted.intercept_[0] - slope * mean))

    def apply(self, row: Row) -> Row:
        """The score stays, so that the ranking is the method's own whatever the shots."""
        if row.score is None:
            return row
        return replace(row, probability=float(expit(self.slope * row.score + self.intercept)))
