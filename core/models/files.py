"""Which of a folder's files make up a model."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from core.storage import file_digest

WEIGHTS = "model*.safetensors"
# All that some older public models have. torch's weights_only reader runs no code from them.
OLD_WEIGHTS = "pytorch_model*.bin"
PROBE_FILE = "probe.safetensors"  # a trained detector's
OTHER_FILES = ["*.json", "*.txt", "*.model", "*.spm", "*.jinja", PROBE_FILE]

# From a model's name, as the user gave it, to the name that it has on this machine.
Locate = Callable[[str], str]


def model_files(folder: Path) -> list[Path]:
    weights = WEIGHTS if any(folder.glob(WEIGHTS)) else OLD_WEIGHTS
    return sorted({path for pattern in (weights, *OTHER_FILES) for path in folder.glob(pattern)})


def folder_digest(folder: Path) -> str:
    return hashlib.sha256("".join(map(file_digest, model_files(folder))).encode()).hexdigest()
