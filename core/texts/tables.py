"""Rows from any table, with our names for their columns."""

from collections.abc import Callable

from core.errors import InputError
from core.texts.formats.benchmarks import label_by_model, layout_of
from core.texts.formats.delimited import read_delimited
from core.texts.formats.headers import check_distinct
from core.texts.formats.json_records import read_json
from core.texts.formats.outfox import read_pickled
from core.texts.formats.parquet_records import read_parquet
from core.texts.formats.source import Row, Rows, Source, check_size
from core.texts.options import COLUMNS, column_key


def _read_sheets(source: Source) -> Rows:
    from core.texts.formats.sheets import read_sheets  # openpyxl is slow to import

    return read_sheets(source)


_READERS: dict[str, Callable[[Source], Rows]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".xlsx": _read_sheets,
    ".json": read_json,
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".parquet": read_parquet,
    ".pkl": read_pickled,
}
TABLE_FORMATS = tuple(_READERS)


def read_rows(source: Source) -> Rows:
    """Each has `text`, those of our other columns that the table has, and any others in `kept`."""
    size = 0
    for number, (outer, record) in enumerate(_READERS[source.format](source)):
        may_wrap = not number and source.format == ".json"
        for place, row in _rows_of(record, outer, source, may_wrap):
            # Some formats store a text once, however many rows repeat it.
            size += sum(len(each) for each in row.values() if isinstance(each, str))
            check_size(size, source.limit, source.name)
            yield place, row


def _rows_of(given: Row, place: str, source: Source, may_wrap: bool) -> Rows:
    where, names = f"{source.name}, {place}", list(map(column_key, given))
    check_distinct(names, where, source)
    record = dict(zip(names, given.values(), strict=True))
    named = {} if source.format == ".pkl" else source.options.named
    if source.options.is_lenient:
        named = {ours: theirs for ours, theirs in named.items() if theirs in record}
    columns = {ours: named.get(ours, ours) for ours in COLUMNS}
    chosen = {ours: record[theirs] for ours, theirs in columns.items() if theirs in record}

    rows = [("", chosen if "label" in named else chosen | label_by_model(record))]
    if "text" not in chosen:
        if "text" not in named and (layout := layout_of(record)):
            own = {ours: chosen[ours] for ours in named if ours in chosen}
            rows = [(inner, row | own) for inner, row in layout(record)]
        elif may_wrap and (wrapped := _wrapped(record)):
            for number, inner in enumerate(wrapped, 1):
                yield from _rows_of(inner, f"{place}, record {number}", source, may_wrap=False)
            return
        else:
            raise _missing("text", columns["text"], given, where, source)
    for ours in named.keys() - chosen.keys():
        raise _missing(ours, named[ours], given, where, source)
    kept = {"kept": {name: record[name] for name in source.kept if name in record}}
    for inner_place, row in rows:
        yield ", ".join(filter(None, (place, inner_place))), row | kept


def _wrapped(record: Row) -> list[Row] | None:
    """The one list of objects in an export such as {"count": 2, "data": [...]}."""
    lists = [each for each in record.values() if isinstance(each, list) and each]
    lists = [each for each in lists if all(isinstance(inner, dict) for inner in each)]
    return lists[0] if len(lists) == 1 else None


def _missing(ours: str, theirs: str, record: Row, where: str, source: Source) -> InputError:
    cure = f"Name the right one with --{ours}-column." if source.has_options else "Rename one."
    others = f", only {', '.join(record)[:200]}" * bool(record)
    return InputError(f"{where}, has no column named {theirs}{others}. {cure}")
