"""Rows from the table formats, as people save them."""

import csv
import gzip
import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from core.errors import InputError

TABLE_FORMATS = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet")
MAX_BYTES = 1 << 30  # of one file, unpacked
_MAX_TITLE_ROWS = 20
_COLUMNS = ("id", "text", "label", "group")

Row = dict[str, Any]
Rows = Iterator[tuple[str, Row]]  # each with its place in the file, such as "line 3"


def format_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, pa.ArrowException, RecursionError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} can't be read ({cause}). Check the name and the file.") from None


def _check_size(size: int, name: Path | str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name} holds more than {MAX_BYTES >> 20:,} MiB. Split it.")


def decode(content: bytes, name: Path | str) -> str:
    _check_size(len(content), name)
    cure = "Save it as UTF-8 (in Excel, CSV UTF-8)."
    if b"\0" in content:  # UTF-16 without a byte-order mark is valid UTF-8
        raise InputError(f"{name} is not UTF-8 text: it has null bytes. {cure}")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name} is not UTF-8 text (line {line}). {cure}") from None


def read_text(path: Path) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with _explained(path), opener(path, "rb") as file:
        return decode(file.read(MAX_BYTES + 1), path)


def read_rows(path: Path) -> Rows:
    """The rows, with only the columns that we know, named in lower case."""
    kind = format_of(path)
    if kind not in TABLE_FORMATS:
        raise InputError(f"{path} is not a table. Save it as one of {', '.join(TABLE_FORMATS)}.")
    reader = {".parquet": _parquet, ".csv": _delimited, ".tsv": _delimited}.get(kind, _json)
    with _explained(path):
        for place, record in reader(path):
            names = _column_names(list(record), f"{path}, {place}")
            row = dict(zip(names, record.values(), strict=True))
            if "text" not in row:
                raise InputError(
                    f"{path}, {place}, has no column named text, only {', '.join(record)[:200]}. "
                    "Rename the column that holds the texts."
                )
            yield place, {name: row[name] for name in _COLUMNS if name in row}


def _column_names(header: list[str], where: str) -> list[str]:
    names = [name.strip().lower() for name in header]
    for name in _COLUMNS:
        if names.count(name) > 1:
            raise InputError(f"{where}, has two columns named {name}. Rename one.")
    return names


def _parquet(path: Path) -> Rows:
    metadata = parquet.read_metadata(path)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    _check_size(sum(group.total_byte_size for group in groups), path)
    for number, record in enumerate(parquet.read_table(path).to_pylist(), 1):
        yield f"row {number}", record


def _json(path: Path) -> Rows:
    content = read_text(path)
    is_array = content.lstrip().startswith("[")
    # Not splitlines, which also splits at characters that JSON strings may hold.
    for line, piece in enumerate([content] if is_array else content.split("\n"), 1):
        if not piece.strip():
            continue
        try:
            value = json.loads(piece)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}, line {line + error.lineno - 1}, is not valid JSON ({error.msg}). "
                "The file must be a list of objects, or one object a line."
            ) from None
        for number, record in enumerate(value if is_array else [value], 1):
            place = f"record {number}" if is_array else f"line {line}"
            if not isinstance(record, dict):
                raise InputError(f'{path}, {place}, must be an object, such as {{"text": "..."}}.')
            yield place, record


def _find_header(lines: list[str], path: Path) -> tuple[int, str]:
    """The first line that names the most of our columns, and the separator that shows them."""
    usual = "\t" if format_of(path) == ".tsv" else ","
    known = {}
    for number, line in enumerate(lines[:_MAX_TITLE_ROWS]):
        for separator in (usual, ",", ";", "\t", "|"):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = {cell.strip().lower() for cell in cells}
            if "text" in names:
                known[number, separator] = len(names.intersection(_COLUMNS))
    if not known:
        raise InputError(f"{path} has no header with a column named text. Add one: text,label.")
    return max(known, key=known.__getitem__)


def _delimited(path: Path) -> Rows:
    csv.field_size_limit(MAX_BYTES)
    lines = io.StringIO(read_text(path), newline="").readlines()
    start, separator = _find_header(lines, path)
    # Strict, or one unclosed quote would silently swallow the rows after it.
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    place = f"line {start + 1}"
    cure = "Put the cell in double quotes, and double any quotes inside it."
    try:
        header = _column_names(next(reader), f"{path}, {place}")
        place = f"line {start + reader.line_num + 1}"
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(f"{path}, {place}, has more cells than the header. {cure}")
            names = [cell.strip().lower() for cell in cells]
            if any(names) and names != header:  # joined files repeat it
                yield place, dict(zip(header, cells + [""] * len(header), strict=False))
            place = f"line {start + reader.line_num + 1}"
    except csv.Error as error:
        raise InputError(f"{path}, {place}, has a stray quote ({error}). {cure}") from None
