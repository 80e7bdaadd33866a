"""The first two steps of D3M: spaces before commas, and the sentences of lowest entropy."""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from core.detection.statistics import ENTROPY, token_statistics
from core.models.scorer import Scorer


def infiltrate(text: str, spaces: int, seed: int) -> str:
    """The text with `spaces` more spaces, each before a comma drawn at random."""
    first, *rest = text.split(",")
    drawn = Counter(random.Random(seed).choices(range(len(rest)), k=spaces) if rest else [])
    return first + "".join(" " * drawn[comma] + "," + after for comma, after in enumerate(rest))


def sentence_entropies(scorer: Scorer, sentences: Sequence[str]) -> list[float | None]:
    """Each one's mean, read in the whole text. None if it is only the first token."""
    tokens = scorer.tokenise(" ".join(sentences))
    if len(tokens.ids) < 2:
        return [None] * len(sentences)
    entropies = token_statistics(scorer, tokens.ids)[:, ENTROPY]
    ends = [end - 1 for end in accumulate(len(sentence) + 1 for sentence in sentences)]
    owners = np.searchsorted(ends, tokens.ends[1:], side="left")
    totals = np.bincount(owners, entropies, len(sentences))
    counts = np.bincount(owners, minlength=len(sentences))
    return [float(total / n) if n else None for total, n in zip(totals, counts, strict=True)]


def weakest(entropies: Sequence[float | None], count: int) -> list[int]:
    """The places of the `count` lowest, in the text's order."""
    order = np.argsort([np.inf if each is None else each for each in entropies], kind="stable")
    return sorted(order[:count].tolist())
