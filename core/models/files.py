"""Which of a folder's files make up a model."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from core.storage import file_digest

WEIGHTS = "model*.safetensors"  # the other formats are pickles
OTHER_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]

# From a model's name, as the user gave it, to the name that it has on this machine.
Locate = Callable[[str], str]


def model_files(folder: Path) -> list[Path]:
    return sorted({path for pattern in (WEIGHTS, *OTHER_FILES) for path in folder.glob(pattern)})


def folder_digest(folder: Path) -> str:
    return hashlib.sha256("".join(map(file_digest, model_files(folder))).encode()).hexdigest()
