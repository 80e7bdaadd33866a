"""Results as a table for people."""

import math
import shutil
import sys
import textwrap
from collections.abc import Iterable
from itertools import groupby, islice
from typing import TextIO

from rich.cells import cell_len

from core.detection.results import Result
from orchestration.progress import printable

_ROWS_A_PAGE = 10_000
_MOST_PLACES = 4
_MOST_ALIGNED = 80  # so that one long id doesn't widen every row
_WORDY = ("weakest sentence", "machine parts", "notes")
_PARTS = ("tau_quality", "tau_density", "preferred")


def write_table(results: Iterable[Result], file: TextIO) -> None:
    """In pages, each with its header, since a table's rows are all held in memory."""
    results = iter(results)
    while page := list(islice(results, _ROWS_A_PAGE)):
        _write_page(page, file)


def _write_page(results: list[Result], file: TextIO) -> None:
    """In a file or a pipe, one line a text. In a terminal, words that don't fit go below it."""
    cells = [_cells(result) for result in results]
    names = [name for name in cells[0] if any(row[name] is not None for row in cells)]
    rows = [{name: printable(row[name] or "") for name in names} for row in cells]
    widths = {name: max(len(name), *(cell_len(row[name]) for row in rows)) for name in names}
    widths["id"] = min(widths["id"], _MOST_ALIGNED)
    room = shutil.get_terminal_size().columns if file.isatty() else sys.maxsize
    below = [name for name in _WORDY if name in names] * (
        sum(widths.values()) + 2 * len(names) > room
    )

    def line(row: dict[str, str]) -> str:
        parts = []
        for name in (name for name in names if name not in below):
            gap = " " * (widths[name] - cell_len(row[name]))
            parts.append(row[name] + gap if name in ("id", "verdict", *_WORDY) else gap + row[name])
        return "  ".join(parts).rstrip()

    print(line({name: name for name in names}), file=file)
    for row in rows:
        print(line(row), file=file)
        for name in filter(row.get, below):
            remark = row[name] if name == "notes" else f"{name}: {row[name]}"
            print(textwrap.indent(textwrap.fill(remark, max(room - 4, 20)), "    "), file=file)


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
