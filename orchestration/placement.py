"""Each actor's and each worker's share of the machine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from core.errors import InputError

ROLES = ("generator", "surrogate", "target", "pool")
GIB = 1 << 30
_RAY_BYTES = GIB
_WORKER_BYTES = GIB  # its libraries and batches


@dataclass(frozen=True)
class Share:
    cpus: float
    gpus: float


def place(cpus: int, gpu_bytes: Sequence[int], needs: Mapping[str, int]) -> dict[str, Share]:
    """`needs` has the bytes of each role that runs a network here.

    Actors take turns on the cores, so together they claim no more than there are: four claims
    of a whole core would wait for ever on two.
    """
    gpus = dict.fromkeys(ROLES, 0.0)
    if gpu_bytes:
        size = min(gpu_bytes)  # Ray, not we, chooses which GPU an actor gets
        learners = [role for role in needs if role != "generator"]
        if len(gpu_bytes) >= len(needs):
            neighbours = [[role] for role in needs]
        else:
            neighbours = [["generator"], learners] if len(gpu_bytes) == 2 else [list(needs)]
        for roles in neighbours:
            total = sum(needs[role] for role in roles)
            if total > size:
                raise InputError(
                    f"The {' and '.join(roles)} would take about {total / GIB:.1f} GiB of a GPU "
                    f"that has {size / GIB:.1f}. Use --preset cpu, whose models are smaller. To "
                    'train without the GPU, also set CUDA_VISIBLE_DEVICES="".'
                )
            # Rounded down, so that the shares never add up to more than the GPU.
            gpus.update({role: max(needs[role] * 1000 // total, 1) / 1000 for role in roles})
    return {role: Share(min(cpus / len(ROLES), 1), gpus[role]) for role in ROLES}


def count_workers(
    wanted: int | None, cores: int, free_bytes: int, gpu_bytes: Sequence[int], weight_bytes: int
) -> int:
    """How many workers score at once."""
    # On a processor, the weights and a packed copy of them, until loading ends.
    memory_each = _WORKER_BYTES + (weight_bytes if gpu_bytes else weight_bytes * 3 // 2)
    fitting = (free_bytes - _RAY_BYTES) // memory_each
    workers = wanted or max(min(len(gpu_bytes) or cores, fitting), 1)
    if workers > fitting:
        cure = f"--workers {fitting}" if fitting > 0 else "smaller models, as in --preset cpu"
        raise InputError(
            f"Ray and {workers} workers need about {(_RAY_BYTES + workers * memory_each) / GIB:.1f}"
            f" GiB of memory, and {free_bytes / GIB:.1f} GiB is free. Use {cure}."
        )
    if not gpu_bytes:
        return workers
    sharing = -(-workers // len(gpu_bytes))
    needed = sharing * (weight_bytes + GIB)  # and CUDA itself
    if needed > min(gpu_bytes):
        raise InputError(
            f"The workers would take about {needed / GIB:.1f} GiB of a GPU that has "
            f"{min(gpu_bytes) / GIB:.1f}. Use fewer --workers, or --preset cpu."
        )
    return workers
