"""A PDF's pages as they pass from its extraction to its layout. Measures are in points."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

DAMAGED = "is damaged, and can't be read as a PDF. Save or copy it again."
RAISED = "\ufdd0"  # on both sides of a superscript; Unicode keeps it for such private use


@dataclass(eq=False)
class Line:
    text: str  # with a tab for each wide gap, and a space at its end if the file draws one
    left: float
    right: float
    baseline: float  # from the top of the page
    size: float
    first_word: float  # its width
    gaps: list[tuple[float, float]]  # where each tab begins and ends
    is_artifact: bool  # the file says that it isn't part of the content


@dataclass
class Page:
    height: float
    lines: list[Line]
    is_scan: bool = False  # a picture, with no text to speak of
    is_recognised: bool = False  # a picture, with the text that OCR found in it
    hidden_words: int = 0
    slanted_words: int = 0


def count_words(lines: list[Line]) -> int:
    return sum(len(line.text.split()) for line in lines)


def overprinted(page: Page) -> list[Line]:
    """Those that lie on another, as where old text was painted over and new written on top."""
    return [
        line
        for line, below in pairwise(sorted(page.lines, key=lambda line: line.baseline))
        if below.baseline - line.baseline < 0.65 * line.size
        and min(line.right, below.right) - max(line.left, below.left) > 10 * line.size
    ]


def body_type(pages: list[Page]) -> tuple[float, float]:
    """The size of most of the text, and the distance between the lines of its paragraphs."""
    sizes: Counter[float] = Counter()
    steps: Counter[int] = Counter()
    for page in pages:
        for line in page.lines:
            sizes[round(line.size, 1)] += len(line.text)
        for line, below in pairwise(page.lines):
            if 0 < (step := round(below.baseline - line.baseline)) < 3 * line.size:
                # A long line that stops in mid-sentence is the surest sign of a wrap.
                steps[step] += len(line.text) * (4 if line.text.rstrip()[-1].islower() else 1)
    size = max(sizes, key=sizes.__getitem__, default=12.0)
    return size, max(steps, key=steps.__getitem__, default=1.2 * size)
