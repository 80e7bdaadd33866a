"""Texts with their labels, from a column or from the name of a folder."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from core.errors import InputError
from core.texts.folders import list_files
from core.texts.formats.outfox import human_counterpart
from core.texts.formats.source import STANDARD_INPUT, Source, format_of
from core.texts.normalise import normalise
from core.texts.options import USUAL, ReadOptions
from core.texts.reading import Entry, Remarks, read_entries
from core.texts.records import HUMAN, LABEL_NAMES, MACHINE, MAX_CHARACTERS, Example
from core.texts.tables import TABLE_FORMATS

_WORD_LABELS = {"human": HUMAN} | dict.fromkeys(("machine", "ai", "llm", "generated"), MACHINE)
_NUMBER_LABELS = {"0": HUMAN, "0.0": HUMAN, "1": MACHINE, "1.0": MACHINE}


@dataclass(frozen=True)
class LabelledFile:
    examples: list[Example]
    notes: list[str]  # what the user should know about how it was read
    entries: list[Entry]  # each example's, as it was given, if any columns were to be kept


def _folder_label(file: Path, root: Path) -> int | None:
    """By the folders on the way down from `root`, or else by its own name."""
    root = file.parent if file == root else root
    if str(file) == STANDARD_INPUT or not file.parent.is_relative_to(root):
        return None
    below = {name.lower() for name in file.parent.relative_to(root).parts}
    if below.issuperset(LABEL_NAMES):
        raise InputError(f"{file} is in folders of both labels. Rename one of them.")
    own = {Path(os.path.realpath(root)).name.lower()}
    # A name such as AI may be a subject's, so it counts only below the root, and gives way.
    for names in (below & {*LABEL_NAMES}, own & {*LABEL_NAMES}, below & {*_WORD_LABELS}):
        if names:
            return _WORD_LABELS[names.pop()]
    return None


def _label(entry: Entry, by_folder: int | None, where: str) -> int | None:
    if entry.label is None:
        return by_folder
    label = (_WORD_LABELS | _NUMBER_LABELS).get(entry.label.lower())
    if label is None:
        raise InputError(
            f"{where}, has the unknown label {entry.label[:40]!r}. "
            "Use human or 0 for human texts, and machine, ai, llm, generated or 1 for the others."
        )
    if by_folder not in (None, label):
        raise InputError(f"{where}, is labelled {LABEL_NAMES[label]}, unlike its folder. Move it.")
    return label


def _entries(
    file: Path, root: Path, options: ReadOptions, notes: list[str], kept: tuple[str, ...] = ()
) -> Iterator[tuple[str, Entry, int | None]]:
    """Where each is, and its label. One with no text needs none."""
    by_folder, is_numeric = _folder_label(file, root), False
    for entry in read_entries(Source(str(file), options, notes=notes, kept=kept)):
        if file == root and entry.label is not None:  # it may lie anywhere
            by_folder = None
        where, text = ", ".join(filter(None, (str(file), entry.place))), entry.document.text
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"{where}, has more than {MAX_CHARACTERS:,} characters. Split it.")
        is_numeric |= entry.label in _NUMBER_LABELS
        yield where, entry, _label(entry, by_folder, where) if text.strip() else None
    if is_numeric:
        notes.append(f"{file}: 1 is read as machine, and 0 as human.")


def _example(entry: Entry, text: str, label: int, file: Path, root: Path) -> Example:
    """A text with no group is a group by itself, but human/7.txt and machine/7.docx are one."""
    if entry.place:
        place = entry.place if file == root else entry.document.id
        return Example(entry.id or place, text, label, entry.group or text)
    parts = Path(str(file.relative_to(root)).removesuffix(".gz")).with_suffix("").parts
    group = "/".join(part for part in parts if part.lower() not in _WORD_LABELS)
    return Example(file.relative_to(root).as_posix(), text, label, group or text)


def read_labelled(
    path: Path, options: ReadOptions = USUAL, kept: tuple[str, ...] = ()
) -> LabelledFile:
    """Normalised examples, from a table or a folder. Any file that can't be read is an error."""
    listing = list_files([path])
    notes, problems = listing.notes, listing.problems
    is_file = os.path.isfile(path)  # noqa: PTH113, since Path's raises on a name that is too long
    if is_file and format_of(path) not in TABLE_FORMATS:
        raise InputError(
            f"{path} is not a table. Give one of {', '.join(TABLE_FORMATS)}, or a folder with "
            "folders named human and machine in it."
        )
    if is_file and (humans := human_counterpart(path)):
        listing.files.insert(0, humans)
        notes.append(f"{path}: the human essays are those of {humans}.")
    examples: list[Example] = []
    entries: list[Entry] = []
    left_out: dict[str, list[str]] = {}
    for file in listing.files:
        try:
            for where, entry, label in _entries(file, path, options, notes, kept):
                text, doubt = normalise(entry.document.text), entry.document.doubt
                if text and label is not None and not doubt:
                    examples.append(_example(entry, text, label, file, path))
                    entries += [entry] * bool(kept)
                elif text and entry.place:
                    raise InputError(
                        f"{where}, has no column named label. Add one that says human or machine, "
                        "or name it with --label-column. If you have only human texts, label "
                        "them all human."
                    )
                else:
                    reason = doubt or ("in no folder named human or machine" if text else "no text")
                    left_out.setdefault(reason, []).append(entry.place if file == path else where)
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))
    if not examples:
        needs = "files in folders named human and machine" if path.is_dir() else "rows with both"
        raise InputError(f"{path} has no texts with labels. It needs {needs}.")
    for reason, places in left_out.items():
        notes.append(f"{path}: left out {len(places):,} ({reason}), the first at {places[0]}.")
    return LabelledFile(examples, notes, entries)


def read_human(
    paths: Sequence[Path], left_out: Counter[str], options: ReadOptions = USUAL
) -> tuple[list[str], Remarks]:
    """Texts as given, but for those labelled machine. It is an error if no file can be read."""
    texts: list[str] = []
    remarks = Remarks([], [])
    for root in paths:
        listing = list_files([root])
        remarks.notes.extend(listing.notes)
        remarks.problems.extend(listing.problems)
        entries = []
        for file in listing.files:
            try:
                entries += list(_entries(file, root, options, remarks.notes))
            except InputError as error:
                remarks.problems.append(str(error))
        has_labels = any(label is not None for *_, label in entries)
        for _, entry, label in entries:
            if label is None and has_labels and entry.document.text.strip():
                left_out["not labelled, though others are"] += 1
            elif reason := "labelled machine" if label == MACHINE else entry.document.doubt:
                left_out[reason] += 1
            else:
                texts.append(entry.document.text)
    if remarks.problems and not texts:
        raise InputError("\n".join(remarks.messages))
    return texts, remarks
