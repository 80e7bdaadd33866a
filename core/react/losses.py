"""The target's loss, equations 4 to 6 of the React paper."""

import torch
from torch import Tensor
from torch.nn import functional

from core.react.settings import LossSettings
from core.texts.records import MACHINE


def adversarial_classification(
    logits: Tensor, labels: Tensor, rewrite_logits: Tensor, settings: LossSettings
) -> Tensor:
    """The mean over texts of -log P(label | X) - alpha log P(machine | rewrite).

    A text whose rewrite was refused has no row in `rewrite_logits`, and only the first term.
    """
    clean = functional.cross_entropy(logits, labels, reduction="sum")
    rewritten = -rewrite_logits.log_softmax(-1)[:, MACHINE].sum()
    return (clean + settings.alpha * rewritten) / len(labels)


def pairwise_boundary(
    vectors: Tensor, rewrite_vectors: Tensor, labels: Tensor, settings: LossSettings
) -> Tensor:
    """PBC for each pair: a rewrite belongs near a machine source, and far from a human one."""
    cosine = functional.cosine_similarity(vectors, rewrite_vectors, dim=-1)
    too_far = 1 - settings.same_margin - cosine
    too_near = cosine - settings.different_margin
    return torch.where(labels == MACHINE, too_far, too_near).clamp(min=0)
