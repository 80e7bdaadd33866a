"""Finding what a PDF's pages have around their text: headers, footers, numbers and footnotes."""

import re
from collections import defaultdict

from core.texts.formats.pdf_pages import RAISED, Line, Page

_MOST_ROWS = 4  # of a header or a footer
_USUAL_MARGIN = 72  # points
_LEAST_MARGIN = 44  # a header half an inch down lies within it
_EDGE = 0.2  # of a page's height; LaTeX puts a page number at 0.17
_NUMBER = re.compile(
    r"\W*((page|p\.) ?\W*)?(\d{1,4}|(?=[ivx])x{0,3}(i[xv]|v?i{0,3}))( ?(of|/) ?\d+)?( \| page)?\W*",
    re.IGNORECASE,
)
_MARK = re.compile(f"{RAISED}([^{RAISED}]{{1,4}}){RAISED}")
_NOTE_START = re.compile(rf"{RAISED}?(\d{{1,3}}|[*\u2217\u2020\u2021]|[ivx]{{1,4}}\b)")


def running_lines(pages: list[Page], size: float, step: float) -> set[Line]:
    """Headers, footers and page numbers."""
    return {line for is_top in (True, False) for line in _Edge(pages, size, step, is_top).running()}


def _wording(line: Line) -> str:
    return re.sub(r"\d+", "0", " ".join(line.text.split()))


class _Edge:
    """The top or the bottom of every page."""

    def __init__(self, pages: list[Page], size: float, step: float, is_top: bool) -> None:
        self._pages, self._size, self._step = pages, size, step
        self._depth = {
            line: line.baseline if is_top else page.height - line.baseline + 0.7 * line.size
            for page in pages
            for line in page.lines
        }
        self._followed_closely: set[Line] = set()  # as in a double-spaced paragraph
        self._blocks = [self._outer_blocks(page) for page in pages]
        self._apart = {line for blocks in self._blocks for block in blocks for line in block}
        self._places: defaultdict[str, list[Line]] = defaultdict(list)
        for line in self._depth:
            self._places[_wording(line)].append(line)
        lefts = sorted(line.left for line in self._depth)
        self._left = lefts[len(lefts) // 10] if lefts else 0
        self._margin = min(_USUAL_MARGIN, self._left)  # the side's, as a guess at this edge's
        # How near to this edge the text itself comes, on any page.
        inner = (depth for line, depth in self._depth.items() if line not in self._apart)
        self._reach = min(inner, default=_USUAL_MARGIN)

    def _outer_blocks(self, page: Page) -> list[list[Line]]:
        """From the edge inwards, the few rows that a gap parts from the rest."""
        lines = sorted(page.lines, key=self._depth.__getitem__)
        blocks, block, rows = [], [], 1
        for line, inner in zip(lines, [*lines[1:], None], strict=False):
            if rows > _MOST_ROWS or self._depth[line] > _EDGE * page.height:
                break
            block.append(line)
            gap = self._depth[inner] - self._depth[line] if inner else page.height
            rows += gap > 2
            if gap <= 1.2 * self._step:
                self._followed_closely.add(line)
            is_sure = line.is_artifact or _NUMBER.fullmatch(line.text)
            is_small = line.size < 0.9 * self._size and inner and inner.size > 1.1 * line.size
            if gap > min(1.2 * self._step, 1.9 * self._size) or (gap > 2 and (is_sure or is_small)):
                blocks.append(block)
                block = []
        return blocks

    def running(self) -> list[Line]:
        found: list[Line] = []
        for number, blocks in enumerate(self._blocks, 1):
            for block in blocks:
                if not self._is_running(block, number):
                    break
                found += block
        return found

    def _is_running(self, block: list[Line], number: int) -> bool:
        depth = self._depth[block[-1]]
        if all(line.is_artifact for line in block):
            return True
        if depth > self._reach - 0.5 * self._size:
            return False
        outermost = self._depth[block[0]]
        if all(
            _NUMBER.fullmatch(each.text) or self._is_repeated(each, outermost) for each in block
        ):
            return True
        # What is on one page only must be in the margin, and no title or line of a paragraph.
        if any(line.size > 1.15 * self._size for line in block):
            return False
        ending = rf"(^|\s)({number}|{number} ?(of|/) ?{len(self._pages)})\s*$"
        if any(re.search(ending, line.text) and len(line.text.split()) <= 10 for line in block):
            is_aside = any(line.gaps or line.left > 3 * _USUAL_MARGIN for line in block)
            if depth < _USUAL_MARGIN * (1.5 if is_aside else 0.9):
                return True
        return (
            depth < max(0.95 * self._margin, _LEAST_MARGIN)
            and all(len(line.text.split()) <= 12 for line in block)
            and not self._is_prose(block[-1])
        )

    def _is_prose(self, line: Line) -> bool:
        is_set_as_body = line.size > 0.95 * self._size and line.left < self._left + 4 * self._size
        has_ended = line.text.rstrip(" \"')\u2019\u201d").endswith((".", "!", "?"))
        return is_set_as_body and not line.gaps and (has_ended or line in self._followed_closely)

    def _is_repeated(self, line: Line, depth: float) -> bool:
        """At this place on other pages, and neither a refrain nor a heading that happens to be."""
        alike = self._places[_wording(line)]
        here = sum(abs(self._depth[each] - self._depth[line]) < 2 for each in alike)
        is_like_body = line.size > 0.95 * self._size and not re.search(r"[\d\t]", line.text)
        if line.text.rstrip()[-1] in ".,;!?":
            is_like_body &= depth > self._margin
        else:
            is_like_body &= depth > _USUAL_MARGIN and line.left < self._left + self._size
        is_plain = line.size <= 1.15 * self._size and not is_like_body
        return is_plain and here > 1 and len(alike) - here <= 1


def _lies_above(line: Line, others: list[Line]) -> bool:
    return any(
        each.baseline > line.baseline and each.left < line.right and each.right > line.left
        for each in others
    )


def take_footnotes(page: Page, size: float) -> list[Line]:
    """Remove and return the notes at the foot of a page, and remove the marks that cite them."""
    cited = {mark[1] for line in page.lines for mark in _MARK.finditer(line.text) if mark.start()}
    full_size = [line for line in page.lines if line.size > 0.95 * size]
    notes, labels, is_note = [], set(), False
    for line in page.lines:
        is_last = bool(cited) and line.size <= 0.95 * size and not _lies_above(line, full_size)
        start = _NOTE_START.match(line.text)
        if is_last and start and start[1] in cited:
            labels.add(start[1])
            is_note = True
        is_note &= is_last
        if is_note:
            notes.append(line)
    page.lines = [line for line in page.lines if line not in notes]
    for line in page.lines:
        line.text = _MARK.sub(lambda mark: mark[1] * (mark[1] not in labels), line.text)
        line.text = line.text.replace(RAISED, "")
    page.lines = [line for line in page.lines if line.text.strip()]
    return notes
