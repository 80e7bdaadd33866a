"""From a PDF's lines back to the paragraphs that were typed."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from core.texts.formats.pdf_pages import Line, Page
from core.texts.formats.pdf_wraps import Unwrapper
from core.texts.formats.visibility import LEAST_INDENT

# Word's bullets are private characters of Symbol and Wingdings.
_BULLET = re.compile(r"^[\u2022\u25aa\u25a0\u25cb\u25cf\u25e6\uf000-\uf0ff]\u200b?\s*|^o\t")
_LABEL = re.compile(r"(\d{1,2}[.)]|[a-z][.)]|\[\d+\])\s")
_SENTENCE_END = re.compile(r"[.!?:][\"')\u2019\u201d]*\s*$")
_NARROWEST_COLUMN = 15  # ems
_FEWEST_ROWS = 3  # that cross two columns
_NEARBY = 4  # lines on each side, which show how wide a column is there


@dataclass(frozen=True)
class _Placed:
    """A line, measured against its column."""

    line: Line
    indent: int
    room: float  # left over at its end
    drop: float  # from the line above; 0 at the top of a column


def paragraphs(pages: list[Page], step: float) -> list[str]:
    """Those that are indented as a whole begin with four spaces, as in plain text."""
    blocks: list[list[_Placed]] = []
    for column in (column for page in pages for column in _columns(_untangled(page.lines))):
        for placed in _placed(column):
            if blocks and _continues(blocks[-1], placed, step):
                blocks[-1].append(placed)
            elif blocks and _ends_in_first_line(blocks[-1], placed, step):
                blocks.append([blocks[-1].pop(), placed])
            else:
                blocks.append([placed])
    first_indents = {b[0].indent for b in blocks if b[1:] and b[1].indent < b[0].indent - 1}
    unwrapper = Unwrapper([[placed.line.text for placed in block] for block in blocks])
    return [
        "    " * _is_indented(block, first_indents) + text
        for block, text in zip(blocks, unwrapper.paragraphs(), strict=True)
    ]


def _is_indented(block: list[_Placed], first_indents: set[int]) -> bool:
    if len(block) == 1 and first_indents & {block[0].indent + error for error in (-1, 0, 1)}:
        return False
    return all(placed.indent >= LEAST_INDENT for placed in block)


def _ends_in_first_line(block: list[_Placed], new: _Placed, step: float) -> bool:
    """A first line may be as far in as the quotation above it. Only the second line shows it."""
    return (
        len(block) > 1
        and new.indent < block[-1].indent - 1
        and bool(_SENTENCE_END.search(block[-2].line.text))
        and not _SENTENCE_END.search(block[-1].line.text)
        and _continues(block[-1:], new, step)
    )


def _untangled(lines: list[Line]) -> list[Line]:
    """Most programs draw one column and then the next. A few draw each row across both."""
    rows: defaultdict[int, list[int]] = defaultdict(list)
    for at, line in enumerate(lines):
        halves = line.text.split("\t")
        if len(halves) == 2 and line.gaps and all(len(half.split()) >= 4 for half in halves):
            rows[round(line.gaps[0][1])].append(at)
    gutter, across = max(rows.items(), key=lambda each: len(each[1]), default=(0, []))
    # A table's cells begin with capitals, where most of a column's lines don't.
    if len(across) < _FEWEST_ROWS or not any(lines[at].text[0].islower() for at in across):
        return lines
    left, right = list[Line](), list[Line]()
    for line in lines[across[0] :]:
        if line.gaps and abs(line.gaps[0][1] - gutter) < 1:
            first, _, second = line.text.partition("\t")
            left.append(replace(line, text=first, right=line.gaps[0][0]))
            right.append(replace(line, text=second, left=gutter))
        elif line.right < gutter or line.left > gutter - 1:
            (left if line.right < gutter else right).append(line)
        else:
            return lines  # a table in a page of one column
    return [*lines[: across[0]], *(line for line in left + right if line.text.strip())]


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
        yield _Placed(line, round(line.left - left), right - line.right, drop)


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
    is_heading = is_short and new.line.text.istitle() and not _SENTENCE_END.search(new.line.text)
    if has_ended and (is_heading or _LABEL.match(new.line.text)):
        return False
    shift = new.indent - last.indent
    if abs(shift) < 0.5 * size:  # a quotation may be as far from the right as from the left
        return last.room - last.indent < needed
    if abs(shift - (new.room - last.room)) < 0.5 * size and last.indent >= LEAST_INDENT:
        return not has_ended or last.room < 5 * size  # centred, as Word's Quote style is
    is_lead_in = shift > 0 and last.line.text.rstrip().endswith(":")
    # Only a first line is indented more, or less, than the rest.
    return len(block) == 1 and last.room - min(last.indent, new.indent) < needed and not is_lead_in
