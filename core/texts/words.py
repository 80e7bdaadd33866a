"""Words, for comparing and describing texts."""

import re

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def content_words(text: str) -> list[str]:
    return [word for word in words_of(text) if word not in ENGLISH_STOP_WORDS and len(word) > 2]
