"""What the built-in detector sees of each token: how a model and its chat-tuned twin took it."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.detection.statistics import token_statistics
from core.models.scorer import Scorer

STATISTICS = 14  # the first columns of the features. The rest are the two models' last states


@dataclass(frozen=True)
class Reading:
    """A row for every token but the first."""

    ends: list[int]  # in the text
    statistics: Floats
    states: Floats

    def features(self) -> Floats:
        """Clipped, so that a few odd tokens can't decide for a whole text."""
        log_p, rank, entropy, variance, twin_log_p, cross_entropy = self.statistics.T
        preference = (twin_log_p - log_p).clip(-3, 3)
        divergence = (cross_entropy - entropy).clip(0, 2)
        spread = np.sqrt(2 * divergence + 0.05)
        columns = [
            log_p.clip(-12, 0),
            entropy,
            np.log(rank),
            rank == 1,
            rank <= 10,
            rank > 100,
            rank > 1000,
            ((log_p + entropy) / np.sqrt(variance + 0.5)).clip(-4, 4),
            np.sqrt(variance),
            preference,
            np.tanh(5 * preference),
            # How far the twins differ depends on the subject, so it is only ever a yardstick.
            ((preference + divergence) / spread).clip(-3, 3),
            (preference / spread).clip(-3, 3),
            np.tanh(preference / (divergence + 0.05)),
        ]
        return np.hstack([np.stack(columns, 1), self.states], dtype=np.float32)


class Reader:
    def __init__(self, scorer: Scorer, twin: Scorer) -> None:
        self._scorer, self._twin = scorer, twin

    def read(self, normalised: str) -> Reading | None:
        """None for a single token."""
        tokens = self._scorer.tokenise(normalised)
        if len(tokens.ids) < 2:
            return None
        statistics = token_statistics(self._scorer, tokens.ids, self._twin)
        states = np.hstack([each.states(tokens.ids) for each in (self._scorer, self._twin)])
        return Reading(tokens.ends[1:], statistics, states)
