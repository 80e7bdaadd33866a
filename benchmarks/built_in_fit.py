"""Fit and calibrate the built-in detector: python -m benchmarks.built_in_fit DATA.

It writes core/detection/built-in, and prints how each design does on sets that it never saw.
"""

import sys
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.support.built_in_data import Sample, split_samples
from benchmarks.support.built_in_rewrites import rewritten
from benchmarks.support.readings import MODELS, KeptReader
from core.arrays import Floats
from core.detection.built_in import BUILT_IN_FOLDER, BuiltIn, Weighing
from core.detection.calibrating import text_digest
from core.detection.calibration import Calibration
from core.detection.features import STATISTICS
from core.detection.head import Expert, Head
from core.detection.loading import write_trained_on
from core.seeds import derive_seed

PRIORS = {"chat": 0.0, "truncated": -0.5, "loose": -2.0}
# Against the statistics. With more, an expert learns each set's topics.
_STATE_SCALES = {"chat": 0.2, "truncated": 0.0, "loose": 0.2}
_BANDS = (20, 40, 80, 160)


def fit_head(
    means: Floats,
    samples: Sequence[Sample],
    kinds: Collection[str] = PRIORS,
    states: float = 1,
) -> Head:
    """`means` has each sample's mean features."""
    centre = means.mean(0)
    labels = np.array([each.kind for each in samples])
    experts = {}
    for kind in (kind for kind in kinds if kind in labels):
        scale = 1 / (means.std(0) + 1e-6)
        scale[STATISTICS:] *= states * _STATE_SCALES[kind]
        rows = np.isin(labels, ["human", kind])
        model = LogisticRegression(C=0.2, max_iter=1000, class_weight="balanced")
        model.fit(((means - centre) * scale)[rows], labels[rows] == kind)
        weights = np.array([float(f"{each:.5g}") for each in model.coef_[0] * scale])
        bias = round(float(model.intercept_[0] - weights @ centre), 4)
        experts[kind] = Expert(weights=weights.tolist(), bias=bias, prior=PRIORS[kind])
    # Chosen by leaving one set out, and on the half of `mixed` that isn't reported on.
    return Head(
        experts=experts,
        half_trust_tokens=100,
        part_penalty=1,
        shortest_part_tokens=40,
        sentence_offset=0.5,
        switch_penalty=80,
    )


def mean_features(reader: KeptReader, samples: Sequence[Sample]) -> Floats:
    readings = (reader.read(each.fitted) for each in samples)
    return np.array([each.features().mean(0) for each in readings if each])


def heads_without_each_set(
    means: Floats,
    samples: Sequence[Sample],
    kinds: Collection[str] = PRIORS,
    states: float = 1,
) -> dict[str, Head]:
    sets = np.array([each.set for each in samples])
    return {
        name: fit_head(means[sets != name], [x for x in samples if x.set != name], kinds, states)
        for name in sorted(set(sets))
    }


def _score(reader: KeptReader, head: Head, text: str) -> float | None:
    scored = Weighing(reader, head).score(text)
    return None if scored.doubt else scored.score


def compare_designs(reader: KeptReader, means: Floats, samples: Sequence[Sample]) -> None:
    designs = {
        "chosen": heads_without_each_set(means, samples),
        "statistics alone": heads_without_each_set(means, samples, states=0),
        "chat expert alone": heads_without_each_set(means, samples, ["chat"]),
    }
    scores: dict[str, list[float]] = defaultdict(list)
    for each in samples:
        for name, heads in designs.items():
            scores[name].append(Weighing(reader, heads[each.set]).score(each.fitted).score or 0)
    kinds = np.array([each.kind for each in samples])
    for name, own in scores.items():
        found, figures = np.array(own), []
        for kind in PRIORS:
            rows = np.isin(kinds, ["human", kind])
            caught = np.mean(found[kinds == kind] > np.quantile(found[kinds == "human"], 0.99))
            figures.append(
                f"{kind} {roc_auc_score(kinds[rows] == kind, found[rows]):.3f} {caught:.0%}"
            )
        print(f"{name}: AUROC, and caught at 1%: {', '.join(figures)}")


def calibration_scores(
    reader: KeptReader, head: Head, strangers: dict[str, Head], samples: Sequence[Sample]
) -> dict[int, list[float]]:
    """Each text gives a score to every band, from an opening of that length.

    Users' texts are of kinds that the head never saw. So a text is also scored by the head that
    was fitted without its set, and counts with the higher of the two.
    """
    scores = defaultdict(list)
    for each in samples:
        reader.read(each.calibrated)
        words = each.calibrated.split()
        for band in (band for band in _BANDS if band <= len(words)):
            count = band + derive_seed(band, each.whole) % band if band < _BANDS[-1] else len(words)
            text = " ".join(words[:count])
            both = [_score(reader, own, text) for own in (head, strangers[each.set])]
            if both[0] is not None and both[1] is not None:
                scores[band].append(round(max(both[0], both[1]), 4))
    return scores


def main(data: Path) -> None:
    fitting, calibrating = split_samples(data)
    fitting += rewritten(fitting)
    reader = KeptReader()
    means = mean_features(reader, fitting)
    compare_designs(reader, means, fitting)
    detector = BuiltIn(models=MODELS, head=fit_head(means, fitting))
    strangers = heads_without_each_set(means, fitting)
    calibration = Calibration(
        fingerprint=detector.fingerprint,
        provenance=detector.provenance(),
        scores=calibration_scores(reader, detector.head, strangers, calibrating),
    )
    BUILT_IN_FOLDER.mkdir(exist_ok=True)
    detector.save(BUILT_IN_FOLDER)
    calibration.write(BUILT_IN_FOLDER)
    digests = {text_digest(each.given) for each in fitting if each.kind == "human"}
    write_trained_on(BUILT_IN_FOLDER, digests)
    print(calibration.table())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
