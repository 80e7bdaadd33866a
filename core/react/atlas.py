"""What every probe starts from, before it has seen a user's examples."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from core.arrays import Doubles
from core.detection.probe import Probe

ATLAS_FILE = Path(__file__).with_name("atlas.safetensors")


@dataclass(frozen=True)
class Atlas(Probe):
    """Its landmarks are typical texts, and their weights are their labels, as -1 and 1."""

    drifts: NDArray[np.float16]  # how back-translation moved each of some texts' points
    drift_labels: Doubles  # those texts', as -1 and 1

    def as_probe(self) -> Probe:
        return Probe(**{each.name: getattr(self, each.name) for each in fields(Probe)})
