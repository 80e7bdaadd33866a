"""Quality: what the scorer makes of a passage and of its perturbations. Lower is better."""

from collections.abc import Sequence

import numpy as np

from core.arrays import Floats
from core.d3m.masking import Edit, apply_edits
from core.d3m.score import Values
from core.detection.method import check_finite
from core.models.scorer import LOG_RANK, LOSS, Scorer, windows

Perturbations = Sequence[Sequence[Edit]]
# With each perturbation, how much of it the scorer prefers to the passage, from 0 to 1.
Qualities = tuple[Values, list[float]]


def mean_losses(scorer: Scorer, text: str, perturbations: Perturbations) -> Qualities:
    """Mean -log p of each whole text, the log of its perplexity."""
    texts = [text, *(apply_edits(text, edits)[0] for edits in perturbations)]
    rows = [scorer.tokenise(each).ids for each in texts]
    cut = [
        (row, window, ids[window.begin : window.end])
        for row, ids in enumerate(rows)
        for window in windows(len(ids), scorer.window)
    ]
    totals = np.zeros(len(rows))
    pieces = [piece for _, _, piece in cut]
    for (row, window, _), scores in zip(cut, scorer.score(pieces[0], pieces), strict=True):
        totals[row] += scores[window.first - window.begin - 1 :, LOSS].sum(dtype=np.float64)
    own, *values = (totals / [len(ids) - 1 for ids in rows]).tolist()
    return Values(own, values), [float(value < own) for value in values]


def gains(scorer: Scorer, text: str, perturbations: Perturbations) -> Qualities:
    """Minus how far the fills beat the words that they replace. A worse fill counts as 0.

    Each fill is read after the passage's own words, so the scorer reads the passage once, and
    then only the fills.
    """
    tokens = scorer.tokenise(text)
    fills = []  # its perturbation, the tokens that it replaces, and its own tokens
    for row, edits in enumerate(perturbations):
        edited, places = apply_edits(text, edits)
        new = scorer.tokenise(edited)
        for edit, place in zip(edits, places, strict=True):
            first, last = tokens.covering(edit.start, edit.end)
            fills.append((row, first, last, new.ids[slice(*new.covering(*place))]))

    found: list[list[float]] = [[] for _ in perturbations]
    for window in windows(len(tokens.ids), scorer.window):
        trunk = tokens.ids[window.begin : window.end]
        here = [
            (row, first - window.begin, last - window.begin, ids)
            for row, first, last, ids in fills
            if window.first <= first < min(last, window.end) and ids
        ]
        variants = [(trunk[:first] + ids)[: scorer.longest] for _, first, _, ids in here]
        own, *others = scorer.score(trunk, [trunk, *variants])
        check_finite([float(own.sum())])  # a rank hides a NaN
        for (row, first, last, _), scores in zip(here, others, strict=True):
            found[row].append(max(_cost(own[first - 1 : last - 1]) - _cost(scores[first - 1 :]), 0))
    values = [-sum(each) / max(len(each), 1) for each in found]
    preferred = [sum(gain > 0 for gain in each) / max(len(each), 1) for each in found]
    return Values(0.0, values), preferred


def _cost(scores: Floats) -> float:
    """The log of the mean rank."""
    return float(np.log(np.exp(scores[:, LOG_RANK]).mean()))
