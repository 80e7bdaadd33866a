"""Linear layers that store fp16 weights and compute in fp32, on x86 processors.

Decoding waits on memory, so half the bytes is most of the speed of int8. Unlike int8 with
dynamic activations, it leaves the distribution of a model published in 16 bits as it was.
"""

import torch
from torch import Tensor, nn


class HalfWeightLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        bias = None if linear.bias is None else linear.bias.detach()
        self._packed = torch.ops.quantized.linear_prepack_fp16(linear.weight.detach(), bias)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.quantized.linear_dynamic_fp16(inputs, self._packed)
        return outputs


def halve_weights(model: nn.Module) -> None:
    """Swap every linear layer of an fp32 model in place, where the processor has the kernels."""
    if torch.backends.quantized.engine not in ("x86", "fbgemm"):
        return
    if not torch.cpu.get_capabilities().get("avx2"):
        return
    for name, child in list(model.named_children()):
        if isinstance(child, nn.Linear):
            setattr(model, name, HalfWeightLinear(child))
        else:
            halve_weights(child)
