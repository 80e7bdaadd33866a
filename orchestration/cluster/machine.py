"""What this machine has."""

from importlib.util import find_spec
from pathlib import Path

import joblib
import psutil

from core.models.hardware import best_device, gpu_memory, has_bf16
from orchestration.cluster.placement import Cluster, Node

_CGROUP = Path("/sys/fs/cgroup")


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
