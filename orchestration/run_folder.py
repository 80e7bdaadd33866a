"""A run's folder: held by one process at a time, and never overwritten."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from core.errors import InputError

RECORD_FILE = "run.json"
_LOCK_FILE = ".lock"
_DEFAULT_PARENT = Path("runs")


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
