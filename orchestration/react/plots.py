"""The picture of a training run."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from orchestration.react.journal import StepRow

_LOSSES = {
    "target_loss": ("Target", "-"),
    "surrogate_loss": ("Surrogate", "--"),
    "pbc_loss": ("PBC, unweighted", ":"),
}


def _recent_sums(values: Sequence[float], window: int) -> np.ndarray:
    return np.convolve(values, np.ones(window))[: len(values)]


def plot_training(steps: Sequence[StepRow], path: Path) -> None:
    window = max(len(steps) // 12, 1)
    figure = Figure(figsize=(8, 6), layout="constrained")
    losses, fooled = figure.subplots(2, sharex=True)
    for column, (name, style) in _LOSSES.items():
        rows = [row for row in steps if getattr(row, column) is not None]
        if rows:
            sums = _recent_sums([getattr(row, column) for row in rows], window)
            means = sums / _recent_sums([1] * len(rows), window)
            losses.plot([row.step for row in rows], means, style, label=name)
    losses.set(title=f"Losses (mean of the last {window} steps)", ylabel="Loss", ylim=(0, None))

    if rows := [row for row in steps if row.rewrites]:
        share = _recent_sums([row.fooled for row in rows], window)
        share /= _recent_sums([row.rewrites for row in rows], window)
        fooled.plot([row.step for row in rows], share, ".-", color="C3")
    fooled.set(title="Rewrites that the target called human", xlabel="Step", ylim=(-0.03, 1.03))
    fooled.yaxis.set_major_formatter(PercentFormatter(1))

    if adversarial := [row.step for row in steps if row.phase == "adversarial"]:
        for axes in (losses, fooled):
            axes.axvspan(adversarial[0], adversarial[-1], color="0.93", label="Adversarial phase")
    losses.legend()
    figure.savefig(path, format="png", dpi=120)
