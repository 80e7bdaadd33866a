"""Writing so that a crash leaves the old thing or the new one, and never half of either."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from core.errors import InputError

FORMAT_VERSION = 1
_Stored = TypeVar("_Stored", bound=BaseModel)


def check_format(version: object, path: Path, newest: int = FORMAT_VERSION) -> None:
    if version not in range(1, newest + 1):
        raise InputError(
            f"{path} has format version {version}, and this release reads up to version "
            f"{newest}. Upgrade Mithridate to open it."
        )


def read_stored(
    kind: type[_Stored], path: Path, cure: str, newest: int = FORMAT_VERSION
) -> _Stored:
    try:
        stored = path.read_bytes()
        check_format(json.loads(stored)["format_version"], path, newest)
        return kind.model_validate_json(stored)
    except OSError as error:
        raise InputError(f"{path} can't be read ({error.strerror}). {cure}.") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path} is damaged, or is another command's. {cure}.") from None


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _flush(path: Path) -> None:
    if os.name == "posix":  # Windows can't flush a folder, or a file that is open for reading
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a place to write a file or a folder, which takes the name `path` once it is on disk."""
    draft = path.with_name(f".{path.name}.partial")
    remove(draft)
    try:
        yield draft
        for written in [*draft.glob("*"), draft]:
            _flush(written)
        draft.replace(path)
        _flush(path.parent)
    finally:
        remove(draft)


def write_text(path: Path, text: str) -> None:
    with atomically(path) as draft:
        draft.write_text(text, encoding="utf-8")
