"""Parquet, a few rows at a time."""

import pyarrow as pa
from pyarrow import parquet

from core.errors import InputError
from core.texts.formats.benchmarks import LABEL_CLUES
from core.texts.formats.headers import check_distinct
from core.texts.formats.source import Rows, Source, check_size
from core.texts.options import COLUMNS, column_key


def _needed(names: list[str], source: Source) -> list[str] | None:
    """Others may be large, or of types that Python lacks. None is all, for a benchmark's layout."""
    named = {"text": "text"} | source.options.named
    if not set(named.values()) <= set(map(column_key, names)):
        return None
    wanted = {*COLUMNS, *named.values(), *LABEL_CLUES, *source.kept}
    return [name for name in names if column_key(name) in wanted]


def read_parquet(source: Source) -> Rows:
    try:
        with (
            source.open_seekable() as opened,
            parquet.ParquetFile(opened, pre_buffer=False, buffer_size=1 << 20) as file,
        ):
            names = list(map(column_key, file.schema_arrow.names))
            check_distinct(names, f"{source.name}, row 1", source)
            groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
            sizes = [group.total_byte_size for group in groups]
            check_size(sum(sizes), source.limit, source.name)
            # A value is stored once in its group, however many rows repeat it.
            rows = min(max(source.memory_limit // max([1, *sizes]), 1), 256)
            batches = file.iter_batches(
                rows, columns=_needed(file.schema_arrow.names, source), use_threads=False
            )
            records = (each for batch in batches for each in batch.to_pylist())
            for number, record in enumerate(records, 1):
                yield f"row {number}", record
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise InputError(f"{source.name} can't be read ({error}). Save it again.") from None
