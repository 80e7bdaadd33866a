"""How well scores separate machine text from human text. Machine is the positive class.

The formulas take weights of [resamples, texts], so a figure and its resamples are the same sum.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from core.arrays import Doubles
from core.texts.records import MACHINE, Example

_RATES = {"tpr_at_1_fpr": 0.01, "tpr_at_5_fpr": 0.05}
_Z = 1.959964  # of a 95% interval


def _ratio(part: Doubles, whole: Doubles) -> Doubles:
    """NaN where there is nothing to take a share of."""
    return part / np.where(whole > 0, whole, np.nan)


def share(hits: ArrayLike, weights: Doubles) -> Doubles:
    return _ratio(weights @ np.asarray(hits, dtype=float), weights.sum(1))


def f1(labels: ArrayLike, flagged: ArrayLike, weights: Doubles) -> Doubles:
    is_machine, flagged = np.equal(labels, MACHINE) * 1.0, np.asarray(flagged, dtype=float)
    return _ratio(2 * weights @ (is_machine * flagged), weights @ (is_machine + flagged))


def roc(labels: ArrayLike, scores: ArrayLike, weights: Doubles) -> tuple[Doubles, Doubles]:
    """False and true positives at each threshold, from none flagged to all. Ties go together."""
    scores = np.asarray(scores, dtype=float)
    order = np.argsort(-scores)
    is_last = np.append(scores[order][1:] != scores[order][:-1], True)
    is_machine, weights = np.equal(labels, MACHINE)[order], weights[:, order]
    false, true = (
        np.pad((weights * side).cumsum(1)[:, is_last], ((0, 0), (1, 0)))
        for side in (~is_machine, is_machine)
    )
    return false, true


def ranking(labels: ArrayLike, scores: ArrayLike, weights: Doubles) -> dict[str, Doubles]:
    """The figures that need no threshold."""
    false, true = roc(labels, scores, weights)
    humans, machines = false[:, -1], true[:, -1] * (false[:, -1] > 0)
    figures = {"auroc": _ratio(np.asarray(np.trapezoid(true, false)), humans * machines)}
    for name, rate in _RATES.items():
        is_allowed = false <= rate * humans[:, None] + 1e-9
        figures[name] = _ratio((true * is_allowed).max(1), machines)
    return figures


def wilson(value: float, count: int) -> tuple[float, float]:
    """The 95% interval of a share. Unlike a resampled one, it has a width at 0 and at 1."""
    centre = value + _Z**2 / (2 * count)
    reach = _Z * (value * (1 - value) / count + _Z**2 / (4 * count**2)) ** 0.5
    low, high = ((centre + side) / (1 + _Z**2 / count) for side in (-reach, reach))
    return max(min(low, value), 0.0), min(max(high, value), 1.0)


def classification_metrics(labels: Sequence[int], margins: Sequence[float]) -> dict[str, float]:
    """React's figures. A margin of 0 is probability 0.5."""
    flagged, weights = np.asarray(margins) >= 0, np.ones((1, len(labels)))
    figures = {
        "accuracy": share(flagged == np.equal(labels, MACHINE), weights),
        "f1": f1(labels, flagged, weights),
    } | ranking(labels, margins, weights)
    return {name: float(values[0]) for name, values in figures.items()}


def length_auroc(examples: Sequence[Example]) -> float:
    """The AUROC of the word count alone. 0.5 is no leak; 0.2 is as bad as 0.8."""
    words = [len(example.text.split()) for example in examples]
    labels = [example.label for example in examples]
    return float(ranking(labels, words, np.ones((1, len(words))))["auroc"][0])
