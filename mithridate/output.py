"""Results as a table for people, or as JSON Lines for programs."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from itertools import islice
from typing import Any, TextIO

from rich.console import Console
from rich.table import Column, Table

from core.detection.results import Result
from core.storage import FORMAT_VERSION
from orchestration.progress import printable

_ROWS_A_PAGE = 10_000


def write_jsonl(results: Iterable[Result], provenance: Mapping[str, Any], file: TextIO) -> None:
    for result in results:
        record = asdict(result) | {"format_version": FORMAT_VERSION, **provenance}
        print(json.dumps(record), file=file)


def write_table(results: Iterable[Result], file: TextIO) -> None:
    """In pages, each with its header, since a table's rows are all held in memory."""
    results = iter(results)
    while page := list(islice(results, _ROWS_A_PAGE)):
        _write_page(page, file)


def _write_page(results: list[Result], file: TextIO) -> None:
    numbers = (Column(name, justify="right") for name in ("score", "probability", "words"))
    table = Table(Column("id", overflow="fold"), "verdict", *numbers, "notes", box=None)
    for result in results:
        table.add_row(
            printable(result.id),
            result.verdict,
            ""
            if result.score is None
            else f"{result.score:.{3 if result.probability is None else 2}f}",
            "" if result.probability is None else f"{result.probability:.3f}",
            str(result.words),
            "; ".join(result.notes),
        )
    width = None if file.isatty() else 10_000  # in a file or a pipe, one line a text
    Console(file=file, width=width, markup=False, emoji=False, highlight=False).print(table)
