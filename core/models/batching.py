"""Batches that fit the device."""

from collections.abc import Callable
from typing import TypeVar

import torch

_Result = TypeVar("_Result")
_SHARE_OF_GPU = 4  # a batch may take a quarter of it


class BatchLimit:
    """How much goes in a batch. It depends on the device alone, and not on earlier texts."""

    def __init__(self, device: torch.device, unit_bytes: int, on_cpu: int, most: int) -> None:
        self._size = on_cpu
        if device.type == "cuda":
            memory = torch.cuda.get_device_properties(device).total_memory
            self._size = max(1, min(most, memory // _SHARE_OF_GPU // unit_bytes))

    def run(self, work: Callable[[int], _Result]) -> _Result:
        """`work(size)`, again with half the size for as long as memory runs out."""
        size = self._size
        while True:
            try:
                return work(size)
            except torch.OutOfMemoryError:
                if size == 1:
                    raise
            # Outside the handler, whose traceback keeps the failed batch's tensors alive.
            size //= 2
            torch.cuda.empty_cache()
