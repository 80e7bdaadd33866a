"""Fitting a probe to a run's examples, their rewrites, and where rewording would move them."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.pairwise import euclidean_distances

from core.arrays import Doubles, Floats
from core.detection.probe import Probe, similarity
from core.react.atlas import Atlas
from core.react.settings import ProbeSettings
from core.texts.records import MACHINE, Example
from core.texts.splits import sample_per_label

_MOST_TEXTS_A_LABEL = 1000  # memory grows with their square
_NOISE = 0.02  # the variance of an example's label
_ATLAS_NOISE = 0.67  # its texts are of other kinds than the user's, so they count for less
_LEAST_VARIANCE = 0.02  # so that a few lucky examples don't make it certain
_GAINS = (1.0, 10.0)
# In deviations. Labels that are closer need the very signs that drifts teach it to distrust.
_LEAST_SEPARATION = 2.5
_LEAST_HUMANS = 12  # with fewer, drifts lead it to accuse more people


class _Landmarks(NamedTuple):
    points: NDArray[np.float16]
    targets: Doubles
    sources: NDArray[Any]  # the example that each comes from, or -1
    noise: float


def fit_probe(
    atlas: Atlas,
    examples: Sequence[Example],
    rewrites: Mapping[Example, str],
    activities: Callable[[list[str]], Iterable[Floats]],
    settings: ProbeSettings,
) -> Probe:
    chosen = sample_per_label(examples, _MOST_TEXTS_A_LABEL, seed=0)
    labels = np.array([1.0 if each.label == MACHINE else -1.0 for each in chosen])
    rewritten = [at for at, each in enumerate(chosen) if each in rewrites]
    texts = [each.text for each in chosen] + [rewrites[chosen[at]] for at in rewritten]
    points = np.array([atlas.locate(each) for each in activities(texts)], dtype=np.float16)
    targets = np.concatenate([labels, np.maximum(labels[rewritten], settings.rewrite_score)])
    groups = [
        _Landmarks(points, targets, np.array([*range(len(chosen)), *rewritten]), _NOISE),
        _Landmarks(atlas.landmarks, atlas.weights, np.full(len(atlas.weights), -1), _ATLAS_NOISE),
    ]
    probe, left_out = _regress(atlas, groups, labels)
    is_sure = _separation(left_out, labels) >= _LEAST_SEPARATION
    if settings.drifts and is_sure and np.sum(labels < 0) >= _LEAST_HUMANS:
        probe, left_out = _regress(atlas, [*groups, _drifted(atlas, points, labels)], labels)
    gain, middle = to_log_odds(left_out, labels)
    return replace(probe, gain=gain, bias=probe.bias - np.float32(middle))


def _drifted(atlas: Atlas, points: NDArray[np.float16], labels: Doubles) -> _Landmarks:
    """Each of the atlas's drifts, from the next example of its label."""
    sources = np.empty(len(atlas.drifts), dtype=int)
    for label in (-1, 1):
        own = atlas.drift_labels == label
        sources[own] = np.resize(np.flatnonzero(labels == label), own.sum())
    return _Landmarks(points[sources] + atlas.drifts, atlas.drift_labels, sources, _ATLAS_NOISE)


def _regress(atlas: Atlas, groups: list[_Landmarks], labels: Doubles) -> tuple[Probe, Doubles]:
    """The probe, and each example's score if it and all that comes from it had been left out."""
    points = np.vstack([each.points for each in groups])
    targets = np.concatenate([each.targets for each in groups])
    sources = np.concatenate([each.sources for each in groups])
    noise = np.concatenate([np.full(len(each.points), each.noise) for each in groups])
    distances = euclidean_distances(points.astype(np.float64), squared=True)
    inverse = np.linalg.inv(similarity(distances) + np.diag(noise))
    weights = inverse @ (targets - atlas.trend(points.astype(np.float32)))
    families = (np.flatnonzero(sources == at) for at in range(len(labels)))
    errors = [np.linalg.solve(inverse[np.ix_(rows, rows)], weights[rows])[0] for rows in families]
    return replace(atlas.as_probe(), landmarks=points, weights=weights), labels - errors


def _normals(scores: Doubles, labels: Doubles) -> tuple[float, float, float]:
    """The human mean, the machine mean, and the variance that they share."""
    human, machine = scores[labels < 0], scores[labels > 0]
    variance = (human.var() + machine.var()) / 2 + _LEAST_VARIANCE
    return float(human.mean()), float(machine.mean()), float(variance)


def _separation(scores: Doubles, labels: Doubles) -> float:
    human, machine, variance = _normals(scores, labels)
    return (machine - human) / math.sqrt(variance)


def to_log_odds(scores: Doubles, labels: Doubles) -> tuple[float, float]:
    """Log-odds are gain x (score - middle), for two equally likely normals of one variance."""
    human, machine, variance = _normals(scores, labels)
    return float(np.clip((machine - human) / variance, *_GAINS)), (human + machine) / 2
