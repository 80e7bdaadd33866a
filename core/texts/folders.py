"""The files that a user means by a list of paths."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from core.texts.formats.outfox import holds_essays
from core.texts.formats.source import format_of
from core.texts.tables import TABLE_FORMATS

TEXT_FORMATS = (".txt", ".text", ".md", ".markdown")
FORMATS = (*TEXT_FORMATS, ".docx", ".pdf", *TABLE_FORMATS)
_LOCK = re.compile(r"~\$|\.~lock\.")  # Word's and LibreOffice's
_CLUTTER = re.compile(r"\..*|.*\.progress|__MACOSX|Thumbs\.db|desktop\.ini", re.IGNORECASE)
_MOST_LISTED = 100


@dataclass
class Listing:
    files: list[Path] = field(default_factory=list)
    unsupported: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        listed, rest = self.unsupported[:_MOST_LISTED], len(self.unsupported) - _MOST_LISTED
        notes = [f"Skipped {path}: its format isn't supported." for path in listed]
        return notes + [f"Skipped {rest:,} more such files."] * (rest > 0)


def _naturally(name: str) -> tuple[list[str], str]:
    """As a file manager sorts: essay2 before Essay10."""
    return [part.zfill(20 * part.isdigit()) for part in re.split(r"(\d+)", name.casefold())], name


def _walk(folder: Path, listing: Listing) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        listing.problems.append(f"{error.filename} can't be read ({error.strerror}). Check it.")

    def shown(names: list[str]) -> list[str]:
        kept = (each for each in names if not (_CLUTTER.fullmatch(each) or _LOCK.match(each)))
        return sorted(kept, key=_naturally)

    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        above = (each for each in Path(parent).parents if each.is_relative_to(folder))
        is_new = not any(map(Path(parent).samefile, above))  # a link may lead in a circle
        folders[:] = shown(folders) * is_new
        yield from (Path(parent, name) for name in shown(names) * is_new)


def _is_supported(path: Path) -> bool:
    if path.exists() and not path.is_file():  # a pipe would wait for ever
        return False
    return holds_essays(path) if format_of(path) == ".pkl" else format_of(path) in FORMATS


def list_files(paths: Sequence[Path]) -> Listing:
    listing = Listing()
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112, since Path's raises on a name that is too long
            listing.files += [path] * (not _LOCK.match(path.name))
            continue
        before = len(listing.files)
        for file in _walk(path, listing):
            (listing.files if _is_supported(file) else listing.unsupported).append(file)
        if len(listing.files) == before:
            listing.problems.append(f"{path} holds no file of {', '.join(FORMATS)}.")
    if not listing.files and not listing.problems:
        listing.problems.append(f"{paths[0]} is the lock of an open document. Name the document.")
    return listing
