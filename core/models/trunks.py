"""The untrained lower layers of an encoder, run once for all of the detectors that share them."""

import hashlib
from threading import get_ident
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

MEMORY_BYTES = 3 << 29  # about 1,400 texts of 200 words, in a base-sized encoder


class Passed(NamedTuple):
    states: Tensor
    # [layers x neurons]: each feed-forward neuron's mean, over the first row's inner tokens
    activity: Tensor


class _Memory:
    """It stops filling when it is full. Texts come round in a cycle, so evicting would miss all."""

    def __init__(self) -> None:
        self.passes: dict[tuple[str, int, bytes], Passed] = {}
        self.size = 0


_memory = _Memory()


def forget_states() -> None:
    _memory.passes.clear()
    _memory.size = 0


class Trunk(nn.Module):
    def __init__(self, layers: nn.ModuleList, origin: str = "") -> None:
        """`origin` stands for the layers' weights. Without one, nothing is remembered."""
        super().__init__()
        self._origin, self.layers = origin, layers

    def forward(self, states: Tensor, *arguments: Any, **options: Any) -> Tensor:
        return self.read(states, *arguments, **options).states

    def read(self, states: Tensor, *arguments: Any, **options: Any) -> Passed:
        if not self._origin:
            return self._run(states, *arguments, **options)
        digest = hashlib.sha256(repr(states.shape).encode() + states.float().numpy().tobytes())
        key = (self._origin, len(self.layers), digest.digest())
        if key in _memory.passes:
            return _memory.passes[key]
        passed = self._run(states, *arguments, **options)
        size = passed.states.nbytes + passed.activity.nbytes
        if _memory.size + size <= MEMORY_BYTES:
            _memory.passes[key] = passed
            _memory.size += size
        return passed

    def _run(self, states: Tensor, *arguments: Any, **options: Any) -> Passed:
        means: list[Tensor] = []
        thread = get_ident()

        def note(_: nn.Module, __: Any, neurons: Tensor) -> None:
            if get_ident() == thread:  # another may be reading another text
                means.append(neurons[0, 1:-1].mean(0, dtype=torch.float32))

        for layer in self.layers:
            with layer.get_submodule("intermediate").register_forward_hook(note):
                states = layer(states, *arguments, **options)
        return Passed(states, torch.cat(means))
