"""An encoder's linear layers in int8, on x86 processors.

A few of a transformer's input channels are far larger than the rest, and one scale for all would
round the others to nothing. So half of each channel's size is moved into its weights, as in
SmoothQuant (Xiao and others, 2023).
"""

import warnings
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

_WEIGHT_STEPS = 63  # with 127, AVX2's 16-bit sums overflow


class Int8Linear(nn.Module):
    """Its input is scaled as a whole, so a text must come alone, or its neighbours would count."""

    def __init__(self, layer: nn.Linear, sizes: Tensor) -> None:
        super().__init__()
        weight, sizes = layer.weight.detach(), sizes.clamp(min=float(sizes.median()) + 1e-6)
        moved = (sizes / weight.abs().amax(0).clamp(min=1e-6)).sqrt()
        weight, self._shrink = weight * moved, 1 / moved
        steps = weight.abs().amax(1).clamp(min=1e-12).double() / _WEIGHT_STEPS
        with warnings.catch_warnings(action="ignore"):  # that a later torch will drop these
            zeros = torch.zeros(len(weight), dtype=torch.long)
            rounded = torch.quantize_per_channel(weight, steps, zeros, 0, torch.qint8)
        bias = None if layer.bias is None else layer.bias.detach()
        self._packed = torch.ops.quantized.linear_prepack(rounded, bias)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.quantized.linear_dynamic(inputs * self._shrink, self._packed)
        return outputs


def quantise(encoder: nn.Module, run_sample: Callable[[], object]) -> None:
    """In place. `run_sample` passes one text through it, which shows the channels' sizes."""
    sizes: dict[str, Tensor] = {}

    def note(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        sizes[name] = inputs[0].abs().flatten(0, -2).amax(0)

    layers = {name: each for name, each in encoder.named_modules() if isinstance(each, nn.Linear)}
    for name, layer in layers.items():
        layer.register_forward_pre_hook(partial(note, name))
    run_sample()
    for name, found in list(sizes.items()):
        encoder.set_submodule(name, Int8Linear(layers[name], found))
