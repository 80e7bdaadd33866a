"""The pictures of an evaluation and of a grid."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from core.evaluation import metrics
from core.evaluation.figures import TITLES
from core.evaluation.rows import Outcome
from core.storage import atomically
from core.texts.records import HUMAN, LABEL_NAMES, MACHINE
from orchestration.progress import printable

_MOST_CURVES = 16
_MARKERS = "osD^vP*X"


class Estimate(Protocol):
    @property
    def value(self) -> float: ...
    @property
    def low(self) -> float: ...
    @property
    def high(self) -> float: ...


@contextmanager
def _drawing(path: Path, width: float, height: float) -> Iterator[Figure]:
    # A name may hold dollar signs, or letters that the font lacks.
    with rc_context({"text.parse_math": False}), warnings.catch_warnings(action="ignore"):
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        with atomically(path) as draft:
            figure.savefig(draft, format="png", dpi=120)


def _label(name: str) -> str:
    return " " + printable(name)[:48]  # a legend leaves out what begins with an underscore


def plot_roc(outcome: Outcome, path: Path) -> None:
    humans = [row for row in outcome.clean if row.case.label == HUMAN]
    with _drawing(path, 8, 5) as figure:
        axes = figure.subplots()
        sets = [("clean", outcome.clean), *outcome.attacked.items()]
        for number, (name, own) in enumerate(sets[:_MOST_CURVES]):
            if MACHINE in (sides := {row.case.label for row in own}):
                rows = own if HUMAN in sides else humans + own
                labels, ranks = np.array([[row.case.label, row.rank] for row in rows]).T
                [false], [true] = metrics.roc(labels, ranks, np.ones((1, len(rows))))
                style = "-" if number < 10 else "--"
                axes.plot(false / false[-1], true / true[-1], style, label=_label(name))
        axes.set_xscale("symlog", linthresh=0.01, linscale=0.4)
        axes.set(xlabel="Human texts flagged", ylabel="Machine texts caught")
        axes.set(xlim=(0, 1), ylim=(0, 1.02), xticks=[0, 0.01, 0.05, 0.2, 0.5, 1])
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(color="0.9")
        figure.legend(loc="outside right upper")


def plot_scores(outcome: Outcome, path: Path) -> None:
    rows = [row for row in outcome.clean if row.score is not None]
    edges = np.histogram_bin_edges([row.rank for row in rows], 40).tolist()
    with _drawing(path, 7, 4) as figure:
        axes = figure.subplots()
        for label, name in enumerate(LABEL_NAMES):
            scores = [row.rank for row in rows if row.case.label == label]
            axes.hist(scores, edges, alpha=0.6, label=name)
        axes.set(xlabel="Score", ylabel="Clean texts")
        axes.legend()


def _dots(
    axes: Axes, names: Sequence[str], series: Mapping[str, Mapping[str, Estimate]], title: str
) -> None:
    for number, (label, points) in enumerate(series.items()):
        offset = 0.7 * ((number + 0.5) / len(series) - 0.5)
        found = [(at + offset, points[name]) for at, name in enumerate(names) if name in points]
        axes.errorbar(
            [each.value for _, each in found],
            [place for place, _ in found],
            xerr=[
                [max(each.value - each.low, 0) for _, each in found],
                [max(each.high - each.value, 0) for _, each in found],
            ],
            fmt=_MARKERS[number % len(_MARKERS)],
            label=_label(label),
        )
    axes.set_yticks(range(len(names)), list(map(_label, names)))
    axes.set(title=title, ylim=(len(names) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x", color="0.9")


def plot_panels(
    names: Sequence[str],
    panels: Mapping[str, Mapping[str, Mapping[str, Estimate]]],
    path: Path,
) -> None:
    """A panel for each title: in it a row for each name, and a dot for each series."""
    panels = {title: series for title, series in panels.items() if any(series.values())}
    if not panels:
        return
    most = max(map(len, panels.values()))
    height = min(1.5 + len(names) * (0.25 + 0.07 * most), 40)
    with _drawing(path, 3.5 + 3 * len(panels), height) as figure:
        row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (title, series) in zip(row, panels.items(), strict=True):
            _dots(axes, names, series, title)
        if most > 1:
            figure.legend(*row[0].get_legend_handles_labels(), loc="outside right upper")


def plot_figures(
    rows: Mapping[str, Mapping[str, Estimate]], figures: Sequence[str], path: Path
) -> None:
    panels = {
        TITLES[figure]: {"": {name: own[figure] for name, own in rows.items() if figure in own}}
        for figure in figures
    }
    plot_panels(list(rows), panels, path)
