"""What this machine has, and what a training run's networks need."""

import shutil
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

import joblib
import psutil

from core.errors import InputError
from core.models.hardware import best_device, gpu_memory, has_bf16
from core.models.hub import Model
from core.react.settings import Settings
from orchestration.placement import GIB, Cluster, Node

_ACTIVATION_BYTES = 600_000  # for each token, in a base-sized encoder
_CGROUP = Path("/sys/fs/cgroup")


def estimate_needs(models: Mapping[str, Model], settings: Settings, on_gpu: bool) -> dict[str, int]:
    """The bytes that each network takes at its peak, roughly."""
    needs = {}
    for role, model in models.items():
        if role == "generator":
            needs[role] = model.parameters * (3 if on_gpu else 5) + GIB // 2
        else:
            tokens = getattr(settings, role).max_tokens * settings.training.batch_size
            tokens *= 2 if role == "target" else 1  # texts and their rewrites
            # Weights, gradients and AdamW's two moments, in fp32.
            needs[role] = 16 * model.parameters + tokens * _ACTIVATION_BYTES
    return needs


def this_machine() -> Cluster:
    gpus = gpu_memory()
    cores = int(joblib.cpu_count(only_physical_cores=True))
    return Cluster(
        (Node(cores, free_memory(), len(gpus), min(gpus, default=0)),),
        private=True,
        has_vllm=find_spec("vllm") is not None,
        has_bf16=has_bf16(best_device()),
    )


def free_memory() -> int:
    """Bytes free, within a container's limit if there is one."""
    free: int = psutil.virtual_memory().available
    for path in (_CGROUP / "memory.max", _CGROUP / "memory/memory.limit_in_bytes"):
        if path.exists() and (limit := path.read_text().strip()).isdecimal():
            free = min(free, int(limit))
    return free


def check_disk(folder: Path, models: Mapping[str, Model]) -> None:
    """Refuse only what is sure to fail: no room even for the detector."""
    needed, free = 4 * models["target"].parameters, shutil.disk_usage(folder).free
    if needed > free:
        raise InputError(
            f"The disk that holds {folder} has {free / GIB:.1f} GiB free, and the detector alone "
            f"takes {needed / GIB:.1f}. Free some space, or choose another --out."
        )
