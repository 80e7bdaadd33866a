"""Which device and number format to compute in."""

import torch

from core.settings import Precision


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bf16(device: torch.device) -> bool:
    """Whether bf16 is native. Where it is emulated it is slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def has_packed_kernels() -> bool:
    """For linear layers with fp16 or int8 weights."""
    is_x86 = torch.backends.quantized.engine in ("x86", "fbgemm")
    return is_x86 and bool(torch.cpu.get_capabilities().get("avx2"))


def uses_bf16(precision: Precision, is_native: bool | None = None) -> bool:
    """On this machine, unless `is_native` speaks for another."""
    if precision != "auto":
        return precision == "bf16"
    return has_bf16(best_device()) if is_native is None else is_native


def frozen_dtype(precision: Precision) -> torch.dtype:
    """For a network that isn't trained. Never fp16, in which T5 overflows."""
    return torch.bfloat16 if uses_bf16(precision) else torch.float32


def gpu_is_stuck() -> bool:
    """After some errors CUDA refuses all work until its process ends."""
    try:
        if torch.cuda.is_available():
            torch.cuda.synchronize()
    except RuntimeError:
        return True
    return False


def gpu_memory() -> list[int]:
    """The bytes of each visible GPU."""
    count = torch.cuda.device_count()
    return [torch.cuda.get_device_properties(index).total_memory for index in range(count)]


def use_threads(count: int) -> None:
    """Sums depend on the number of threads, so work that must repeat exactly has to fix it."""
    torch.set_num_threads(count)
