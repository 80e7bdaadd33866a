"""The single-pass statistics. Each is higher for machine text."""

import math

import numpy as np
import torch
from torch import Tensor

from core.arrays import Floats
from core.models.scorer import Scorer, ranks

# The columns of token statistics. The last two need a performer.
LOG_P, RANK, ENTROPY, VARIANCE, PERFORMER_LOG_P, CROSS_ENTROPY = range(6)
BY_HEART = "the model knows it by heart, as it does famous texts, so it can't tell who wrote it"
_RECITED_LOSS, _FAMILIAR_LOSS, _FORGOTTEN = 0.9, 2.35, 0.25  # in nats a token
_TINY = 1e-6  # for a model that is certain of every token


def position_statistics(logits: Tensor, tokens: Tensor, performer: Tensor | None = None) -> Tensor:
    """From logits of [positions, vocabulary], a row of statistics for each position."""
    chosen = tokens[:, None]
    log_p = _log_probabilities(logits)
    p = log_p.exp()
    entropy = -torch.linalg.vecdot(p, log_p)
    variance = torch.linalg.vecdot(p, (log_p + entropy[:, None]).square_())
    rank = ranks(logits, logits.gather(-1, chosen))
    columns = [log_p.gather(-1, chosen)[:, 0], rank.float(), entropy, variance]
    if performer is not None:
        log_q = _log_probabilities(performer)
        shared = min(p.shape[1], log_q.shape[1])  # one may have a few special tokens more
        cross_entropy = -torch.linalg.vecdot(p[:, :shared], log_q[:, :shared])
        columns += [log_q.gather(-1, chosen)[:, 0], cross_entropy]
    return torch.stack(columns, -1)


def _log_probabilities(logits: Tensor) -> Tensor:
    # 0 x infinity would be NaN, and smaller probabilities are denormal numbers, which are slow.
    return logits.log_softmax(-1).clamp_(min=-80)


@torch.inference_mode()
def token_statistics(scorer: Scorer, ids: list[int], performer: Scorer | None = None) -> Floats:
    """A row for every token but the first."""
    if performer is None:
        rows = [position_statistics(*each) for each in scorer.logits(ids)]
    else:
        size = min(scorer.window, performer.window)
        both = zip(scorer.logits(ids, size), performer.logits(ids, size), strict=True)
        rows = [position_statistics(*observed, logits) for observed, (logits, _) in both]
    return torch.cat(rows).cpu().numpy()


def text_statistics(rows: Floats) -> dict[str, float]:
    count, sums = len(rows), rows.sum(0, dtype=np.float64).tolist()
    log_rank = float(np.log(rows[:, RANK]).sum(dtype=np.float64))
    statistics = {
        "log-prob": sums[LOG_P] / count,
        "rank": -sums[RANK] / count,
        "log-rank": -log_rank / count,
        "entropy": sums[ENTROPY] / count,
        # If every token came first, as if one had come second.
        "lrr": -sums[LOG_P] / max(log_rank, math.log(2)),
        "fast-detectgpt": (sums[LOG_P] + sums[ENTROPY]) / math.sqrt(max(sums[VARIANCE], _TINY)),
    }
    if len(sums) > CROSS_ENTROPY:
        statistics["binoculars"] = sums[PERFORMER_LOG_P] / max(sums[CROSS_ENTROPY], _TINY)
    return statistics


def is_known_by_heart(rows: Floats) -> bool:
    """Hardly a token is a surprise; or few are, and tuning for chat has made the twin forget."""
    loss = -rows[:, LOG_P].mean()
    forgotten = -rows[:, PERFORMER_LOG_P].mean() - loss if rows.shape[1] > PERFORMER_LOG_P else 0
    return bool(loss < _RECITED_LOSS or (loss < _FAMILIAR_LOSS and forgotten > _FORGOTTEN))
