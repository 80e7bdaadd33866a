"""Joining a paragraph's lines: with a space or without, and with a hyphen or without."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import pairwise

from spellchecker import SpellChecker

_WORD = re.compile(r"[^\W\d_]+")
_HEAD = re.compile(r"([^\W\d_]{1,40})-$")
_ADDRESS = re.compile(r"(https?:|www\.)\S*$")
_DASHES = ("-", "\u2013", "\u2014")
_PREFIXES = ("anti", "co", "multi", "non", "pre", "semi", "socio")
_ENDINGS = ("al", "ed", "er", "es", "ing", "ness")  # which the dictionary may list as words
_TYPESET = str.maketrans(
    {"\u2010": "-", "\u2011": "-", "\ufb00": "ff", "\ufb01": "fi", "\ufb02": "fl"}
    | {"\ufb03": "ffi", "\ufb04": "ffl", "\ufb05": "st", "\ufb06": "st"}
)
# TeX's oldest fonts draw an accent by itself, and then the letter under it.
_ACCENTS = dict(zip("`\xb4\u02c6\u02dc\xa8", "\u0300\u0301\u0302\u0303\u0308", strict=True))
_ACCENTED = re.compile(r"(?<=\w)`[ae]|\xb4[aeo]|\u02c6[aeiou]|\u02dc[ano]|\xa8[aeiou]")


@cache
def _english() -> SpellChecker:
    return SpellChecker(language="en")


def _may_be_compound(head: str, tail: str) -> bool:
    return (head in _english() or head in _PREFIXES) and tail in _english() and tail not in _ENDINGS


def _halves(line: str, following: str) -> tuple[str, str] | None:
    """The letters on each side of a hyphen that ends a line."""
    head, tail = _HEAD.search(line[-41:]), _WORD.match(following)
    return (head[1], tail[0]) if head and tail else None


class Unwrapper:
    """Judges each break by how the rest of the document is spelt, and then by a dictionary."""

    def __init__(self, paragraphs: list[list[str]]) -> None:
        self._paragraphs = [[line.translate(_TYPESET) for line in each] for each in paragraphs]
        text = "\n".join(line for lines in self._paragraphs for line in lines).lower()
        self._words = set(_WORD.findall(text))
        self._compounds = set(re.findall(r"\b(?=([^\W\d_]+)-([^\W\d_]+))", text))

    def paragraphs(self) -> Iterator[str]:
        for lines in self._paragraphs:
            text = "".join([*(self._ending(*pair) for pair in pairwise(lines)), lines[-1]])
            text = _ACCENTED.sub(lambda pair: pair[0][1] + _ACCENTS[pair[0][0]], text)
            yield text.replace("\xad", "").strip()

    def _ending(self, line: str, following: str) -> str:
        """The line, as it is to stand before the next."""
        if line.endswith((" ", "\xad")):
            return line
        if halves := _halves(line, following):
            if self._is_one_word(*halves):
                return line[:-1]
            is_suspended = re.match(r"(and|or) \w+-\w", following)  # "short- and long-term"
            return f"{line} " if is_suspended else line
        if line.endswith(_DASHES):
            return f"{line} " if line[-2:-1].isspace() else line
        word = following.split(maxsplit=1)[0]
        is_unspaced = (
            re.match(r"\u2014\S", following)
            or (line.endswith("/") and not _ADDRESS.search(line[-500:]) and line[-2:-1].isalnum())
            or (_ADDRESS.search(line[-500:]) and re.search(r"[/=_%]|\w[-.]\w", word))
        )
        return line if is_unspaced else f"{line} "

    def _is_one_word(self, head: str, tail: str) -> bool:
        is_new_name = tail[0].isupper() and not head.isupper()
        head, tail = head.lower(), tail.lower()
        if is_new_name or (head, tail) in self._compounds or not self._is_hyphenated:
            return False
        if head + tail in self._words or head + tail in _english():
            return True
        return not _may_be_compound(head, tail)

    @cached_property
    def _is_hyphenated(self) -> bool:
        """Word processors break no word unless asked to, and then every hyphen is the author's."""
        pairs = (pair for lines in self._paragraphs for pair in pairwise(lines))
        for head, tail in filter(None, (_halves(*pair) for pair in pairs)):
            head, tail = head.lower(), tail.lower()
            if (head, tail) in self._compounds:
                continue
            is_compound = _may_be_compound(head, tail)
            if head + tail in self._words or (head + tail in _english() and not is_compound):
                return True
        return False
