"""A Gaussian process over the activity of a classifier's untrained neurons.

It is fitted in core/react/probing.py, and docs/method.md has the reasons.
"""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save

from core.arrays import Doubles, Floats
from core.storage import FORMAT_VERSION, check_format

_SCALARS = ("encoder", "depth", "gain")
_BANDWIDTH = 3.0  # two texts of one kind are about 2 apart, squared
_SHARED = 0.1  # the variance of an offset that all texts have in common


@dataclass(frozen=True)
class Probe:
    """A text's point is its scaled neurons, and then their estimates of the token statistics."""

    encoder: str  # a digest of the layers that it was made for
    depth: int  # how many those are
    gain: float  # from the scale of the labels, -1 and 1, to log-odds
    neurons: NDArray[np.int32]
    centre: Floats
    scale: Floats
    statistics: Floats  # [neurons, statistics]
    slope: Floats  # with `bias`, the score of a point that is far from every landmark
    bias: Floats
    landmarks: NDArray[np.float16]  # [landmarks, width of a point]
    weights: Doubles  # of the landmarks

    @classmethod
    def read(cls, path: Path) -> Self:
        with safe_open(path, "numpy") as file:
            about = json.loads((file.metadata() or {})["mithridate"])
            check_format(about["format_version"], path)
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        return cls(**{name: about[name] for name in _SCALARS}, **arrays)

    def write(self, path: Path) -> None:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        about = {"format_version": FORMAT_VERSION} | {name: values.pop(name) for name in _SCALARS}
        arrays = {name: np.ascontiguousarray(value) for name, value in values.items()}
        path.write_bytes(save(arrays, {"mithridate": json.dumps(about)}))

    def locate(self, activity: Floats) -> Floats:
        """The point of a text, or of each row's."""
        scaled = (activity[..., self.neurons] - self.centre) * self.scale
        # Not `@`, after which BLAS's threads would spin, and take the cores from torch's next pass.
        estimates = np.einsum("...i,ij->...j", scaled, self.statistics)
        return np.concatenate([scaled, estimates], axis=-1)

    def trend(self, points: Floats) -> Floats:
        return points @ self.slope + self.bias

    def score(self, activity: Floats) -> float:
        """The log-odds of machine."""
        point = self.locate(activity)
        gaps = self.landmarks - point
        near = similarity(np.einsum("ij,ij->i", gaps, gaps))
        return self.gain * float(self.trend(point)[0] + np.sum(near * self.weights))


def similarity(squared_distances: Doubles) -> Doubles:
    return np.exp(-squared_distances / _BANDWIDTH) + _SHARED
