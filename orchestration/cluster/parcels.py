"""A model's folder, as other machines keep it: under a digest of its files."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from core.models.files import folder_digest, model_files

MODELS_FOLDER = ".mithridate/models"  # in a node's home folder


@dataclass(frozen=True)
class Parcel:
    folder: Path
    key: str
    sizes: Mapping[str, int]  # by the file's name

    @classmethod
    def of(cls, folder: Path) -> Self:
        sizes = {path.name: path.stat().st_size for path in model_files(folder)}
        return cls(folder, folder_digest(folder), sizes)


def local_folders(names: Iterable[str]) -> dict[str, Path]:
    """Those of the models that aren't on the hub."""
    return {name: Path(name).resolve() for name in names if Path(name).is_dir()}
