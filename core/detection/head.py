"""The built-in detector's head: from tokens' features to a score, and to the sentences behind it.

Machine text isn't of one kind. A chat model's is likelier than people's, and text sampled at a
high temperature is less likely. So there is a linear expert for each kind, and any may speak up.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import BaseModel, ConfigDict
from scipy.special import logsumexp

from core.arrays import Doubles, Floats


class Expert(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    weights: list[float]
    bias: float
    prior: float  # the log of its share of the say


@dataclass(frozen=True)
class Finding:
    score: float  # log-odds
    sentence_scores: list[float]
    stands_out: list[bool]


class Head(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    experts: dict[str, Expert]
    half_trust_tokens: float  # a mean over this many tokens counts for half
    part_penalty: float  # on the log-odds of a stretch, against those of the whole
    shortest_part_tokens: int
    sentence_offset: float  # added to a token's evidence, once a text is under suspicion
    switch_penalty: float  # for a change of author between sentences, in tokens' evidence

    @cached_property
    def _matrix(self) -> Floats:
        return np.array([each.weights for each in self.experts.values()], dtype=np.float32).T

    def evidence(self, features: Floats) -> Doubles:
        """[tokens, experts]. Its mean over some tokens is an expert's log-odds for them."""
        biases = np.array([each.bias for each in self.experts.values()])
        return np.asarray(features @ self._matrix + biases, dtype=np.float64)

    def weigh(self, evidence: Doubles, cuts: list[int]) -> Finding:
        """`cuts` has the number of tokens before each sentence, and then of all."""
        priors = np.array([each.prior for each in self.experts.values()])
        totals = np.vstack([np.zeros(len(priors)), evidence.cumsum(0)])[cuts]
        firsts, lasts = np.triu_indices(len(cuts), 1)
        tokens = np.take(cuts, lasts) - np.take(cuts, firsts)
        # [stretches, experts], for every run of sentences
        odds = (totals[lasts] - totals[firsts]) / (tokens + self.half_trust_tokens)[
            :, None
        ] + priors
        stretches = logsumexp(odds, axis=1)
        whole = len(cuts) - 2
        is_part = (tokens >= self.shortest_part_tokens) & (tokens < cuts[-1])
        parts = np.where(is_part, stretches - self.part_penalty, -np.inf)
        best = int(parts.argmax()) if parts.max() > stretches[whole] else whole

        sums = np.diff(totals[:, odds[best].argmax()])
        stands_out = _segment(sums + self.sentence_offset * np.diff(cuts), self.switch_penalty)
        if not any(stands_out):
            stands_out = [firsts[best] <= at < lasts[best] for at in range(len(sums))]
        return Finding(
            float(max(parts[best], stretches[whole])),
            stretches[lasts - firsts == 1].tolist(),
            list(map(bool, stands_out)),
        )


def _segment(evidence: Doubles, penalty: float) -> list[bool]:
    """The marking that gathers the most evidence, less a penalty for each change (Viterbi)."""
    leads = []  # of the best marking that ends marked, over the best that doesn't
    lead = 0.0
    for each in evidence:
        lead = min(max(lead, -penalty), penalty) + each
        leads.append(lead)
    marks = [leads[-1] > 0]
    for lead in leads[-2::-1]:
        marks.append(lead > (-penalty if marks[-1] else penalty))
    return marks[::-1]
