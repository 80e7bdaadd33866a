"""Results for programs: JSON Lines, CSV and Parquet."""

import csv
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any, BinaryIO, TextIO

from core.detection.results import Result
from core.storage import FORMAT_VERSION

Provenance = Mapping[str, Any]

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Also after a semicolon or a tab, where a spreadsheet set to split on those would begin a cell.
_FORMULA = re.compile(
    '(?:^|(?<=[;\t\n]))(?=[ \xa0"]{0,100}[=+@\uff1d\uff0b\uff20\uff0d-])|^(?=\\s)'
)


def as_record(result: Result, provenance: Provenance) -> dict[str, Any]:
    return asdict(result) | {"format_version": FORMAT_VERSION, **provenance}


def write_jsonl(results: Iterable[Result], provenance: Provenance, file: TextIO) -> None:
    for result in results:
        print(json.dumps(as_record(result, provenance)), file=file)


def _cell(value: Any) -> Any:
    if isinstance(value, tuple | list | dict):
        value = json.dumps(value)
    if not isinstance(value, str):
        return value
    return _FORMULA.sub("'", _CONTROL.sub(lambda found: ascii(found[0])[1:-1], value))


def write_csv(results: Iterable[Result], provenance: Provenance, file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    for number, result in enumerate(results):
        record = as_record(result, provenance) | {"notes": "; ".join(result.notes)}
        if not number:
            writer.writerow(record)
        writer.writerow(map(_cell, record.values()))


def write_parquet(results: Iterable[Result], provenance: Provenance, file: BinaryIO) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    from orchestration.parquet_rows import stamped, storable, write_rows

    def row(result: Result) -> dict[str, Any]:
        id_, *notes = map(storable, (result.id, *result.notes))
        return asdict(result) | {"id": id_, "notes": notes, "parts": json.dumps(result.parts)}

    text, number, count = pa.string(), pa.float64(), pa.int64()
    span = pa.struct({"start": count, "end": count, "score": number, "verdict": text})
    columns = {"id": text, "verdict": text, "score": number, "probability": number}
    columns |= {"p_value": number, "words": count, "spans": pa.list_(span)}
    columns |= {"notes": pa.list_(text), "parts": text}
    with parquet.ParquetWriter(file, stamped(pa.schema(columns), provenance)) as writer:
        write_rows(writer, map(row, results))
