"""A run's folder, here or at a URI: held by one process at a time, and never overwritten."""

import itertools
import shutil
import socket
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel

from core.errors import HopelessRunError, InputError, MithridateError
from core.storage import read_stored
from orchestration.janitor import watched_folder
from orchestration.mirror import Mirror, is_uri
from orchestration.progress import say
from orchestration.run_files import CONFIG_FILE, JOB_FILE, RECORD_FILE
from orchestration.scoring.ledger import LEDGER_FILE

_LOCK_FILE = ".lock"
_DEFAULT_PARENT = Path("runs")
_Record = TypeVar("_Record", bound=BaseModel)


@dataclass(frozen=True)
class RunFolder:
    path: Path  # where the work is done
    name: str  # as the user knows it
    mirror: Mirror | None = None
    is_copied: bool = False  # to a URI or to the operator's machine, as the run goes

    def name_of(self, file: str) -> str:
        if not is_uri(self.name):
            return str(Path(self.name, file))
        start, mark, options = self.name.partition("?")
        return f"{start.rstrip('/')}/{file}{mark}{options}"

    def publish(self, must: bool = False) -> None:
        try:
            if self.mirror:
                self.mirror.push(self.path, leaving=LEDGER_FILE)
        except OSError as error:
            problem = f"{self.name} can't be written ({str(error).partition(chr(10))[0]})."
            if must:
                raise MithridateError(problem) from None
            say(f"{problem} Going on, to try again at the next save.")


def default_folder(name: str, resume: bool) -> Path:
    """runs/NAME, then runs/NAME-2 and so on: the first that is free, or to resume, the last."""
    last = _DEFAULT_PARENT / name
    for number in itertools.count(1):
        folder = _DEFAULT_PARENT / (name if number == 1 else f"{name}-{number}")
        if not folder.exists():
            break
        last = folder
    return last if resume else folder


def _names(folder: Path) -> set[str]:
    return {path.name for path in folder.iterdir()}


def _check_usable(folder: Path | str, names: Collection[str], resume: bool) -> None:
    if RECORD_FILE in names:
        if not resume:
            raise InputError(
                f"{folder} already holds a run. Add --resume to go on, or choose another --out."
            )
    elif set(names) - {_LOCK_FILE, f".{RECORD_FILE}.partial"}:
        raise InputError(f"{folder} holds other files. Choose a new or empty folder for --out.")


@contextmanager
def claim(folder: Path, resume: bool) -> Iterator[None]:
    """The system drops the lock when its holder dies, so a killed run never blocks its resume."""
    lock = FileLock(folder / _LOCK_FILE)
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / _LOCK_FILE).exists():
            _check_usable(folder, _names(folder), resume)  # before leaving a lock in it
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is using {folder}. Wait, or choose another --out.") from None
    except OSError as error:
        raise InputError(
            f"{folder} can't be written ({error.strerror}). Choose another --out."
        ) from None
    try:
        _check_usable(folder, _names(folder), resume)
        yield
    finally:
        if is_new and not (folder / RECORD_FILE).exists():  # refused before it began
            with suppress(OSError):
                (folder / _LOCK_FILE).unlink()
                folder.rmdir()
        lock.release()


@contextmanager
def open_run(out: Path | str, resume: bool, leaving: Collection[str] = ()) -> Iterator[RunFolder]:
    """From a URI, the subfolders named in `leaving` aren't downloaded."""
    mirror = Mirror(out) if isinstance(out, str) and is_uri(out) else None
    if mirror and mirror.system.type_name != "local":
        _check_usable(mirror.name, mirror.names(), resume)
        with watched_folder(None) as copy:
            (path := Path(copy, "run")).mkdir()
            mirror.pull(path, leaving)
            with mirrored(mirror, path) as folder:
                yield folder
    else:
        path = Path(mirror.root if mirror else out)
        with claim(path, resume):
            yield RunFolder(path, str(path))


@contextmanager
def mirrored(mirror: Mirror, path: Path) -> Iterator[RunFolder]:
    """However the block ends, what is in `path` then reaches the URI, or is kept."""
    folder = RunFolder(path, mirror.name, mirror, is_copied=True)
    try:
        yield folder
    finally:
        try:
            folder.publish(must=True)
        except (MithridateError, KeyboardInterrupt) as error:
            if not (_names(path) - {RECORD_FILE, JOB_FILE, CONFIG_FILE}):
                raise
            kept = default_folder("unsent", resume=False).absolute()
            kept.parent.mkdir(exist_ok=True)
            shutil.move(path, kept)
            raise HopelessRunError(
                f"{str(error) or 'Stopped.'} The run is kept in {kept} on {socket.gethostname()}, "
                "where --resume can go on with it."
            ) from None


def read_record(kind: type[_Record], folder: Path) -> _Record | None:
    """What the run in `folder` was started with, if there is one."""
    path = folder / RECORD_FILE
    return read_stored(kind, path, "Start a new run with another --out") if path.exists() else None


def refuse_changes(differences: list[str]) -> None:
    if differences:
        raise InputError(
            f"This run can't be resumed with other data or settings: {'; '.join(differences)}. "
            "Undo the change, or start a new run with another --out."
        )


def note_if_new(folder: RunFolder, resume: bool) -> None:
    if resume and not (folder.path / RECORD_FILE).exists():
        say(f"{folder.name} holds no run yet, so this one starts from the beginning.")
