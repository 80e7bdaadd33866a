"""Models that are folders on the driver's machine, brought to whichever node needs them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from filelock import FileLock

from core.storage import atomically
from orchestration.cluster.parcels import MODELS_FOLDER, Parcel
from orchestration.cluster.reservations import on_node
from orchestration.session import ray

_PIECE_BYTES = 32 << 20


@lru_cache(maxsize=1)
def _scratch(key: str) -> TemporaryDirectory[str]:
    """It is removed once another takes its place."""
    return TemporaryDirectory(prefix="mithridate-")


def _read_piece(path: Path, start: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(_PIECE_BYTES)


@dataclass(frozen=True)
class Courier:
    """Call it on any node, with a model's name, for the name to load it by there."""

    parcels: Mapping[str, Parcel]
    driver: str  # its node
    in_passing: bool = False  # a worker keeps only the last of these

    @classmethod
    def of(cls, folders: Mapping[str, Path], in_passing: bool = False) -> Self:
        parcels = {name: Parcel.of(folder) for name, folder in folders.items()}
        return cls(parcels, ray.get_runtime_context().get_node_id(), in_passing)

    def __call__(self, name: str) -> str:
        if name not in self.parcels:  # each node gets it from the hub
            return name
        parcel = self.parcels[name]
        if ray.get_runtime_context().get_node_id() == self.driver:
            return str(parcel.folder)
        models = Path(_scratch(parcel.key).name) if self.in_passing else Path.home() / MODELS_FOLDER
        models.mkdir(mode=0o700, parents=True, exist_ok=True)
        copy = models / parcel.key
        with FileLock(copy.with_suffix(".lock")):
            copy.mkdir(exist_ok=True)
            for file, size in parcel.sizes.items():
                if not (copy / file).exists():
                    self._bring(parcel.folder / file, size, copy / file)
        return str(copy)

    def _bring(self, source: Path, size: int, target: Path) -> None:
        read: Any = ray.remote(**on_node(self.driver))(_read_piece)
        with atomically(target) as draft, draft.open("wb") as file:
            for start in range(0, size, _PIECE_BYTES):
                file.write(ray.get(read.remote(source, start)))
