"""The lines that can be seen on each page of a PDF, in the order in which they are drawn."""

import ctypes
import math
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from core.errors import InputError
from core.texts.formats.garbled import check_length
from core.texts.formats.pdf_lines import Pen, Piece, by_line, line_of, once, turned
from core.texts.formats.pdf_pages import DAMAGED, Page, count_words
from core.texts.formats.visibility import FAINTEST_INK, SMALLEST_TYPE, brightness

MAX_PAGES = 2000
_MOST_PIXELS = 2000  # along a side of a page's picture
_LINE_END_HYPHEN = "\x02"  # what PDFium puts in its place
_UNPAINTED = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)


def extract(content: bytes) -> list[Page]:
    try:
        with pdfium.PdfDocument(content) as document:
            if len(document) > MAX_PAGES:
                raise InputError(f"has more than {MAX_PAGES:,} pages. Split it.")
            pages, characters = [], 0
            for page in document:
                text = page.get_textpage()
                check_length(characters := characters + text.count_chars())
                pages.append(_read_page(page, list(_pieces(text))))
                page.close()
            return pages
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError(
                "is encrypted. Open it with its password, and save a copy without one."
            ) from error
        raise InputError(DAMAGED) from error


def _pieces(text: pdfium.PdfTextPage) -> Iterator[Piece]:
    piece, drawn_by, pen = None, None, None
    box, x, y = raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    for at in range(text.count_chars()):
        letter = chr(min(raw.FPDFText_GetUnicode(text, at), sys.maxunicode))
        if raw.FPDFText_HasUnicodeMapError(text, at) == 1 or letter == "\0":
            letter = "\ufffd"
        # Marks of direction and spaces of no width have no ink, but aren't hidden words.
        if letter.isspace() or (unicodedata.category(letter) == "Cf" and letter != "\xad"):
            if piece and piece.after != " ":
                is_drawn = letter.isspace() and raw.FPDFText_IsGenerated(text, at) != 1
                piece.after = " " if is_drawn else "\n"
            continue
        letter = letter.replace(_LINE_END_HYPHEN, "-")
        raw.FPDFText_GetLooseCharBox(text, at, box)
        drawing = raw.FPDFText_GetTextObject(text, at)
        address = ctypes.cast(drawing, ctypes.c_void_p).value
        if piece and not piece.after and address == drawn_by:
            piece.text += letter
            left, bottom, right, top = piece.box
            piece.box = (
                *(min(left, box.left), min(bottom, box.bottom)),
                *(max(right, box.right), max(top, box.top)),
            )
            continue
        if piece:
            yield piece
        if pen is None or address != drawn_by:
            pen, drawn_by = _pen(text, at, drawing), address
        raw.FPDFText_GetCharOrigin(text, at, x, y)
        piece = Piece(letter, pen, (box.left, box.bottom, box.right, box.top), (x.value, y.value))
    if piece:
        yield piece


def _pen(text: pdfium.PdfTextPage, at: int, drawing: Any) -> Pen:
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(text, at, matrix)
    size = raw.FPDFText_GetFontSize(text, at)
    red, green, blue, alpha = (ctypes.c_uint(each) for each in (0, 0, 0, 255))
    raw.FPDFText_GetFillColor(text, at, red, green, blue, alpha)
    mode = raw.FPDFTextObj_GetTextRenderMode(drawing)
    is_only_filled = mode == raw.FPDF_TEXTRENDERMODE_FILL
    inks = [brightness(red.value, green.value, blue.value)]
    if not is_only_filled:
        raw.FPDFText_GetStrokeColor(text, at, red, green, blue, ctypes.c_uint())
        inks.append(brightness(red.value, green.value, blue.value))
    return Pen(
        size=abs(size) * math.hypot(matrix.c, matrix.d),
        angle=round(math.degrees(math.atan2(size * matrix.b, size * matrix.a))) % 360,
        is_painted=mode not in _UNPAINTED and not (is_only_filled and alpha.value < FAINTEST_INK),
        is_white=min(inks) > 255 - FAINTEST_INK,
        is_artifact="Artifact" in _marks(drawing),
    )


def _marks(drawing: Any) -> Iterator[str]:
    for at in range(raw.FPDFPageObj_CountMarks(drawing)):
        name, length = (ctypes.c_ushort * 32)(), ctypes.c_ulong()
        mark = raw.FPDFPageObj_GetMark(drawing, at)
        raw.FPDFPageObjMark_GetName(mark, name, ctypes.sizeof(name), length)
        yield bytes(name).decode("utf-16-le", "replace").rstrip("\0")


class _Picture:
    """A page as it looks: the one test that covers fills, pictures, clipping and layers."""

    def __init__(self, page: pdfium.PdfPage) -> None:
        page.set_rotation(0)
        self._left, _, _, self._top = page.get_bbox()
        self._scale = min(1.5, _MOST_PIXELS / max(page.get_size()))
        bitmap = page.render(self._scale, grayscale=True, draw_annots=False)
        pixels, stride = bytes(bitmap.buffer), bitmap.stride
        self._rows = [pixels[at : at + bitmap.width] for at in range(0, len(pixels), stride)]

    def shows(self, piece: Piece) -> bool:
        left, bottom, right, top = piece.box
        across = self._pixels(left - self._left, right - self._left)
        rows = self._rows[self._pixels(self._top - top, self._top - bottom)]
        shades = sorted(b"".join(row[across] for row in rows))
        if not shades or shades[-1] - shades[0] < FAINTEST_INK:
            return False
        # The ink that lies behind white letters on white paper is another text's.
        return not piece.pen.is_white or shades[len(shades) // 2] < 255 - FAINTEST_INK

    def _pixels(self, start: float, end: float) -> slice:
        return slice(max(0, int(start * self._scale)), max(0, int(end * self._scale) + 1))


def _read_page(page: pdfium.PdfPage, pieces: list[Piece]) -> Page:
    pictured = _pictured_share(page)
    if not pieces:
        is_drawn = sum(1 for _ in page.get_objects([raw.FPDF_PAGEOBJ_PATH])) > 200  # as outlines
        return Page(0, [], is_scan=pictured > 0.4 or is_drawn)
    is_recognised = pictured > 0.4 and 2 * sum(each.pen.is_painted for each in pieces) < len(pieces)
    picture, shown, hidden = _Picture(page), list[Piece](), ""
    for piece in pieces:
        left, bottom, right, top = piece.box
        # A bitmap font may state any size, and scale its letters to make up for it.
        if piece.pen.size < SMALLEST_TYPE:
            piece.pen = replace(piece.pen, size=min(right - left, top - bottom))
        may_show = piece.pen.size >= SMALLEST_TYPE and (piece.pen.is_painted or is_recognised)
        if may_show and picture.shows(piece):
            shown.append(piece)
            hidden += " "
        else:
            hidden += piece.text + piece.after
            if shown:
                shown[-1].after = shown[-1].after or piece.after
    quarters = Counter(round(piece.pen.angle / 90) % 4 for piece in shown)
    angle = 90 * max(quarters, key=quarters.__getitem__, default=0)
    level, slanted = [], ""
    for piece in shown:
        if abs((piece.pen.angle - angle + 180) % 360 - 180) <= 10:
            level.append(piece)
        else:
            slanted += piece.text + piece.after
    left, bottom, _, top = turned(page.get_bbox(), angle)
    for piece in level:
        box, origin = turned(piece.box, angle), turned(piece.origin * 2, angle)
        piece.box = (box[0] - left, top - box[1], box[2] - left, top - box[3])
        piece.origin = (origin[0] - left, top - origin[1])
    lines = [line_of(each) for each in by_line(once(level))]
    # A scanner's stamp or a page number doesn't make a text of a picture.
    is_scan = pictured > 0.75 and count_words(lines) < 12
    words = len(hidden.split()), len(slanted.split())
    return Page(top - bottom, lines, is_scan, is_recognised and not is_scan, *words)


def _pictured_share(page: pdfium.PdfPage) -> float:
    area = 0.0
    for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        scale, drawing = 1.0, image
        while drawing:  # a picture is a unit square, scaled by itself and each form around it
            matrix = drawing.get_matrix()
            scale *= abs(matrix.a * matrix.d - matrix.b * matrix.c)
            drawing = drawing.container
        area += scale
    return area / max(1.0, float(math.prod(page.get_size())))
