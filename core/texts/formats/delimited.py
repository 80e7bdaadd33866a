"""CSV and TSV, with any of the usual separators."""

import csv
from collections.abc import Iterator
from itertools import accumulate, chain, islice, pairwise

from core.errors import InputError
from core.texts.formats.headers import (
    MAX_TITLE_ROWS,
    check_distinct,
    find_header,
    no_header,
    repeated_header,
)
from core.texts.formats.source import MAX_BYTES, Rows, Source
from core.texts.options import column_key


def _header_and_separator(opening: list[str], source: Source) -> tuple[int, str]:
    quotes = accumulate((line.count('"') for line in opening), initial=0)
    # After an odd number of quotes, a line is in the middle of a cell.
    lines = {
        at: line for at, (line, n) in enumerate(zip(opening, quotes, strict=False)) if not n % 2
    }
    tables = {
        separator: {
            at: next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            for at, line in lines.items()
        }
        for separator in ("\t" if source.format == ".tsv" else ",", ",", ";", "\t", "|")
    }
    found = {each: best for each, rows in tables.items() if (best := find_header(rows, source))}
    if not found:
        raise no_header(chain(*(rows.values() for rows in tables.values())), source)
    separator = min(found, key=lambda each: (-found[each].known, found[each].number))
    return found[separator].number, separator


class _Lines:
    """Many programs write TSV with no quoting, and a text may begin with a quotation mark."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines
        self.tabs = 0  # of a whole row, if the next line begins a row of a TSV

    def __iter__(self) -> Iterator[str]:
        for line, following in pairwise(chain(self._lines, [""])):
            tabs, self.tabs = self.tabs, 0
            if tabs and line.count("\t") == tabs and '"' in line:
                try:
                    next(csv.reader([line], delimiter="\t", strict=True))
                except csv.Error as error:
                    is_row = following.count("\t") == tabs and not following[:1].isspace()
                    if is_row or "end of data" not in str(error):  # or its cell goes on below
                        cells = line.rstrip("\r\n").replace('"', '""').split("\t")
                        line = "\t".join(f'"{cell}"' for cell in cells)
            yield line


def read_delimited(source: Source) -> Rows:
    csv.field_size_limit(MAX_BYTES)
    rest = source.lines()
    opening = list(islice(rest, MAX_TITLE_ROWS))
    start, separator = _header_and_separator(opening, source)
    lines = _Lines(chain(opening[start:], rest))
    # Strict, or one unclosed quote would silently swallow the rows after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    place = f"line {start + 1}"
    cure = "Put the cell in double quotes, and double any quotes inside it."
    try:
        header = list(map(column_key, next(reader)))
        check_distinct(header, f"{source.name}, {place}", source)
        while True:
            place = f"line {start + reader.line_num + 1}"
            lines.tabs = (len(header) - 1) * (separator == "\t")
            if (cells := next(reader, None)) is None:
                return
            if again := repeated_header(cells, header):
                header = again
            elif any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(f"{source.name}, {place}, has more cells than the header. {cure}")
            elif any(map(str.strip, cells)):
                yield place, dict(zip(header, cells + [""] * len(header), strict=False))
    except csv.Error as error:
        raise InputError(f"{source.name}, {place}, has a stray quote ({error}). {cure}") from None
