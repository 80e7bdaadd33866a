"""Cutting normalised text at sentence ends."""

import re
from bisect import bisect_left
from itertools import pairwise

_SENTENCE_END = re.compile(r"""[.!?]["')\]]*$""")
_ABBREVIATION = re.compile(
    r"\W*(?:(?:[A-Za-z]\.){2,}|[A-HJ-Z]\.|(?:Mrs?|Ms|Dr|Prof|St|Gen|Gov|Sen|Rep|Lt|Sgt|Fig|vs|cf)\.)"
)


def _sentence_ends(words: list[str]) -> list[int]:
    return [index + 1 for index, word in enumerate(words) if _SENTENCE_END.search(word[-6:])]


def _cut_near(ends: list[int], place: int, slack: int) -> int:
    """The sentence end nearest to `place`, or `place` itself if none is within `slack` words."""
    after = bisect_left(ends, place)
    nearby = [end for end in ends[max(after - 1, 0) : after + 1] if abs(end - place) <= slack]
    return min(nearby, key=lambda end: abs(end - place), default=place)


def split_passages(text: str, size: int) -> list[str]:
    """All of the text, in even passages of about `size` words. A size of 0 keeps it whole."""
    words = text.split()
    count = round(len(words) / size) if size else 1
    if count <= 1:
        return [text]
    ends = _sentence_ends(words)
    slack = len(words) // count * 2 // 5  # under half a passage, so that cuts never meet
    cuts = [_cut_near(ends, len(words) * part // count, slack) for part in range(1, count)]
    return [" ".join(words[a:b]) for a, b in zip([0, *cuts], [*cuts, len(words)], strict=True)]


def opening(text: str, size: int) -> str:
    """About the first `size` words. A size of 0 keeps the text whole."""
    if not size:
        return text
    words = text.split(maxsplit=2 * size)
    return " ".join(words[: _cut_near(_sentence_ends(words), size, size // 3)])


def sentences(text: str) -> list[str]:
    words = text.split()
    cuts = sorted({0, *_sentence_ends(words), len(words)})
    return [" ".join(words[start:end]) for start, end in pairwise(cuts)]


def sentence_bounds(words: list[str], longest: int) -> list[tuple[int, int]]:
    """Each sentence's first word and the one past its last. "Mr." and "U.S." end none.

    A sentence of more than `longest` words is cut into even parts.
    """
    ends = [end for end in _sentence_ends(words) if not _ABBREVIATION.fullmatch(words[end - 1])]
    cuts = [0]
    for start, end in pairwise(sorted({0, *ends, len(words)})):
        parts = -(-(end - start) // longest)
        cuts += [start + (end - start) * (part + 1) // parts for part in range(parts)]
    return list(pairwise(cuts))


def whole_sentences(text: str) -> str:
    """The text without an unfinished last sentence."""
    words = text.split()
    return " ".join(words[: max(_sentence_ends(words), default=0)])


def section_bounds(words: list[str], longest: int) -> list[tuple[int, int]]:
    """Even sections of over half of `longest` words, and no more than it, cut at sentence ends."""
    count, shortest = -(-len(words) // longest), (longest + 1) // 2
    ends, cuts = [end for _, end in sentence_bounds(words, longest)], [0]
    for left in range(count - 1, 0, -1):
        low = max(cuts[-1] + shortest, len(words) - left * longest)
        high = min(cuts[-1] + longest, len(words) - left * shortest)
        even = cuts[-1] + (len(words) - cuts[-1]) // (left + 1)
        allowed = ends[bisect_left(ends, low) : bisect_left(ends, high + 1)]
        cuts.append(min(allowed, key=lambda end: abs(end - even), default=even))
    return list(pairwise([*cuts, len(words)]))
