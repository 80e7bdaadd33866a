"""The attacks that need no model. Each changes a share of the places where it could."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from core.d3m.weak_points import infiltrate
from core.texts.passages import sentence_bounds

_CYRILLIC = dict(
    zip(
        "aceijopsxyABCEHKMOPTX",
        "\u0430\u0441\u0435\u0456\u0458\u043e\u0440\u0455\u0445\u0443"
        "\u0410\u0412\u0421\u0415\u041d\u041a\u041c\u041e\u0420\u0422\u0425",
        strict=True,
    )
)
_LONGEST_SENTENCE = 200  # words


@dataclass(frozen=True)
class Dice:
    draws: random.Random
    strength: float
    human_sentences: Sequence[str] = ()

    def some(self, count: int) -> set[int]:
        """Of `count` places, the share `strength`, and at least one."""
        wanted = min(max(round(self.strength * count), 1), count)
        return set(self.draws.sample(range(count), wanted))

    def substitute(self, pattern: str, change: Callable[[str], str], text: str) -> str:
        chosen = self.some(sum(1 for _ in re.finditer(pattern, text)))
        numbers = iter(range(len(text) + 1))
        return re.sub(pattern, lambda x: change(x[0]) if next(numbers) in chosen else x[0], text)


def space_infiltration(text: str, dice: Dice) -> str:
    return infiltrate(text, int(dice.strength), dice.draws.getrandbits(32))


def look_alikes(text: str, dice: Dice) -> str:
    return dice.substitute(f"[{''.join(_CYRILLIC)}]", _CYRILLIC.__getitem__, text)


def zero_width(text: str, dice: Dice) -> str:
    return dice.substitute(r"\w(?=\w)", lambda letter: letter + "\u200b", text)


def case(text: str, dice: Dice) -> str:
    return dice.substitute(r"\b[A-Za-z]", str.swapcase, text)


def misspellings(text: str, dice: Dice) -> str:
    def slip(word: str) -> str:
        at = dice.draws.randrange(1, len(word) - 1)
        first, second = word[at], word[at + 1]
        slips = [second, first * 2 + second, *[second + first] * (first != second)]
        return word[:at] + dice.draws.choice(slips) + word[at + 2 :]

    return dice.substitute(r"\b[A-Za-z]{4,}\b", slip, text)


def dropped_articles(text: str, dice: Dice) -> str:
    return dice.substitute(r"(?<!\S)(?:[Tt]he|[Aa]n|a) +(?=\S)", lambda _: "", text)


def _pieces(text: str) -> list[str]:
    """What comes before the first sentence, the first sentence, the space after it, and so on."""
    words = list(re.finditer(r"\S+", text))
    bounds = sentence_bounds([word[0] for word in words], _LONGEST_SENTENCE)
    cuts = [cut for first, last in bounds for cut in (words[first].start(), words[last - 1].end())]
    return [text[a:b] for a, b in zip([0, *cuts], [*cuts, len(text)], strict=True)]


def sentences_of(text: str) -> list[str]:
    return _pieces(text)[1::2]


def swapped_sentences(text: str, dice: Dice) -> str:
    pieces = _pieces(text)
    for pair in dice.some(len(pieces) // 4):
        first, second = 4 * pair + 1, 4 * pair + 3
        pieces[first], pieces[second] = pieces[second], pieces[first]
    return "".join(pieces)


def inserted_sentences(text: str, dice: Dice) -> str:
    pieces = _pieces(text)
    strangers = [each for each in dice.human_sentences if each not in text]
    for number in sorted(dice.some(len(pieces) // 2)) if strangers else ():
        pieces[2 * number + 1] += " " + dice.draws.choice(strangers)
    return "".join(pieces)


# With each one's usual strength: a share, but for infiltration a number of spaces.
CHEAP: dict[str, tuple[Callable[[str, Dice], str], float]] = {
    "space-infiltration": (space_infiltration, 10),
    "look-alikes": (look_alikes, 0.2),
    "zero-width": (zero_width, 0.2),
    "case": (case, 0.1),
    "misspellings": (misspellings, 0.1),
    "dropped-articles": (dropped_articles, 0.5),
    "swapped-sentences": (swapped_sentences, 0.5),
    "inserted-sentences": (inserted_sentences, 0.2),
}
