"""Linear layers that store fp16 weights and compute in fp32, on x86 processors.

Decoding waits on memory, so half the bytes is most of the speed of int8. Unlike int8 with
dynamic activations, it leaves the distribution of a model published in 16 bits as it was.
"""

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from core.models.hardware import has_packed_kernels


class HalfWeightLinear(nn.Module):
    weight = None  # T5 looks at it, and takes anything but a tensor to mean "leave my input alone"

    def __init__(self, layer: nn.Linear | Conv1D) -> None:
        super().__init__()
        weight = layer.weight.detach()
        if isinstance(layer, Conv1D):  # GPT-2's linear layer, transposed
            weight = weight.T.contiguous()
        bias = None if layer.bias is None else layer.bias.detach()
        self._packed = torch.ops.quantized.linear_prepack_fp16(weight, bias)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.quantized.linear_dynamic_fp16(inputs, self._packed)
        return outputs


def halve_weights(model: nn.Module) -> None:
    """Swap every fp32 linear layer on the processor in place, where it has the kernels."""
    if not has_packed_kernels():
        return
    for name, child in list(model.named_children()):
        if not isinstance(child, nn.Linear | Conv1D):
            halve_weights(child)
        elif child.weight.is_cpu and child.weight.dtype == torch.float32:
            setattr(model, name, HalfWeightLinear(child))
