"""The target: the detector being trained."""

from collections.abc import Sequence

import numpy as np
import torch

from core.react import losses
from core.react.learner import Learner
from core.react.settings import Settings
from core.texts.passages import split_passages
from core.texts.records import HUMAN, MACHINE, Example
from core.texts.splits import sample_per_label

_BOUNDARY_TEXTS = 32  # of each label


class Target(Learner):
    def __init__(self, folder: str, settings: Settings, total_steps: int) -> None:
        super().__init__("target", folder, settings, total_steps)

    def label(self, texts: Sequence[str]) -> list[int]:
        """All that the attacking side is ever told."""
        if not texts:
            return []
        margins, _ = self.classifier.inspect(texts)
        return [MACHINE if margin >= 0 else HUMAN for margin in margins]

    def harden(
        self, texts: Sequence[str], labels: Sequence[int], rewrites: Sequence[str | None]
    ) -> tuple[float, float]:
        """One step on the texts and their rewrites. Returns the whole loss and its PBC term."""
        settings, count = self._settings.loss, len(texts)
        rewritten = [index for index, rewrite in enumerate(rewrites) if rewrite]
        encoding = self._encode([*texts, *filter(None, rewrites)])
        logits, vectors = encoding.logits, encoding.first_token
        truth = torch.tensor(labels, device=logits.device)

        acl = losses.adversarial_classification(logits[:count], truth, logits[count:], settings)
        pairs = losses.pairwise_boundary(
            vectors[rewritten], vectors[count:], truth[rewritten], settings
        )
        pbc = pairs.sum() / count
        return self._descend(acl + settings.pbc_weight * pbc), pbc.item()

    def place_boundary(self, examples: Sequence[Example]) -> None:
        """Put probability 0.5 `training.boundary` of the way from the human texts to the machine.

        Rewrites of human texts are trained on as machine, and they resemble the best human
        writers. That drags the boundary in among those writers, and this takes it out again.
        """
        training = self._settings.training
        if not training.boundary:
            return
        margins: dict[int, list[float]] = {HUMAN: [], MACHINE: []}
        for example in sample_per_label(examples, _BOUNDARY_TEXTS, self._seed):
            passages = split_passages(example.text, training.excerpt_words)[:2]
            margins[example.label].append(self.classifier.inspect(passages)[0].mean())
        human, machine = np.mean(margins[HUMAN]), np.mean(margins[MACHINE])
        self.classifier.shift(-float(human + training.boundary * (machine - human)))
