"""Batches that fit the device."""

from collections.abc import Callable
from typing import TypeVar

import torch

_Result = TypeVar("_Result")


class BatchLimit:
    """How much goes in a batch: set by a GPU's free memory, and halved whenever that runs out."""

    def __init__(self, device: torch.device, unit_bytes: int, on_cpu: int, most: int) -> None:
        self.size = on_cpu
        if device.type == "cuda":
            free, _ = torch.cuda.mem_get_info(device)
            self.size = max(1, min(most, free // 2 // unit_bytes))

    def run(self, work: Callable[[int], _Result]) -> _Result:
        """`work(size)`, with the largest size that has fitted so far."""
        while True:
            try:
                return work(self.size)
            except torch.OutOfMemoryError:
                if self.size == 1:
                    raise
            # Outside the handler, whose traceback keeps the failed batch's tensors alive.
            self.size //= 2
            torch.cuda.empty_cache()
