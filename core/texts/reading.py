"""Users' files, as labelled examples or as documents to score."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from core.errors import InputError
from core.texts.normalise import normalise
from core.texts.records import HUMAN, MACHINE, MAX_CHARACTERS, Document, Example
from core.texts.tables import MAX_BYTES, TABLE_FORMATS, Row, decode, format_of, read_rows, read_text

_TEXT_FORMATS = (".txt", ".md", "")
_WORD_LABELS = {"human": HUMAN} | dict.fromkeys(("machine", "ai", "llm", "generated"), MACHINE)
_NUMBER_LABELS = {"0": HUMAN, "0.0": HUMAN, "1": MACHINE, "1.0": MACHINE}


@dataclass(frozen=True)
class LabelledFile:
    examples: list[Example]
    notes: list[str]  # what the user should know about how it was read


def _cell(row: Row, column: str) -> str:
    value = row.get(column)
    return "" if value is None else str(value).strip()


def _text(row: Row, where: str) -> str:
    if not isinstance(row["text"], str | None):
        raise InputError(f"{where}: the text must be a string, not {type(row['text']).__name__}.")
    return row["text"] or ""


def _label(row: Row, where: str) -> int:
    if "label" not in row:
        raise InputError(
            f"{where}, has no column named label. Add one that says human or machine. "
            "If you have only human texts, label them all human."
        )
    label = (_WORD_LABELS | _NUMBER_LABELS).get(_cell(row, "label").lower())
    if label is None:
        raise InputError(
            f"{where}, has the unknown label {_cell(row, 'label')[:40]!r}. "
            "Use human or 0 for human texts, and machine, ai, llm, generated or 1 for the others."
        )
    return label


def read_labelled(path: Path) -> LabelledFile:
    """Normalised examples. A text with no group is a group by itself."""
    examples, empty, numeric = [], [], False
    for place, row in read_rows(path):
        if not any(_cell(row, column) for column in row):
            continue
        where = f"{path}, {place}"
        label, text = _label(row, where), _text(row, where)
        numeric |= _cell(row, "label") in _NUMBER_LABELS
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"{where}, has more than {MAX_CHARACTERS:,} characters. Split it.")
        if text := normalise(text):
            id_ = _cell(row, "id") or place
            examples.append(Example(id_, text, label, _cell(row, "group") or text))
        else:
            empty.append(place)
    if not examples:
        raise InputError(f"{path} has no texts. It needs rows with a text and a label.")
    notes = [f"{path}: 1 is read as machine, and 0 as human."] if numeric else []
    if empty:
        notes.append(f"{path}: left out {len(empty)} rows with no text, the first at {empty[0]}.")
    return LabelledFile(examples, notes)


def read_documents(path: Path, streamed: bool = False) -> Iterator[Document]:
    """A table's rows, or a text file as one document. The path `-` is standard input."""
    if str(path) == "-":
        yield Document("-", "".join(decode(sys.stdin.buffer, "Standard input", MAX_BYTES)))
    elif path.is_dir():
        raise InputError(f"{path} is a folder. Name the files in it, such as {path / '*.txt'}.")
    elif format_of(path) in _TEXT_FORMATS:
        yield Document(str(path), read_text(path))
    elif format_of(path) in TABLE_FORMATS:
        where = None
        for place, row in read_rows(path, streamed):
            where = f"{path}, {place}"
            yield Document(_cell(row, "id") or where, _text(row, where))
        if where is None:
            raise InputError(f"{path} has no texts. It needs rows with a column named text.")
    else:
        formats = ", ".join(filter(None, _TEXT_FORMATS + TABLE_FORMATS))
        raise InputError(f"{path} is in a format that can't be read. Save it as one of {formats}.")


def read_human(path: Path, left_out: Counter[str]) -> Iterator[str]:
    """Texts as given. Of a table with labels, only those labelled human."""
    if format_of(path) not in TABLE_FORMATS:
        yield from (document.text for document in read_documents(path))
        return
    for place, row in read_rows(path):
        where = f"{path}, {place}"
        if not any(_cell(row, column) for column in row):
            continue
        if "label" in row and _label(row, where) == MACHINE:
            left_out["labelled machine"] += 1
        elif len(text := _text(row, where)) > MAX_CHARACTERS:
            raise InputError(f"{where}, has more than {MAX_CHARACTERS:,} characters. Split it.")
        else:
            yield text


def read_each(paths: Sequence[Path], take: Callable[[Path], object]) -> list[str]:
    """Call `take` on every path, and return why any couldn't be read, unless none could."""
    problems = []
    for path in paths:
        try:
            take(path)
        except InputError as error:
            problems.append(str(error))
    if len(problems) == len(paths):
        raise InputError("\n".join(problems))
    return problems
