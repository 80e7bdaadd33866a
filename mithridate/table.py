"""Results as a table for people."""

import math
import textwrap
from collections.abc import Iterable
from itertools import groupby, islice
from typing import TextIO

from rich.console import Console
from rich.table import Table

from core.detection.results import Result
from orchestration.progress import printable

_ROWS_A_PAGE = 10_000
_MOST_PLACES = 4
_PARTS = ("tau_quality", "tau_density", "preferred")


def write_table(results: Iterable[Result], file: TextIO) -> None:
    """In pages, each with its header, since a table's rows are all held in memory."""
    results = iter(results)
    while page := list(islice(results, _ROWS_A_PAGE)):
        _write_page(page, file)


def _write_page(results: list[Result], file: TextIO) -> None:
    rows = [_cells(result) for result in results]
    table = Table(box=None)
    for name in (names := [name for name in rows[0] if any(row[name] is not None for row in rows)]):
        is_text = name in ("id", "verdict", "weakest sentence", "machine parts", "notes")
        table.add_column(name, justify="left" if is_text else "right", overflow="fold")
    for row in rows:
        table.add_row(*(printable(row[name] or "") for name in names))
    width = None if file.isatty() else 10_000  # in a file or a pipe, one line a text
    Console(file=file, width=width, markup=False, emoji=False, highlight=False).print(table)


def _machine_parts(result: Result) -> str | None:
    """In characters, with neighbouring sentences joined."""
    if result.verdict != "machine" or not result.spans:
        return None
    runs = [list(run) for _, run in groupby(result.spans, lambda span: span.verdict)]
    places = [f"{run[0].start}-{run[-1].end}" for run in runs if run[0].verdict == "machine"]
    if len(runs) == len(places):
        return "all"
    return "characters " + ", ".join(places[:_MOST_PLACES]) + ", ..." * (len(places) > _MOST_PLACES)


def _cells(result: Result) -> dict[str, str | None]:
    """A column of nothing but None is left out."""

    def number(value: float | None, digits: int = 3) -> str | None:
        return None if value is None else f"{value:.{digits}f}"

    sentences = result.parts.get("weak_sentences", [])
    weakest = min(sentences, key=lambda each: each["entropy"] or math.inf, default=None)
    return {
        "id": result.id,
        "verdict": result.verdict,
        "score": number(result.score, 3 if result.probability is None else 2) or "",
        "probability": number(result.probability),
        "p-value": number(result.p_value, 4),
        "words": str(result.words),
        **{name: number(result.parts.get(name)) for name in _PARTS},
        "weakest sentence": weakest and textwrap.shorten(weakest["text"], 40, placeholder="..."),
        "machine parts": _machine_parts(result),
        "notes": "; ".join(result.notes),
    }
