"""The untrained lower layers of an encoder, run once for all of the detectors that share them."""

import hashlib
from typing import Any

from torch import Tensor, nn

MEMORY_BYTES = 3 << 29  # about 1,700 texts of 200 words, in a base-sized encoder


class _Memory:
    """It stops filling when it is full. Texts come round in a cycle, so evicting would miss all."""

    def __init__(self) -> None:
        self.states: dict[tuple[str, int, bytes], Tensor] = {}
        self.size = 0


_memory = _Memory()


def forget_states() -> None:
    _memory.states.clear()
    _memory.size = 0


class Trunk(nn.Module):
    def __init__(self, origin: str, layers: nn.ModuleList) -> None:
        """`origin` stands for the layers' weights."""
        super().__init__()
        self._origin, self.layers = origin, layers

    def forward(self, states: Tensor, *arguments: Any, **options: Any) -> Tensor:
        digest = hashlib.sha256(repr(states.shape).encode() + states.float().numpy().tobytes())
        key = (self._origin, len(self.layers), digest.digest())
        if key in _memory.states:
            return _memory.states[key]
        for layer in self.layers:
            states = layer(states, *arguments, **options)
        if _memory.size + states.nbytes <= MEMORY_BYTES:
            _memory.states[key] = states
            _memory.size += states.nbytes
        return states
