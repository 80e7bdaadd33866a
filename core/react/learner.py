"""What the surrogate and the target have in common: a classifier that takes steps."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from core.arrays import State
from core.errors import HopelessRunError
from core.models.classifier import Classifier, Encoding
from core.react.settings import LearnerSettings, Settings
from core.seeds import derive_seed


class Learner:
    def __init__(self, role: str, folder: str, settings: Settings, total_steps: int) -> None:
        own: LearnerSettings = getattr(settings, role)
        self._role = role
        self._settings = settings
        self._rate = own.learning_rate
        self._total_steps = total_steps
        # The seed and the count of steps are the whole random state: see `_encode`.
        self._seed = derive_seed(settings.seed, role)
        self.steps = 0

        torch.manual_seed(self._seed)
        training = settings.training
        self.classifier = Classifier(folder, own.max_tokens, training.precision)
        self.classifier.train_only_top(own.trained_layers)
        self._weights: dict[str, Tensor] = {
            name: weight
            for name, weight in self.classifier.network.named_parameters()
            if weight.requires_grad
        }
        self._optimiser = torch.optim.AdamW(
            self._weights.values(), self._rate, weight_decay=training.weight_decay, fused=True
        )

    def fit(self, texts: Sequence[str], labels: Sequence[int]) -> float:
        """One step of cross-entropy."""
        return self._fit(self._encode(texts), labels)

    def state(self) -> State:
        """All that training has changed. On a CPU the arrays are views, until the next step."""
        state = {"seed": np.array([self._seed]), "steps": np.array([self.steps])}
        for name, weight in self._weights.items():
            state[f"weight/{name}"] = weight.detach().cpu().numpy()
            for moment, value in self._optimiser.state.get(weight, {}).items():
                state[f"{moment}/{name}"] = value.cpu().numpy()
        return state

    @torch.no_grad()
    def restore_weights(self, state: State) -> None:
        for name, weight in self._weights.items():
            weight.copy_(torch.tensor(state[f"weight/{name}"]))

    def restore(self, state: State) -> None:
        self.restore_weights(state)
        self._seed, self.steps = state["seed"].item(), state["steps"].item()
        for name, weight in self._weights.items():
            self._optimiser.state[weight] = {
                moment: torch.tensor(state[f"{moment}/{name}"], device=weight.device)
                for moment in ("step", "exp_avg", "exp_avg_sq")
                if f"{moment}/{name}" in state
            }

    def _encode(self, texts: Sequence[str]) -> Encoding:
        torch.manual_seed(derive_seed(self._seed, self.steps))  # for dropout
        self.classifier.train()
        return self.classifier.encode(texts)

    def _fit(self, encoding: Encoding, labels: Sequence[int]) -> float:
        truth = torch.tensor(labels, device=encoding.logits.device)
        return self._descend(functional.cross_entropy(encoding.logits, truth))

    def _descend(self, loss: Tensor) -> float:
        training = self._settings.training
        torch.autograd.backward(loss)
        norm = torch.nn.utils.clip_grad_norm_(
            self._weights.values(), training.max_gradient_norm or torch.inf
        )
        if not (loss.isfinite() and norm.isfinite()):
            raise HopelessRunError(
                f"The {self._role}'s loss or gradient is not finite at step {self.steps}. "
                f"Start a new run with a lower {self._role}.learning_rate."
            )
        for group in self._optimiser.param_groups:
            group["lr"] = self._rate * self._rate_factor()
        self._optimiser.step()
        self._optimiser.zero_grad()
        self.steps += 1
        return loss.item()

    def _rate_factor(self) -> float:
        """The linear schedule rises for a tenth of the run, then falls to nothing."""
        if self._settings.training.schedule == "constant":
            return 1.0
        done = (self.steps + 0.5) / self._total_steps
        return min(done / 0.1, (1 - done) / 0.9)
