"""Streaming rows of results into Parquet."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa
from pyarrow import parquet

_ROWS_A_GROUP = 4096


def write_rows(writer: parquet.ParquetWriter, rows: Iterator[dict[str, Any]]) -> None:
    while group := list(islice(rows, _ROWS_A_GROUP)):
        writer.write_table(pa.Table.from_pylist(group, writer.schema))


def storable(text: str) -> str:
    """Parquet can't hold half a surrogate pair."""
    return text.encode(errors="backslashreplace").decode()
