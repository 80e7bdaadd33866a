"""A grid's tables, plots and results.json."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.evaluation.comparing import Series, difference
from core.evaluation.figures import TITLES, Summary
from core.evaluation.operation import key_of
from core.models.generators.settings import PRIVATE
from core.storage import FORMAT_VERSION, write_text
from orchestration.evaluation import plots
from orchestration.evaluation.evaluate_outputs import UNINFORMATIVE_ACCURACY
from orchestration.evaluation.grid_plan import Plan
from orchestration.evaluation.tables import ABSENT, as_text, percent, table, with_interval

RESULTS_FILE = "results.json"
_MEAN = "Mean"
_UNFINISHED = "The run was stopped before it was finished."


@dataclass(frozen=True)
class Measured:
    summary: Summary
    metrics: dict[str, Any]


def file_name(name: str) -> str:
    plain = re.sub(r"[^\w+-]+", "-", name).strip("-")
    return plain if 0 < len(plain) <= 100 else f"{plain[-80:]}-{key_of(name)[:8]}"


def choose_folder(out: Path, name: str, plan: Plan) -> str:
    """Grids may use one --out, to share their work. Only the same grid replaces its results."""
    digest = plan.digest()
    for number in itertools.count(1):
        folder = f"results/{file_name(name)}-{plan.grid.preset}" + f"-{number}" * (number > 1)
        with suppress(ValueError, KeyError, TypeError):
            path = out / folder / RESULTS_FILE
            if not path.exists() or json.loads(path.read_bytes())["digest"] == digest:
                break
    return folder


def read(out: Path, plan: Plan) -> tuple[str, int]:
    """The tables, and how many cells failed."""
    folder = out / plan.folder
    cells = json.loads((folder / RESULTS_FILE).read_bytes())["cells"]
    return (folder / "tables.md").read_text("utf-8"), sum("failure" in each for each in cells)


class _Results:
    """A row is a set at some number of shots. Only a row with all of its seeds has a figure."""

    def __init__(self, plan: Plan, measured: Mapping[int, Measured]) -> None:
        self.grid = plan.grid
        self._summaries: dict[tuple[str, str], list[Summary | None]] = defaultdict(list)
        for number, cell in enumerate(plan.cells):
            row = cell.set + f", {cell.shots} shots" * bool(cell.shots)
            found = measured.get(number)
            self._summaries[row, cell.variant].append(found.summary if found else None)
        self.rows = list(dict.fromkeys(row for row, _ in self._summaries))
        self.variants = list(dict.fromkeys(variant for _, variant in self._summaries))
        self.baseline = self.grid.baseline or self.variants[0]
        self.with_mean = self.rows + [_MEAN] * (len(self.rows) > 1)
        summaries = [each for own in self._summaries.values() for each in own if each]
        self.headlines: dict[str, list[str]] = {}  # each row's fullest
        for (row, _), own in self._summaries.items():
            lists = [self.headlines.get(row, []), *(each.headline for each in own if each)]
            self.headlines[row] = max(lists, key=len)
        self.attacks = list(dict.fromkeys(name for each in summaries for name in each.attacks))

    def series(self, row: str, variant: str, figure: str, attack: str = "") -> Series | None:
        rows = self.rows if row not in self.rows else [row]
        by_seed = []
        for summaries in zip(*(self._summaries[each, variant] for each in rows), strict=True):
            found = [
                each.figure(figure, attack)
                for own, each in zip(rows, summaries, strict=True)
                # A mean over fewer attacks can't stand beside the others.
                if each
                and (attack or figure != "attack_success" or each.headline == self.headlines[own])
            ]
            by_seed.append(list(filter(None, found)))
            if len(by_seed[-1]) < len(rows):
                return None
        return Series.of(by_seed)

    def cell(self, row: str, variant: str, figure: str, attack: str = "") -> str:
        if not (series := self.series(row, variant, figure, attack)):
            return ABSENT
        accuracy = self.series(row, variant, "accuracy") if figure == "attack_success" else None
        mark = " †" * bool(accuracy and accuracy.value <= UNINFORMATIVE_ACCURACY)
        if series.deviation is None:
            return with_interval(series.value, series.low, series.high) + mark
        return f"{percent(series.value)} ± {percent(series.deviation)}{mark}"

    def comparisons(self) -> Iterator[dict[str, Any]]:
        for row in self.with_mean:
            for variant in self.variants:
                for figure in self.grid.figures if variant != self.baseline else ():
                    own, base = (self.series(row, x, figure) for x in (variant, self.baseline))
                    if own and base:
                        names = {"row": row, "variant": variant, "figure": figure}
                        yield names | vars(difference(own, base))

    def means(self) -> Iterator[dict[str, Any]]:
        for row in self.with_mean:
            for variant in self.variants:
                for figure in TITLES:
                    if own := self.series(row, variant, figure):
                        spread = {"deviation": own.deviation, "low": own.low, "high": own.high}
                        names = {"row": row, "variant": variant, "figure": figure}
                        yield names | {"mean": own.value} | spread


def write(
    out: Path, plan: Plan, measured: Mapping[int, Measured], failures: Mapping[int, str]
) -> None:
    (folder := out / plan.folder).mkdir(parents=True, exist_ok=True)
    results, cells = _Results(plan, measured), []
    problems: dict[str, list[str]] = defaultdict(list)
    for number, cell in enumerate(plan.cells):
        names = cell.model_dump(include={"set", "shots", "seed", "variant"})
        if number in measured:
            cells.append(names | measured[number].metrics)
            for warning in measured[number].metrics["warnings"]:
                problems[f"Warning: {warning}"].append(str(cell))
        else:
            cause = cell.problem or failures.get(number, _UNFINISHED)
            cells.append(names | {"failure": cause})
            problems[f"Failed: {cause}"].append(str(cell))
    comparisons = list(results.comparisons())
    remarks = (
        f"- {as_text(problem)} ({as_text(own[0])}{f', and {len(own) - 1} more' * (len(own) > 1)})"
        for problem, own in sorted(problems.items())
    )
    parts = [
        *_preamble(plan),
        *_tables(results),
        *_paired(results, comparisons),
        "\n".join(remarks),
    ]
    write_text(folder / "tables.md", "\n\n".join(filter(None, parts)) + "\n")
    _plot(results, folder)
    stored = {
        "format_version": FORMAT_VERSION,
        "digest": plan.digest(),
        "grid": _shareable(plan.grid.model_dump(exclude={"presets"})),
        "sets": {name: bench.provenance() for name, bench in plan.benches.items()},
        "baseline": results.baseline,
        "means": list(results.means()),
        "comparisons": comparisons,
        "cells": cells,
    }
    write_text(folder / RESULTS_FILE, json.dumps(stored, indent=2))


def _shareable(settings: Any) -> Any:
    """Without the address of a private server."""
    if not isinstance(settings, dict):
        return settings
    return {key: _shareable(value) for key, value in settings.items() if key not in PRIVATE}


def _preamble(plan: Plan) -> Iterator[str]:
    grid = plan.grid
    yield f"# {as_text(grid.title)}"
    spread = "95% intervals"
    if len(grid.seeds) > 1:
        spread = f"means and standard deviations over {len(grid.seeds)} seeds"
    marks = " † marks an accuracy of 75 or less, where attack success says little."
    yield f"The {grid.preset} preset. Percentages, with {spread}.{marks * any(grid.shots)}"
    yield as_text(" ".join(grid.notes.split()))


def _tables(results: _Results) -> Iterator[str]:
    rows, variants, figures = results.rows, results.variants, results.grid.figures
    if len(rows) == 1:
        yield f"## {as_text(rows[0])}"
        lines = ([as_text(x), *(results.cell(rows[0], x, f) for f in figures)] for x in variants)
        yield table(["", *(TITLES[each] for each in figures)], lines)
    for figure in figures if len(rows) > 1 else ():
        if not any(results.series(row, each, figure) for row in rows for each in variants):
            continue
        yield f"## {TITLES[figure]}"
        lines = (
            [as_text(row), *(results.cell(row, each, figure) for each in variants)]
            for row in results.with_mean
        )
        yield table(["", *map(as_text, variants)], lines)

    if "accuracy" in figures and not any(results.grid.shots):
        yield "A raw statistic needs shots for its accuracy, F1 and attack success."
    for over in dict.fromkeys(map(", ".join, results.headlines.values())):
        own = [row for row in rows if ", ".join(results.headlines[row]) == over]
        if over and "attack_success" in figures:
            where = f", on {'; '.join(own)}" * (len(own) < len(rows))
            yield as_text(f"Attack success is the mean over {over}{where}.")

    pairs = [(row, variant) for row in results.with_mean for variant in variants]
    decides = any(results.series(*pair, "accuracy") for pair in pairs)
    for figure in ("attack_success", "miss_rate", "false_positive_rate") if decides else ["auroc"]:
        found = [[results.cell(*pair, figure, each) for each in results.attacks] for pair in pairs]
        body = [
            [*_names(results, *pair), *cells]
            for pair, cells in zip(pairs, found, strict=True)
            if set(cells) - {ABSENT}
        ]
        if body:
            yield f"## {TITLES[figure]}, under each attack"
            yield table(["", "", *map(as_text, results.attacks)], body)


def _names(results: _Results, row: str, variant: str) -> list[str]:
    return [as_text(row) if len(results.rows) > 1 else ABSENT, as_text(variant)]


def _paired(results: _Results, comparisons: Sequence[dict[str, Any]]) -> Iterator[str]:
    cells: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for each in comparisons:
        test = "" if each["p_value"] is None else f", p = {each['p_value']:.2g}"
        gap = with_interval(each["mean"], each["low"], each["high"], "+")
        cells[each["row"], each["variant"]][each["figure"]] = gap + test
    if cells:
        figures = results.grid.figures
        yield f"## Differences from {as_text(results.baseline)}"
        yield "The interval is from resampling the test texts, and p from a paired t-test of seeds."
        yield table(
            ["", "", *(TITLES[each] for each in figures)],
            (
                [*_names(results, *pair), *(own.get(each, ABSENT) for each in figures)]
                for pair, own in cells.items()
            ),
        )


def _plot(results: _Results, folder: Path) -> None:
    def points(row: str, figure: str, attack: str = "") -> dict[str, Series]:
        found = {x: results.series(row, x, figure, attack) for x in results.variants}
        return {variant: series.with_seeds() for variant, series in found.items() if series}

    panels = {
        TITLES[figure]: {row: points(row, figure) for row in results.with_mean}
        for figure in results.grid.figures
    }
    plots.plot_panels(results.variants, panels, folder / "figures.png")
    last = results.with_mean[-1]
    panels = {
        TITLES[figure]: {attack: points(last, figure, attack) for attack in results.attacks}
        for figure in ("attack_success", "false_positive_rate", "auroc")
    }
    plots.plot_panels(results.variants, panels, folder / "attacks.png")
