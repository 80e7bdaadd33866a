"""Whether a run fits in this machine's memory and on its disk."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import joblib
import psutil

from core.errors import InputError
from core.models.hub import Model
from core.react.settings import Settings
from orchestration.placement import GIB

_PROCESS_BYTES = 2 * GIB  # Ray, and the libraries in five processes
_CUDA_BYTES = GIB  # for each process that touches a GPU
_ACTIVATION_BYTES = 600_000  # for each token, in a base-sized encoder
_CGROUP = Path("/sys/fs/cgroup")


def estimate_needs(models: Mapping[str, Model], settings: Settings, on_gpu: bool) -> dict[str, int]:
    """The bytes that each network takes at its peak, roughly."""
    needs = {}
    for role, model in models.items():
        if role == "generator":
            need = model.parameters * (3 if on_gpu else 5) + GIB // 2
        else:
            tokens = getattr(settings, role).max_tokens * settings.training.batch_size
            tokens *= 2 if role == "target" else 1  # texts and their rewrites
            # Weights, gradients and AdamW's two moments, in fp32.
            need = 16 * model.parameters + tokens * _ACTIVATION_BYTES
        needs[role] = need + _CUDA_BYTES * on_gpu
    return needs


def cores() -> int:
    return int(joblib.cpu_count(only_physical_cores=True))


def free_memory() -> int:
    """Bytes free, within a container's limit if there is one."""
    free: int = psutil.virtual_memory().available
    for path in (_CGROUP / "memory.max", _CGROUP / "memory/memory.limit_in_bytes"):
        if path.exists() and (limit := path.read_text().strip()).isdecimal():
            free = min(free, int(limit))
    return free


def check_memory(needs: Mapping[str, int], on_gpu: bool) -> None:
    needed, free = _PROCESS_BYTES + (0 if on_gpu else sum(needs.values())), free_memory()
    if needed > free:
        raise InputError(
            f"This run needs about {needed / GIB:.1f} GiB of memory, and {free / GIB:.1f} GiB is "
            "free. Close other programs, use --preset cpu, or in a --config file choose smaller "
            "models or a generator on a server (generator.url)."
        )


def check_disk(folder: Path, models: Mapping[str, Model]) -> None:
    """Refuse only what is sure to fail: no room even for the detector."""
    needed, free = 4 * models["target"].parameters, shutil.disk_usage(folder).free
    if needed > free:
        raise InputError(
            f"The disk that holds {folder} has {free / GIB:.1f} GiB free, and the detector alone "
            f"takes {needed / GIB:.1f}. Free some space, or choose another --out."
        )
