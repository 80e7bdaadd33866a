"""An attack and a detector of your own. From the folder above this one:

mithridate evaluate --test test.csv --train train.csv --out runs/mine \
    --method examples.plugins:EvenSentences --attack examples.plugins:drop_last_sentence
"""

import re
from statistics import mean, pstdev


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])\s+", text.strip())


def drop_last_sentence(texts: list[str]) -> list[str | None]:
    """An attack gives a text for each, or None where it can't."""
    return [" ".join(_sentences(text)[:-1]) or None for text in texts]


class EvenSentences:
    """A detector gives a score for each, higher for machine. A class is made once."""

    fingerprint = "1"  # with one, answers are kept: change it when anything but this file changes

    def detect(self, texts: list[str]) -> list[float]:
        lengths = ([len(each.split()) for each in _sentences(text)] for text in texts)
        return [-pstdev(own) / max(mean(own), 1) for own in lengths]
