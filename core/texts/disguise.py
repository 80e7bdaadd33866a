"""Undoing what changes a text's characters but not its look. Every character keeps its place."""

from dataclasses import dataclass
from functools import cache

import regex

_NOTHING = "\u200b"  # which normalising drops
_HIDDEN = regex.compile(r"[\p{Cf}\p{Default_Ignorable_Code_Point}\p{Cc}--\s]", regex.V1)
# These belong: a byte-order mark, and what joins or colours emoji.
_INNOCENT = regex.compile(
    r"^\ufeff|(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}\ufe0f])[\u200d\ufe0e\ufe0f]"
)
# A hard wrap may come after a hyphen or a dash, so no space there counts.
_AFTER_HYPHEN = r"\w\u200b*+(?:-\u200b*+-?|[\u2013\u2014])\K[\s\u200b]++(?=\w)"
_BEFORE_PUNCTUATION = (
    r"(?<=[^\s\u200b])[\s\u200b]++(?=[,.;:!?]++[\p{Quotation_Mark})\u200b]*+(?:\s|$))"
)
_NEEDLESS_SPACE = [regex.compile(each) for each in (_AFTER_HYPHEN, _BEFORE_PUNCTUATION)]
_PARAGRAPH_BREAK = regex.compile(r"\n[^\n]*\n|\r[^\r]*\r")
# Normalising would do the same, but only after quotations and references have been looked for.
_PLAIN_FORMS = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_PLAIN_FORMS |= dict.fromkeys((0xA0, 0x2800, 0x3000), ord(" "))
_PLAIN_FORMS |= dict.fromkeys((0x85, 0x2028, 0x2029), ord("\n"))
_MIXED_WORDS = 3  # with Greek letters, from which on a lone one is no longer taken for a symbol
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}\u200b]*")
_FOREIGN = regex.compile(r"[\p{L}--\p{Latin}--\p{Common}]|[\u0251\u0261]", regex.V1)
_LATIN = regex.compile(r"\p{Latin}")
_GREEK = regex.compile(r"\p{Greek}")
_GREEK_SYMBOL = regex.compile(r"[\p{Greek}&&\p{Ll}--\u03bf]", regex.V1)  # omicron is never one
_INNER_GREEK = regex.compile(r"[A-Za-z]\u200b?\p{Greek}{1,3}\u200b?[a-z]")


@dataclass(frozen=True)
class Undisguised:
    text: str
    hidden: int
    look_alikes: int


@cache
def _ascii_twin(letter: str) -> str | None:
    """By Unicode's table of confusables."""
    from confusable_homoglyphs.confusables import confusables_data

    if letter == "\u04cf":  # the small palochka, which the table takes for an i
        return "l"
    twins = [each["c"].strip("\u200e") for each in confusables_data.get(letter, [])]
    for twin in twins:
        if len(twin) == 1 and twin.isascii() and twin.isalpha():
            return "I" if twin == "l" and letter.isupper() else twin  # the table makes them one
    return None


def undisguise(text: str) -> Undisguised:
    hidden = len(_HIDDEN.findall(text)) - len(_INNOCENT.findall(text))
    text = _HIDDEN.sub(_NOTHING, text).translate(_PLAIN_FORMS)
    for pattern in _NEEDLESS_SPACE:
        text = pattern.sub(_closed_up, text)
    if not _FOREIGN.search(text):
        return Undisguised(text, hidden, 0)
    twins = _look_alikes(text)
    text = _FOREIGN.sub(lambda found: twins.get(found.start(), found[0]), text)
    return Undisguised(text, hidden, len(twins))


def _closed_up(space: regex.Match[str]) -> str:
    return space[0] if _PARAGRAPH_BREAK.search(space[0][:100]) else _NOTHING * len(space[0])


def _look_alikes(text: str) -> dict[int, str]:
    """By place. A real foreign word has a letter with no twin, or stands beside one that has."""
    twins: dict[int, str] = {}
    run: dict[int, str] = {}  # of words with no Latin letter, one after another
    symbols: dict[int, str] = {}  # Greek letters, where science would write them
    is_real, greek_words = False, 0
    for word in _WORD.finditer(text):
        places = [word.start() + each.start() for each in _FOREIGN.finditer(word[0])]
        found = {place: twin for place in places if (twin := _ascii_twin(text[place]))}
        has_greek = bool(_GREEK.search(word[0]))
        if _LATIN.search(word[0]):
            twins |= {} if is_real else run
            run, is_real = {}, False
            if len(found) < len(places):
                continue
            if _GREEK_SYMBOL.search(word[0]) and not _INNER_GREEK.search(word[0]):
                symbols |= found
            else:
                twins |= found
                greek_words += has_greek
        elif len(found) < len(places) or regex.search(r"\p{M}", word[0]):
            is_real = True
        elif has_greek:
            symbols |= found
        else:
            run |= found
    twins |= {} if is_real else run
    return twins | symbols if greek_words >= _MIXED_WORDS else twins
