"""AUROC over sets of pairs, with intervals from resampling the pairs."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import rankdata

_RESAMPLES = 2000


def resampled(scores: ArrayLike) -> NDArray[np.float64]:
    """From scores of [sets, pairs, (human, machine)], AUROCs of [1 + resamples, sets].

    Row 0 is the data itself. The draws are always the same, so differences are paired.
    """
    scores = np.asarray(scores, dtype=float)
    sets, pairs, _ = scores.shape
    draws = np.random.default_rng(0).integers(pairs, size=(1 + _RESAMPLES, sets, pairs))
    draws[0] = np.arange(pairs)
    drawn = scores[np.arange(sets)[:, None], draws].reshape(len(draws), sets, -1)
    machine_ranks = rankdata(drawn, axis=-1)[..., 1::2]
    return np.asarray((machine_ranks.mean(-1) - (pairs + 1) / 2) / pairs)


def with_interval(values: NDArray[np.float64]) -> str:
    low, high = np.percentile(values[1:], [2.5, 97.5])
    return f"{values[0]:.3f} ({low:.2f} to {high:.2f})"
