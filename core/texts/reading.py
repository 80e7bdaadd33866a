"""Users' files, as documents. Every command reads through here."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from numbers import Number
from pathlib import Path

from core.errors import InputError
from core.texts.folders import FORMATS, TEXT_FORMATS, list_files
from core.texts.formats.source import MAX_STREAM_BYTES, Row, Source
from core.texts.options import USUAL, ReadOptions
from core.texts.records import MAX_DOCUMENT_BYTES, Document
from core.texts.tables import TABLE_FORMATS, read_rows


@dataclass(frozen=True)
class Entry:
    document: Document
    place: str = ""  # in its table
    id: str = ""  # as the table gives it, and so with the rest
    label: str | None = None  # None where there is no such column
    group: str = ""
    columns: dict[str, str] = field(default_factory=dict)  # those that its source keeps


@dataclass(frozen=True)
class Remarks:
    notes: list[str]  # what the user should know
    problems: list[str]  # why a file was left out, which the exit code shows

    @property
    def messages(self) -> list[str]:
        return self.notes + self.problems


def _cell(row: Row, column: str) -> str:
    value = row.get(column)
    return "" if value is None or value != value else str(value)  # pandas leaves NaN in a gap


def _table_entries(source: Source) -> Iterator[Entry]:
    where = None
    for place, row in read_rows(source):
        where, text = f"{source.name}, {place}", row["text"]
        if not isinstance(text, str | Number | None):
            raise InputError(f"{where}: the text must be a string, not {type(text).__name__}.")
        id_, label, group = (_cell(row, column).strip() for column in ("id", "label", "group"))
        document = Document(id_ or where, _cell(row, "text"))
        columns = {name: _cell(row["kept"], name).strip() for name in row["kept"]}
        yield Entry(document, place, id_, label if "label" in row else None, group, columns)
    if where is None:
        raise InputError(f"{source.name} has no texts. It needs rows with a column named text.")


def _whole_file(source: Source) -> Document:
    if source.format in (*TEXT_FORMATS, ""):
        return Document(source.name, source.text())
    # Imported here, since they are slow to import and most commands need neither.
    if source.format == ".docx":
        from core.texts.formats.word import read_docx as read
    elif source.format == ".pdf":
        from core.texts.formats.pdf import read_pdf as read
    else:
        raise InputError(
            f"{source.name} is in a format that can't be read. Save it as one of "
            f"{', '.join(FORMATS)}."
        )
    with source.open_seekable(MAX_DOCUMENT_BYTES) as file:
        return read(file, source.name)


def read_entries(source: Source) -> Iterator[Entry]:
    """A table's rows, or any other file as one document."""
    if source.format in TABLE_FORMATS:
        yield from _table_entries(source)
    else:
        yield Entry(_whole_file(source))


def read_each(
    paths: Sequence[Path], take: Callable[[Iterator[Entry]], object], options: ReadOptions = USUAL
) -> Remarks:
    """Give `take` each file's entries, as a stream. It is an error only if none can be read."""
    listing = list_files(paths)
    remarks, has_read = Remarks(listing.notes, listing.problems), False
    for path in listing.files:
        try:
            take(read_entries(Source(str(path), options, MAX_STREAM_BYTES, notes=remarks.notes)))
            has_read = True
        except InputError as error:
            remarks.problems.append(str(error))
    if not has_read:
        raise InputError("\n".join(remarks.messages))
    return remarks


def read_all(
    paths: Sequence[Path], tell: Callable[[str], object], options: ReadOptions = USUAL
) -> Iterator[Document]:
    """As one stream, which stops at the first file that can't be read."""
    listing = list_files(paths)
    if listing.problems:
        raise InputError("\n".join(listing.problems))
    notes = listing.notes
    for path in listing.files:
        source = Source(str(path), options, MAX_STREAM_BYTES, notes=notes)
        yield from (each.document for each in read_entries(source))
    for note in notes:
        tell(note)


def read_upload(name: str, content: bytes, limit: int) -> Iterator[Document]:
    """A file that is in memory. `limit` is the most bytes that it may unpack to."""
    source, last = Source(name, limit=limit, content=content, has_options=False), None
    for entry in read_entries(source):
        if last:
            yield last
        last = entry.document
    assert last
    yield replace(last, notes=(*last.notes, *source.notes))
