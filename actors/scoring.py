"""The tasks of the fan-out. A worker loads its models once, and keeps them between tasks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from core.d3m.score import Chunk, Subject
from core.detection.method import Method, Recipe
from core.detection.results import Scored
from core.models import hardware


@dataclass(frozen=True)
class Setup:
    recipe: Recipe
    directory: Path  # the user's, against which the recipe's paths are read
    seats: dict[Path, int]  # a lock file for each worker, and the GPU that goes with it


_loaded: dict[str, Method] = {}
_seat: list[BaseFileLock] = []


def _take_seat(seats: dict[Path, int]) -> None:
    """Ray gives a GPU to each task, but models stay where they were loaded. So we choose."""
    while seats and not _seat:  # a dying worker may hold its seat for a moment
        for path, gpu in seats.items():
            with suppress(Timeout):
                _seat.append(FileLock(path).acquire(timeout=0.01).lock)
                hardware.use_gpu(gpu)
                return


@contextmanager
def _method(setup: Setup) -> Iterator[Method]:
    fingerprint = setup.recipe.fingerprint
    if fingerprint not in _loaded:
        _loaded.clear()
        os.chdir(setup.directory)
        _take_seat(setup.seats)
        hardware.use_threads(1)  # so that no score depends on how the cores are shared out
        _loaded[fingerprint] = setup.recipe.open()
    try:
        yield _loaded[fingerprint]
    except RuntimeError:
        if hardware.gpu_is_stuck():  # every later text would fail too, so let Ray replace us
            os._exit(1)
        raise


def load(setup: Setup) -> None:
    with _method(setup):
        pass


def begin(setup: Setup, text: str) -> Scored | Subject:
    with _method(setup) as method:
        return method.begin(text)


def chunk(setup: Setup, subject: Subject, index: int) -> Chunk | Scored:
    with _method(setup) as method:
        return method.chunk(subject, index)
