"""Which words are masked, what T5 is shown, and the text with its fills in place."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from core.detection.settings import PerturbationSettings

_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Edit:
    """Characters `start` to `end` of a passage, replaced by `fill`."""

    start: int
    end: int
    fill: str


@dataclass(frozen=True)
class Pass:
    """One question to T5."""

    gapped: tuple[str | None, ...]
    places: tuple[tuple[int, int], ...]  # each gap's characters in the passage

    def halves(self) -> list["Pass"]:
        """Two questions with half of the gaps each, or this one if it has a single gap."""
        half = len(self.places) // 2
        if not half:
            return [self]
        gaps = [at for at, word in enumerate(self.gapped) if word is None]
        cut = (gaps[half - 1] + 1 + gaps[half]) // 2
        return [
            Pass(self.gapped[:cut], self.places[:half]),
            Pass(self.gapped[cut:], self.places[half:]),
        ]


def span_count(words: int, settings: PerturbationSettings) -> int:
    size = settings.span_words
    wanted = int(settings.rate * words / size + 1e-9)
    return max(min(wanted, (words - size + 1) // (size + 1)), 1)


def mask_number(perturbation: int, settings: PerturbationSettings) -> int:
    """Neighbours share a mask, so that T5 encodes it once for all of them."""
    masks = min(settings.masks or settings.count, settings.count)
    return perturbation * masks // settings.count


def random_mask(words: int, settings: PerturbationSettings, seed: int) -> list[int]:
    """The first word of each span. Every way to place them a word apart is equally likely."""
    count, size = span_count(words, settings), settings.span_words
    slots = sorted(random.Random(seed).sample(range(words - count * size + 1), count))
    return [slot + before * size for before, slot in enumerate(slots)]


def even_mask(words: int, settings: PerturbationSettings, seed: int, number: int) -> list[int]:
    """Evenly spaced spans. Each mask falls between the earlier ones, so a few cover every word."""
    count = span_count(words, settings)
    places = words - settings.span_words + 1
    shift = int((random.Random(seed).random() + number * _GOLDEN_RATIO) % 1 * places)
    return [(span * places + shift) // count for span in range(count)]


class Passage:
    def __init__(self, text: str) -> None:
        self.text = text
        self._places = [word.span() for word in re.finditer(r"\S+", text)]
        self.words = [text[start:end] for start, end in self._places]

    def passes(self, mask: Sequence[int], settings: PerturbationSettings) -> list[Pass]:
        """The mask's spans in even groups, each with the words up to halfway to the next."""
        size = settings.span_words
        count = -(-len(mask) // settings.spans_per_pass)
        cuts = [len(mask) * part // count for part in range(count + 1)]
        middles = [(mask[cut - 1] + size + mask[cut]) // 2 for cut in cuts[1:-1]]
        bounds = pairwise([0, *middles, len(self.words)])
        passes = []
        for (first, last), (begin, end) in zip(pairwise(cuts), bounds, strict=True):
            spans = mask[first:last]
            gapped: list[str | None] = list(self.words[begin:end])
            for start in reversed(spans):
                gapped[start - begin : start - begin + size] = [None]
            places = [(self._places[at][0], self._places[at + size - 1][1]) for at in spans]
            passes.append(Pass(tuple(gapped), tuple(places)))
        return passes


def apply_edits(text: str, edits: Sequence[Edit]) -> tuple[str, list[tuple[int, int]]]:
    """The edited text, and where each fill is in it. Nothing else has been through T5."""
    pieces, places, read, written = [], [], 0, 0
    for edit in edits:
        pieces += [text[read : edit.start], edit.fill]
        written += edit.start - read + len(edit.fill)
        places.append((written - len(edit.fill), written))
        read = edit.end
    return "".join([*pieces, text[read:]]), places
