"""Rows from the table formats, as people save them."""

import csv
import gzip
import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
from pyarrow import parquet

from core.errors import InputError

TABLE_FORMATS = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet")
MAX_BYTES = 1 << 30  # unpacked, of what is held in memory: a file, or one line of a stream
MAX_STREAM_BYTES = 256 << 30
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


def _check_size(size: int, limit: int, name: Path | str) -> None:
    if size > limit:
        raise InputError(f"{name} holds more than {limit >> 20:,} MiB. Split it.")


def decode(file: BinaryIO, name: Path | str, limit: int) -> Iterator[str]:
    """The lines, with their endings."""
    cure = "Save it as UTF-8 (in Excel, CSV UTF-8)."
    # Bad bytes are let through, to be reported with their line.
    text = io.TextIOWrapper(file, "utf-8-sig", "surrogateescape", newline="")
    size = 0
    for number, line in enumerate(iter(lambda: text.readline(MAX_BYTES + 1), ""), 1):
        if "\0" in line:  # UTF-16 without a byte-order mark is valid UTF-8
            raise InputError(f"{name} is not UTF-8 text: it has null bytes. {cure}")
        try:
            size += len(line.encode())
        except UnicodeEncodeError:
            raise InputError(f"{name} is not UTF-8 text (line {number}). {cure}") from None
        _check_size(size, limit, name)
        _check_size(len(line), MAX_BYTES, f"{name}, line {number},")
        yield line
    text.detach()  # or it would close standard input


def _lines(path: Path, limit: int) -> Iterator[str]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with _explained(path), opener(path, "rb") as file:
        yield from decode(file, path, limit)


def read_text(path: Path) -> str:
    return "".join(_lines(path, MAX_BYTES))


def read_rows(path: Path, streamed: bool = False) -> Rows:
    """The rows, with only the columns that we know, named in lower case.

    A caller that doesn't keep them says `streamed`, and may read a far larger file.
    """
    kind = format_of(path)
    if kind not in TABLE_FORMATS:
        raise InputError(f"{path} is not a table. Save it as one of {', '.join(TABLE_FORMATS)}.")
    reader = {".parquet": _parquet, ".csv": _delimited, ".tsv": _delimited}.get(kind, _json)
    with _explained(path):
        for place, record in reader(path, MAX_STREAM_BYTES if streamed else MAX_BYTES):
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


def _parquet(path: Path, limit: int) -> Rows:
    with parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        _check_size(sum(group.total_byte_size for group in groups), limit, path)
        records = (each for batch in file.iter_batches(256) for each in batch.to_pylist())
        for number, record in enumerate(records, 1):
            yield f"row {number}", record


def _json(path: Path, limit: int) -> Rows:
    lines = dropwhile(lambda each: not each[1].strip(), enumerate(_lines(path, limit), 1))
    first, opening = next(lines, (1, ""))
    if is_array := opening.lstrip().startswith("["):  # which can only be read whole
        whole = io.StringIO()
        for _, piece in chain([(first, opening)], lines):
            whole.write(piece)
            _check_size(whole.tell(), MAX_BYTES, path)
        opening = whole.getvalue()
    for line, piece in chain([(first, opening)], lines):
        if not piece.strip():
            continue
        try:
            value = json.loads(piece.rstrip())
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
    for number, line in enumerate(lines):
        for separator in (usual, ",", ";", "\t", "|"):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = {cell.strip().lower() for cell in cells}
            if "text" in names:
                known[number, separator] = len(names.intersection(_COLUMNS))
    if not known:
        raise InputError(f"{path} has no header with a column named text. Add one: text,label.")
    return max(known, key=known.__getitem__)


def _delimited(path: Path, limit: int) -> Rows:
    csv.field_size_limit(MAX_BYTES)
    rest = _lines(path, limit)
    opening = list(islice(rest, _MAX_TITLE_ROWS))
    start, separator = _find_header(opening, path)
    lines = chain(opening[start:], rest)
    # Strict, or one unclosed quote would silently swallow the rows after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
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
