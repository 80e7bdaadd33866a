"""Streaming rows of results into Parquet."""

import json
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from core.storage import FORMAT_VERSION, atomically

_ROWS_A_GROUP = 4096


def stamped(schema: pa.Schema, maker: Mapping[str, Any]) -> pa.Schema:
    about = {"format_version": FORMAT_VERSION, **maker}
    return schema.with_metadata({"mithridate": json.dumps(about)})


def write_rows(writer: parquet.ParquetWriter, rows: Iterator[dict[str, Any]]) -> None:
    while group := list(islice(rows, _ROWS_A_GROUP)):
        writer.write_table(pa.Table.from_pylist(group, writer.schema))


def write_table(path: Path, schema: pa.Schema, rows: Iterator[dict[str, Any]]) -> None:
    with atomically(path) as draft, parquet.ParquetWriter(draft, schema) as writer:
        write_rows(writer, rows)


def storable(text: str) -> str:
    """Parquet can't hold half a surrogate pair."""
    return text.encode(errors="backslashreplace").decode()
