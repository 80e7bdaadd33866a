"""From the pieces of text that a PDF draws to its lines."""

import bisect
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from core.texts.formats.pdf_pages import RAISED, Line

Box = tuple[float, float, float, float]  # left, bottom, right, top
_WIDEST_SPACE = 1.5  # ems; a wider gap parts cells or columns


@dataclass(frozen=True)
class Pen:
    """How a text object is drawn."""

    size: float
    angle: int
    is_painted: bool
    is_white: bool
    is_artifact: bool


@dataclass
class Piece:
    """A word, or the part of one that a single text object draws."""

    text: str
    pen: Pen
    box: Box
    origin: tuple[float, float]
    after: str = ""  # a space that the file draws, or a line feed for a gap that PDFium sees


def turned(box: Box, angle: int) -> Box:
    """On the page turned so that text at this angle is level."""
    for _ in range(angle // 90):
        box = (box[1], -box[2], box[3], -box[0])
    return box


def once(pieces: list[Piece]) -> Iterator[Piece]:
    """Bold type may be imitated by drawing a word again, a hair to one side."""
    seen: dict[tuple[str, int, int], tuple[float, float]] = {}
    for piece in pieces:
        x, y = map(int, piece.origin)
        near = (seen.get((piece.text, x + dx, y + dy)) for dx, dy in product((-1, 0, 1), repeat=2))
        if not any(each and math.dist(each, piece.origin) < 0.1 * piece.pen.size for each in near):
            seen[piece.text, x, y] = piece.origin
            yield piece


def by_line(pieces: Iterator[Piece]) -> Iterator[list[Piece]]:
    line: list[Piece] = []
    for piece in pieces:
        if line:
            last = line[-1]
            size = max(piece.pen.size, last.pen.size)
            is_level = abs(piece.origin[1] - last.origin[1]) < 0.7 * size
            if is_level and line[0].box[0] < piece.box[0] < last.box[0] - size:
                # LibreOffice draws the letters that its font lacks after the rest of their line.
                bisect.insort(line, piece, key=lambda each: each.box[0])
                continue
            if not is_level or piece.box[0] < last.box[0] - size:
                yield line
                line = []
        line.append(piece)
    if line:
        yield line


def line_of(pieces: list[Piece]) -> Line:
    main = sorted(pieces, key=lambda piece: piece.pen.size)[(len(pieces) * 3) // 4]
    size, baseline = main.pen.size, main.origin[1]
    text, first_word_end, gaps = "", 0.0, []
    for piece, following in zip(pieces, [*pieces[1:], None], strict=True):
        is_raised = piece.pen.size < 0.9 * size and piece.origin[1] < baseline - 0.15 * size
        text += f"{RAISED}{piece.text}{RAISED}" if is_raised else piece.text
        gap = following.box[0] - piece.box[2] if following else 0
        if following and gap > _WIDEST_SPACE * size:
            text += "\t"
            gaps.append((piece.box[2], following.box[0]))
        elif piece.after == " " or (piece.after and gap > 0.08 * size):
            text += " "
        if not first_word_end and (text[-1] in " \t" or not following):
            first_word_end = piece.box[2]
    # PDFium gives a character beyond 16 bits as two halves.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    left, right = pieces[0].box[0], pieces[-1].box[2]
    is_artifact = all(piece.pen.is_artifact for piece in pieces)
    text = text.replace(RAISED * 2, "")
    return Line(text, left, right, baseline, size, first_word_end - left, gaps, is_artifact)
