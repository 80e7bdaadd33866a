"""Whether what was drawn from a document is fit to be judged.

The caller gives the document its id, and puts the file's name before an error's message.
"""

from collections import Counter

import regex

from core.errors import InputError
from core.texts.records import MAX_CHARACTERS, Document

_UNREADABLE = regex.compile(r"[\ufffd\p{Co}\p{Cc}]")
_RUN_TOGETHER = regex.compile(r"\p{Latin}{25,}")
_FEWEST_LETTERS = 40  # to tell anything from how they are spaced


def why_garbled(text: str) -> str:
    """Empty if it isn't."""
    words = text.split()
    # One ligature that a font doesn't name spoils few characters, but many words.
    if sum(bool(_UNREADABLE.search(word)) for word in words) > 0.02 * len(words):
        return "garbled text: the file doesn't say which letters its font draws"
    letters = sum(map(str.isalpha, text))
    if letters < _FEWEST_LETTERS:
        return ""
    if sum(map(len, _RUN_TOGETHER.findall(text))) > 0.1 * letters:
        return "garbled text: words run together"
    if sum(len(word) == 1 and word.isalpha() for word in words) > 0.4 * len(words):
        return "garbled text: words spaced letter by letter"
    return ""


def check_length(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise InputError(f"has more than {MAX_CHARACTERS:,} characters. Split it.")


def checked_document(paragraphs: list[str], noted: Counter[str]) -> Document:
    """`noted` has the number of words that each note is about."""
    text = "\n\n".join(paragraphs)
    check_length(len(text))
    notes = tuple(f"{note}: {n} word{'s' * (n > 1)}" for note, n in noted.items() if n)
    if not text:
        found = f" ({'; '.join(notes)})" if notes else ""
        raise InputError(f"has no text to judge{found}. Check that it is the right file.")
    return Document("", text, notes, why_garbled(text))
