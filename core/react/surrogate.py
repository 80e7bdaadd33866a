"""The surrogate: the attacker's imitation of the target."""

from collections.abc import Sequence

import numpy as np

from core.arrays import Floats
from core.react.learner import Learner
from core.react.settings import Settings


class Surrogate(Learner):
    def __init__(self, folder: str, settings: Settings, total_steps: int) -> None:
        super().__init__("surrogate", folder, settings, total_steps)

    def imitate(
        self, rewrites: Sequence[str], labels: Sequence[int]
    ) -> tuple[float | None, Floats]:
        """One step towards the target's labels. Returns the loss and the rewrites' features."""
        if not rewrites:
            self.steps += 1
            return None, np.empty((0, len(self.classifier.direction())), np.float32)
        encoding = self._encode(rewrites)
        return self._fit(encoding, labels), encoding.features.detach().cpu().numpy()
