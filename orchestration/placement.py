"""Each actor's share of the machine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from core.errors import InputError

ROLES = ("generator", "surrogate", "target", "pool")
GIB = 1 << 30
_GPU_PRESET_BYTES = 11 * GIB  # its three networks on one GPU


@dataclass(frozen=True)
class Share:
    cpus: float
    gpus: float


def default_preset(gpu_bytes: Sequence[int]) -> str:
    return "gpu" if gpu_bytes and min(gpu_bytes) >= _GPU_PRESET_BYTES else "cpu"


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
