"""A run's folder: held by one process at a time, and never overwritten."""

import itertools
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel

from core.errors import InputError
from core.storage import check_format

RECORD_FILE = "run.json"
_LOCK_FILE = ".lock"
_DEFAULT_PARENT = Path("runs")
_Record = TypeVar("_Record", bound=BaseModel)


def default_folder(name: str, resume: bool) -> Path:
    """runs/NAME, then runs/NAME-2 and so on: the first that is free, or to resume, the last."""
    last = _DEFAULT_PARENT / name
    for number in itertools.count(1):
        folder = _DEFAULT_PARENT / (name if number == 1 else f"{name}-{number}")
        if not folder.exists():
            break
        last = folder
    return last if resume else folder


def _check_usable(folder: Path, resume: bool) -> None:
    if (folder / RECORD_FILE).exists():
        if not resume:
            raise InputError(
                f"{folder} already holds a run. Add --resume to go on, or choose another --out."
            )
    elif {path.name for path in folder.iterdir()} - {_LOCK_FILE, f".{RECORD_FILE}.partial"}:
        raise InputError(f"{folder} holds other files. Choose a new or empty folder for --out.")


@contextmanager
def claim(folder: Path, resume: bool) -> Iterator[None]:
    """The system drops the lock when its holder dies, so a killed run never blocks its resume."""
    lock = FileLock(folder / _LOCK_FILE)
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / _LOCK_FILE).exists():
            _check_usable(folder, resume)  # before leaving a lock among someone else's files
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is using {folder}. Wait, or choose another --out.") from None
    except OSError as error:
        raise InputError(
            f"{folder} can't be written ({error.strerror}). Choose another --out."
        ) from None
    try:
        _check_usable(folder, resume)
        yield
    finally:
        if is_new and not (folder / RECORD_FILE).exists():  # refused before it began
            with suppress(OSError):
                (folder / _LOCK_FILE).unlink()
                folder.rmdir()
        lock.release()


def read_record(kind: type[_Record], folder: Path) -> _Record | None:
    """What the run in `folder` was started with, if there is one."""
    path = folder / RECORD_FILE
    if not path.exists():
        return None
    try:
        check_format(json.loads(path.read_bytes())["format_version"], path)
        return kind.model_validate_json(path.read_bytes())
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{path} is damaged, or is another command's. Start a new run with another --out."
        ) from None


def refuse_changes(differences: list[str]) -> None:
    if differences:
        raise InputError(
            f"This run can't be resumed with other data or settings: {'; '.join(differences)}. "
            "Undo the change, or start a new run with another --out."
        )
