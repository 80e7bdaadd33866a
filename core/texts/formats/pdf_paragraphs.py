"""From a PDF's lines back to the paragraphs that were typed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from core.texts.formats.pdf_pages import Line, Page
from core.texts.formats.pdf_wraps import Unwrapper
from core.texts.formats.visibility import LEAST_INDENT

# Word's bullets are private characters of Symbol and Wingdings.
_BULLET = re.compile(r"^[\u2022\u25aa\u25a0\u25cb\u25cf\u25e6\uf000-\uf0ff]\u200b?\s*|^o\t")
_LABEL = re.compile(r"(\u2022|\w{1,3}[.)]|\[\d+\])\s")
_SENTENCE_END = re.compile(r"[.!?:][\"')\u2019\u201d]*\s*$")
_NARROWEST_COLUMN = 15  # ems
_NEARBY = 4  # lines on each side, which show how wide a column is there


@dataclass(frozen=True)
class _Placed:
    """A line, measured against its column."""

    line: Line
    indent: float
    room: float  # left over at its end
    drop: float  # from the line above; 0 at the top of a column


def paragraphs(pages: list[Page], step: float) -> list[str]:
    blocks: list[list[_Placed]] = []
    for page in pages:
        for column in _columns(list(_untangled(page.lines))):
            for placed in _placed(column):
                if blocks and _continues(blocks[-1], placed, step):
                    blocks[-1].append(placed)
                else:
                    blocks.append([placed])
    wrapped = [[placed.line.text for placed in block] for block in blocks]
    unwrapper = Unwrapper(wrapped)
    return [
        "    " * all(placed.indent >= LEAST_INDENT for placed in block) + unwrapper.join(lines)
        for block, lines in zip(blocks, wrapped, strict=True)
    ]


def _untangled(lines: list[Line]) -> Iterator[Line]:
    """Most programs draw one column and then the next. A few draw each row across both."""

    def gutter(line: Line) -> int | None:
        halves = line.text.split("\t")
        return round(line.gaps[0][1]) if len(halves) == 2 and line.gaps else None

    for at, group in groupby(lines, gutter):
        rows = list(group)
        words = (sum(len(row.text.split("\t")[side].split()) for row in rows) for side in (0, 1))
        if at is None or len(rows) < 3 or min(words) < 4 * len(rows):
            yield from rows
            continue
        for row in rows:
            yield replace(row, text=row.text.split("\t")[0], right=row.gaps[0][0], gaps=[])
        for row in rows:
            yield replace(row, text=row.text.split("\t")[1], left=row.gaps[0][1], gaps=[])


def _columns(lines: list[Line]) -> list[list[Line]]:
    columns: list[list[Line]] = []
    for line in lines:
        if not columns or line.baseline < columns[-1][-1].baseline - line.size:
            columns.append([])
        columns[-1].append(replace(line, text=_BULLET.sub("\u2022 ", line.text)))
    return columns


def _placed(column: list[Line]) -> Iterator[_Placed]:
    left = min(line.left for line in column)
    for at, line in enumerate(column):
        nearby = column[max(0, at - _NEARBY) : at + _NEARBY + 1]
        right = max(left + _NARROWEST_COLUMN * line.size, *(each.right for each in nearby))
        drop = line.baseline - column[at - 1].baseline if at else 0
        yield _Placed(line, line.left - left, right - line.right, drop)


def _continues(block: list[_Placed], new: _Placed, step: float) -> bool:
    """Whether a line is the wrapped rest of this paragraph."""
    last, size = block[-1], new.line.size
    if re.search(r"\w[-\xad\u2010]$", last.line.text) and new.line.text[0].islower():
        return True
    if abs(size - last.line.size) > 0.15 * size or new.line.text.startswith("\u2022"):
        return False
    if new.drop > 1.2 * max(step, block[1].drop if len(block) > 1 else 1.2 * size):
        return False
    needed = new.line.first_word + 0.5 * size
    has_ended = bool(_SENTENCE_END.search(last.line.text))
    is_short = new.room > max(10 * size, new.line.right - new.line.left)
    if has_ended and (_LABEL.match(new.line.text) or (is_short and new.line.text.istitle())):
        return bool(_SENTENCE_END.search(new.line.text)) and not _LABEL.match(new.line.text)
    shift = new.indent - last.indent
    if abs(shift) < 0.5 * size:  # a quotation may be as far from the right as from the left
        return last.room - last.indent < needed
    if abs(shift - (new.room - last.room)) < 0.5 * size and last.indent >= LEAST_INDENT:
        return not has_ended or last.room < 5 * size  # centred, as Word's Quote style is
    is_lead_in = shift > 0 and last.line.text.rstrip().endswith(":")
    # Only a first line is indented more, or less, than the rest.
    return len(block) == 1 and last.room - min(last.indent, new.indent) < needed and not is_lead_in
