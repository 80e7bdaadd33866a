"""A text in pieces, each shown as its span's verdict has it."""

import re
from typing import NamedTuple

from markupsafe import Markup

from core.detection.results import Result
from mithridate.report.markup import STAND_IN, prose

_WORD = re.compile(r"\w")


class Piece(NamedTuple):
    kind: str  # "machine", "undecided", "aside", or empty for plain text
    html: Markup
    score: float | None = None


class Shading(NamedTuple):
    pieces: list[Piece]
    kinds: set[str]
    machine_share: float  # of the characters that were scored
    has_unseen: bool


def shade(text: str, result: Result, is_suspicious: bool) -> Shading:
    """By verdict and not by score, or the shades would accuse a text that its verdict doesn't."""
    is_judged = is_suspicious or result.verdict != "undecided"
    pieces, at = [], 0

    def pass_to(end: int) -> None:
        if gap := text[at:end]:
            is_aside = bool(result.spans and _WORD.search(gap))
            pieces.append(Piece("aside" * is_aside, prose(gap)))

    for span in result.spans:
        pass_to(span.start)
        kind = span.verdict if is_judged and span.verdict != "human" else ""
        pieces.append(Piece(kind, prose(text[span.start : span.end]), span.score))
        at = span.end
    pass_to(len(text))
    scored = sum(span.end - span.start for span in result.spans)
    machine = sum(span.end - span.start for span in result.spans if span.verdict == "machine")
    return Shading(
        pieces,
        {each.kind for each in pieces},
        machine / max(scored, 1),
        any(STAND_IN in each.html for each in pieces),
    )
