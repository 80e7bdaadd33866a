"""Fit the atlas that every probe starts from: python -m benchmarks.atlas_fit DATA.

It rewrites core/react/atlas.safetensors. No set that React is reported on is part of it.
"""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import Ridge

from benchmarks.support.atlas_translations import back_translated
from benchmarks.support.built_in_data import Sample, opening_of, rows_of, samples_of, split_samples
from benchmarks.support.readings import KeptReader
from core.arrays import Floats
from core.detection.features import STATISTICS
from core.detection.probe import Probe
from core.models import hub
from core.models.classifier import Classifier
from core.react.atlas import ATLAS_FILE, Atlas
from core.react.presets import PRESETS, resolve
from core.texts.passages import split_passages

_REPORTED = ("outfox", "detectrl", "m4", "raid", "hc3")
# Beside the built-in detector's other sets: files, and how many human and machine texts.
_MORE = [
    ("xsum", ["d3m/xsum-gpt-3.5-turbo", "d3m/xsum-gpt-4"], 110, 140),
    ("xsum", ["d3m/xsum-gpt-neox-20b", "d3m/xsum-gpt-j-6b", "d3m/xsum-opt-2.7b"], 0, 70),
    ("pubmed", ["d3m/pubmed-gpt-3.5-turbo", "d3m/pubmed-gpt-4"], 100, 120),
]
_DEPTH, _FIRST_LAYER, _NEURONS, _LANDMARKS_A_LABEL = 9, 3, 4096, 48
_STATISTICS_SHARE = 0.25  # of the squared distance between points
_TREND_SHARE = 0.5  # a trend from other kinds of text is only half believed


def _samples(data: Path) -> tuple[list[Sample], list[Sample]]:
    """Those that the built-in detector has read, and the others."""
    files = (f"{name}/{part}" for name in _REPORTED for part in ("train", "test"))
    reported = {opening_of(row["text"]) for file in files for row in rows_of(data, file)}
    more = []
    for name, own, humans, machines in _MORE:
        samples = samples_of(data, name, own)
        more += [each for each in samples if each.kind == "human"][:humans]
        more += [each for each in samples if each.kind != "human"][:machines]
    read, more = (
        [x for x in samples if x.set not in _REPORTED and opening_of(x.given) not in reported]
        for samples in (split_samples(data)[0], more)
    )
    return read, more


def _ridge(inputs: Floats, outputs: Floats, strength: float) -> Floats:
    model = Ridge(strength * inputs.var(0).sum()).fit(inputs, outputs)
    return np.asarray(model.coef_.T, dtype=np.float32)


def _spread(rows: Floats) -> float:
    return float(np.sqrt(rows.var(0).sum()))


def fit_atlas(
    encoder: str,
    activity: Floats,
    samples: Sequence[Sample],
    statistics: Floats,
    translated: Mapping[int, Floats],
) -> Atlas:
    """`statistics` has a row for each of the first samples, and `translated` a few activities."""
    sets, kinds = np.array([x.set for x in samples]), np.array([x.kind for x in samples])
    is_human, known = kinds == "human", len(statistics)
    within, statistics = activity.copy(), statistics.copy()  # each set's own topic is taken out
    for rows in (sets == name for name in set(sets)):
        within[rows] -= (activity[rows & is_human].mean(0) + activity[rows & ~is_human].mean(0)) / 2
        if rows[:known].any():
            statistics[rows[:known]] -= statistics[rows[:known]].mean(0)
    deviation = within.std(0) + 1e-4
    within /= deviation

    # A neuron counts by how far it parts people from each kind of generator, in either direction.
    first = activity.shape[1] // _DEPTH * _FIRST_LAYER
    tasks = sorted({(x.set, x.kind) for x in samples if x.kind != "human"})
    gaps = np.array([
        within[(sets == name) & (kinds == kind)].mean(0) - within[(sets == name) & is_human].mean(0)
        for name, kind in tasks
    ])[:, first:]  # fmt: skip
    relevance = (gaps**2 / (gaps**2).mean(1, keepdims=True)).mean(0)
    best = np.sort(np.argsort(-relevance)[:_NEURONS])
    neurons, relevance = first + best, relevance[best]
    within, root = within[:, neurons], np.sqrt(relevance)

    weighing = relevance * (1 - _STATISTICS_SHARE) ** 0.5 / _spread(within * relevance)
    estimates = root[:, None] * _ridge(within[:known] * root, statistics / statistics.std(0), 0.1)
    estimates *= _STATISTICS_SHARE**0.5 / _spread(within @ estimates)

    centre = activity[:, neurons].mean(0)
    standard = (activity[:, neurons] - centre) / deviation[neurons]
    is_chat = kinds == "chat"
    rows = is_human | is_chat
    slope = _TREND_SHARE * root * _ridge(standard[rows] * root, 2.0 * is_chat[rows] - 1, 1.0)
    bias = -(standard[is_human].mean(0) + standard[is_chat].mean(0)) @ slope / 2
    probe = Probe(
        encoder,
        _DEPTH,
        gain=1.0,
        neurons=neurons.astype(np.int32),
        centre=centre,
        scale=weighing / deviation[neurons],
        statistics=estimates / weighing[:, None],
        slope=np.pad(slope / weighing, (0, statistics.shape[1])),
        bias=np.array([bias], dtype=np.float32),
        landmarks=np.empty(0, dtype=np.float16),
        weights=np.repeat([-1.0, 1.0], _LANDMARKS_A_LABEL),
    )
    clusters = KMeans(_LANDMARKS_A_LABEL, n_init=1, random_state=0)
    typical = [
        clusters.fit(probe.locate(activity[x])).cluster_centers_ for x in (is_human, is_chat)
    ]
    drifts = [probe.locate(own) - probe.locate(activity[at]) for at, own in translated.items()]
    return Atlas(
        **vars(replace(probe, landmarks=np.vstack(typical).astype(np.float16))),
        drifts=np.array(drifts, dtype=np.float16),
        drift_labels=np.where(is_human[list(translated)], -1.0, 1.0),
    )


def main(data: Path) -> None:
    hub.quieten()
    settings, reader = resolve(PRESETS["cpu"]), KeptReader()
    read, more = _samples(data)
    readings = filter(None, (reader.read(each.fitted) for each in read))
    statistics = np.array([each.features()[:, :STATISTICS].mean(0) for each in readings])
    assert len(statistics) == len(read)
    folder = hub.fetch(hub.describe(settings.target.model, ""), "")
    encoder = Classifier(folder, settings.target.max_tokens)

    def activity_of(text: str) -> Floats:
        return encoder.activity(split_passages(text, settings.training.excerpt_words), _DEPTH)

    samples = [*read, *more]
    translated = {at: activity_of(text) for at, text in back_translated(samples).items()}
    activity = np.array([activity_of(each.fitted) for each in samples])
    atlas = fit_atlas(encoder.trunk_digest(_DEPTH), activity, samples, statistics, translated)
    atlas.write(ATLAS_FILE)
    for name in sorted({each.set for each in samples}):
        labels = [each.kind == "human" for each in samples if each.set == name]
        print(f"{name}: {sum(labels)} human texts, {len(labels) - sum(labels)} machine texts")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
