from math import log

import pytest
import torch

from core.react import losses
from core.react.settings import LossSettings


def logits(*machine_probabilities):
    return torch.tensor([[1 - p, p] for p in machine_probabilities]).reshape(-1, 2).log()


@pytest.mark.parametrize(
    ("rewrites", "expected"),
    [
        ((0.5, 0.25), -(log(0.8) + 0.5 * log(0.5) + log(0.9) + 0.5 * log(0.25)) / 2),
        ((0.25,), -(log(0.8) + log(0.9) + 0.5 * log(0.25)) / 2),
        ((), -(log(0.8) + log(0.9)) / 2),
    ],
)
def test_every_rewrite_counts_as_machine_at_half_weight(rewrites, expected):
    loss = losses.adversarial_classification(
        logits(0.2, 0.9), torch.tensor([0, 1]), logits(*rewrites), LossSettings()
    )
    assert loss.item() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("rewrite", "if_human", "if_machine"),
    [((3, 4), 0.3, 0.3), ((4, 3), 0.5, 0.1), ((7, 0), 0.7, 0), ((0, 2), 0, 0.9), ((-1, 0), 0, 1.9)],
)
def test_pbc_on_known_angles(rewrite, if_human, if_machine):
    sources, rewrites = torch.tensor([[2.0, 0]] * 2), torch.tensor([rewrite] * 2).float()
    pairs = losses.pairwise_boundary(sources, rewrites, torch.tensor([0, 1]), LossSettings())
    assert pairs.tolist() == pytest.approx([if_human, if_machine], abs=1e-6)
