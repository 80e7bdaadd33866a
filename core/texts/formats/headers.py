"""Finding the header of a table that may have a title above it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from core.errors import InputError
from core.texts.formats.benchmarks import layout_of
from core.texts.formats.source import Source
from core.texts.options import COLUMNS, column_key

MAX_TITLE_ROWS = 50


class Header(NamedTuple):
    number: int
    known: int  # how many of our columns it names


def find_header(rows: Mapping[int, Sequence[str]], source: Source) -> Header | None:
    """The first that has the texts' column, and the most of the others."""
    named = source.options.named
    texts = {named.get("text", "text"), *["text"] * source.options.is_lenient}
    wanted = {*COLUMNS, *named.values()}
    found, widths = [], set()
    for number, cells in rows.items():
        names = [name for name in map(column_key, cells) if name]
        known = len(wanted.intersection(names))
        # Under a row as wide, one "text" is likelier a value, as in a column of kinds.
        is_value = known == 1 and len(names) > 1 and len(names) in widths
        if (texts.intersection(names) and not is_value) or (
            "text" not in named and layout_of(names)
        ):
            found.append(Header(number, known))
        if names and not names[0].endswith(":"):  # as in "Class:,7B"
            widths.add(len(names))
    return max(found, key=lambda each: each.known, default=None)


def repeated_header(cells: Sequence[str], header: list[str]) -> list[str] | None:
    """Joined files have it again, perhaps in another order, and with a byte-order mark."""
    names = [column_key(cell[:200].lstrip("\ufeff").strip('"')) for cell in cells]
    return names if sorted(filter(None, names)) == sorted(filter(None, header)) else None


def no_header(candidates: Iterable[Sequence[str]], source: Source) -> InputError:
    filled = [[cell.strip() for cell in cells if column_key(cell)] for cells in candidates]
    # A header has short cells, and more of them than a title.
    likely = max((row for row in filled if all(len(x) <= 40 for x in row)), key=len, default=[])
    seen = f", only {', '.join(likely)[:200]}" * bool(likely)
    name = source.options.text_column or "text"
    cure = "Name the texts' column with --text-column, or add" if source.has_options else "Add"
    return InputError(
        f"{source.name} has no header with a column named {name}{seen}. {cure} a header that says "
        f"{name}."
    )


def check_distinct(names: Sequence[str], where: str, source: Source) -> None:
    named = source.options.named
    for name in (*(named.get(ours, ours) for ours in COLUMNS), *source.kept):
        if names.count(name) > 1:
            raise InputError(f"{where}, has two columns named {name}. Rename one.")
