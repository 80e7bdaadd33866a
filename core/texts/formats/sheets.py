"""Excel workbooks: every sheet that has a column of texts."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from itertools import chain, islice
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from core.errors import InputError, in_brief
from core.texts.formats.archives import check_unpacked
from core.texts.formats.headers import (
    MAX_TITLE_ROWS,
    check_distinct,
    find_header,
    no_header,
    repeated_header,
)
from core.texts.formats.source import Rows, Source
from core.texts.options import column_key

_MAX_ROWS = 1 << 20  # Excel's own

# They are of styles and drawings that would be lost on saving, and nothing is saved.
warnings.filterwarnings("ignore", module="openpyxl")


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return unescape(value)  # a carriage return is stored as _x000D_
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, int | float) and not isinstance(value, bool) and value % 1 == 0:
        digits = cell.number_format
        return str(int(value)).zfill(len(digits) if set(digits) == {"0"} else 0)  # 7, shown as 007
    return "" if value is None else str(value)


def _filled_rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs understate them, which would drop rows
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number > _MAX_ROWS:
            raise ValueError("it has more rows than a sheet can")
        if any(map(str.strip, cells := list(map(_shown, row)))):
            yield number, cells


def _records(sheets: list[Any], source: Source) -> Rows:
    headless: dict[str, list[list[str]]] = {}
    has_header = False
    for sheet in sheets:
        rest = _filled_rows(sheet)
        opening = dict(islice(rest, MAX_TITLE_ROWS))
        if not (found := find_header(opening, source)):
            headless[sheet.title] = list(opening.values())
            continue
        start = found.number
        has_header, header = True, list(map(column_key, opening[start]))
        prefix = f"sheet {sheet.title}, " * (len(sheets) > 1)
        check_distinct(header, f"{source.name}, {prefix}row {start}", source)
        for number, cells in chain(opening.items(), rest):
            if number <= start:
                continue
            if again := repeated_header(cells, header):
                header = again
            else:
                record = dict(zip(header, cells + [""] * len(header), strict=False))
                yield f"{prefix}row {number}", record
    if not has_header:
        raise no_header(chain(*headless.values()), source)
    if left_out := ", ".join(title for title, rows in headless.items() if rows):
        source.notes.append(f"{source.name}: left out sheets with no column of texts: {left_out}.")


def read_sheets(source: Source) -> Rows:
    with source.open_seekable() as file:
        check_unpacked(file, source.name, source.memory_limit)
        try:
            with closing(load_workbook(file, read_only=True, data_only=True)) as book:
                yield from _records(book.worksheets, source)
        except InputError:
            raise
        except Exception as error:  # openpyxl lets its parsers' own errors through
            raise InputError(
                f"{source.name} is damaged, or is no workbook: {in_brief(error)}. Save it again."
            ) from None
