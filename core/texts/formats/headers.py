"""Finding the header of a table that may have a title above it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from core.errors import InputError
from core.texts.formats.benchmarks import layout_of
from core.texts.formats.source import Source
from core.texts.options import COLUMNS, column_key

MAX_TITLE_ROWS = 50
_Place = TypeVar("_Place")


def find_header(candidates: Mapping[_Place, Sequence[object]], source: Source) -> _Place | None:
    """The first that has the texts' column, and the most of the others."""
    named = source.options.named
    texts = {named.get("text", "text"), *["text"] * source.options.is_lenient}
    wanted = {*COLUMNS, *named.values()}
    ranks = {}
    for place, cells in candidates.items():
        names = set(map(column_key, cells))
        if names & texts or ("text" not in named and layout_of(names)):
            ranks[place] = (len(names & wanted), sum(map(bool, names)) > 1)
    return max(ranks, key=ranks.__getitem__, default=None)


def no_header(candidates: Iterable[Sequence[object]], source: Source) -> InputError:
    filled = [[str(cell).strip() for cell in cells if column_key(cell)] for cells in candidates]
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
    for name in (named.get(ours, ours) for ours in COLUMNS):
        if names.count(name) > 1:
            raise InputError(f"{where}, has two columns named {name}. Rename one.")
