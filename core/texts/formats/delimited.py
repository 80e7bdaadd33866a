"""CSV and TSV, with any of the usual separators."""

import csv
from itertools import chain, islice

from core.errors import InputError
from core.texts.formats.headers import MAX_TITLE_ROWS, check_distinct, find_header, no_header
from core.texts.formats.source import MAX_BYTES, Rows, Source
from core.texts.options import column_key


def read_delimited(source: Source) -> Rows:
    csv.field_size_limit(MAX_BYTES)
    rest = source.whole_lines(source.pieces())
    opening = list(islice(rest, MAX_TITLE_ROWS))
    candidates = {
        (number, separator): next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        for number, line in enumerate(opening)
        for separator in ("\t" if source.format == ".tsv" else ",", ",", ";", "\t", "|")
    }
    if not (found := find_header(candidates, source)):
        raise no_header(candidates.values(), source)
    start, separator = found
    lines = chain(opening[start:], rest)
    # Strict, or one unclosed quote would silently swallow the rows after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    place = f"line {start + 1}"
    cure = "Put the cell in double quotes, and double any quotes inside it."
    try:
        header = list(map(column_key, next(reader)))
        check_distinct(header, f"{source.name}, {place}", source)
        place = f"line {start + reader.line_num + 1}"
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(f"{source.name}, {place}, has more cells than the header. {cure}")
            # Joined files repeat the header, with its byte-order mark.
            names = [column_key(cell[:200].lstrip("\ufeff").strip('"')) for cell in cells]
            if any(map(str.strip, cells)) and names != header:
                yield place, dict(zip(header, cells + [""] * len(header), strict=False))
            place = f"line {start + reader.line_num + 1}"
    except csv.Error as error:
        raise InputError(f"{source.name}, {place}, has a stray quote ({error}). {cure}") from None
