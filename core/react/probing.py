"""Fitting a probe to a run's examples and their rewrites."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from core.arrays import Doubles, Floats
from core.detection.probe import Probe, similarity
from core.react.settings import ProbeSettings
from core.texts.records import MACHINE, Example
from core.texts.splits import sample_per_label

_MOST_TEXTS_A_LABEL = 1000  # memory grows with their square
_NOISE = 0.02  # the variance of an example's label
_ATLAS_NOISE = 0.67  # its texts are of other kinds than the user's, so they count for less
_LEAST_VARIANCE = 0.02  # so that a few lucky examples don't make it certain
_GAINS = (1.0, 10.0)


def fit_probe(
    atlas: Probe,
    examples: Sequence[Example],
    rewrites: Mapping[Example, str],
    activities: Callable[[list[str]], Iterable[Floats]],
    settings: ProbeSettings,
) -> Probe:
    chosen = sample_per_label(examples, _MOST_TEXTS_A_LABEL, seed=0)
    labels = np.array([1.0 if each.label == MACHINE else -1.0 for each in chosen])
    rewritten = [at for at, each in enumerate(chosen) if each in rewrites]
    texts = [each.text for each in chosen] + [rewrites[chosen[at]] for at in rewritten]
    own = np.array([atlas.locate(each) for each in activities(texts)], dtype=np.float16)
    landmarks = np.vstack([own, atlas.landmarks])
    targets = np.concatenate([labels, [settings.rewrite_score] * len(rewritten), atlas.weights])
    noise = np.repeat([_NOISE, _ATLAS_NOISE], [len(own), len(atlas.landmarks)])

    distances = euclidean_distances(landmarks.astype(np.float64), squared=True)
    inverse = np.linalg.inv(similarity(distances) + np.diag(noise))
    weights = inverse @ (targets - atlas.trend(landmarks.astype(np.float32)))

    rewrite_rows = {at: [len(chosen) + row] for row, at in enumerate(rewritten)}
    families = ([at, *rewrite_rows.get(at, [])] for at in range(len(chosen)))
    # What each example would score if it and its rewrite had been left out.
    errors = [np.linalg.solve(inverse[np.ix_(rows, rows)], weights[rows])[0] for rows in families]
    gain, middle = to_log_odds(labels - errors, labels)
    bias = atlas.bias - np.float32(middle)
    return replace(atlas, gain=gain, bias=bias, landmarks=landmarks, weights=weights)


def to_log_odds(scores: Doubles, labels: Doubles) -> tuple[float, float]:
    """Log-odds are gain x (score - middle), for two equally likely normals of one variance."""
    human, machine = scores[labels < 0], scores[labels > 0]
    variance = (human.var() + machine.var()) / 2 + _LEAST_VARIANCE
    gain = np.clip((machine.mean() - human.mean()) / variance, *_GAINS)
    return float(gain), float(human.mean() + machine.mean()) / 2
