"""The memory and the disk that a training run needs."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from core.errors import InputError
from core.models.hub import Model
from core.react.settings import Settings
from orchestration.cluster.placement import GIB

_ACTIVATION_BYTES = 600_000  # for each token, in a base-sized encoder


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


def check_disk(folder: Path, models: Mapping[str, Model]) -> None:
    """Refuse only what is sure to fail: no room even for the detector."""
    needed, free = 4 * models["target"].parameters, shutil.disk_usage(folder).free
    if needed > free:
        raise InputError(
            f"The disk that holds {folder} has {free / GIB:.1f} GiB free, and the detector alone "
            f"takes {needed / GIB:.1f}. Free some space, or choose another --out."
        )
