"""Density: how much of a text is keywords and entities."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from core.errors import InputError
from core.models.tagger import Tag
from core.texts.formats.source import read_text

KEYWORDS = 100
_GENERAL_LIST = Path(__file__).with_name("keywords.txt")


def density(tags: Sequence[Tag], keywords: Collection[str]) -> float:
    """Eq. 7, in which a stop word inside an entity counts twice."""
    return sum((tag.is_stop or tag.word in keywords) + tag.is_entity for tag in tags) / len(tags)


def fit_keywords(corpus: Iterable[Sequence[Tag]]) -> list[str]:
    """The commonest nouns and verbs that are neither stop words nor entities."""
    counts = Counter(
        tag.word
        for tags in corpus
        for tag in tags
        if tag.part_of_speech in ("NOUN", "VERB")
        and tag.word.isalpha()
        and not (tag.is_stop or tag.is_entity)
    )
    return sorted(counts, key=lambda word: (-counts[word], word))[:KEYWORDS]


def read_keywords(path: str) -> tuple[str, ...]:
    """A file of one word a line. With no path, the general list."""
    lines = read_text(Path(path) if path else _GENERAL_LIST).lower().splitlines()
    words = [line.strip() for line in lines if line.strip()]
    if not words:
        raise InputError(f"{path} has no keywords. It needs one word a line.")
    if odd := [word for word in words if not word.replace("'", "").isalnum()]:
        raise InputError(f"{path} must have one word a line, not {odd[0][:40]!r}.")
    return tuple(sorted(set(words)))
