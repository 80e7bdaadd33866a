"""The tasks of the fan-out. A worker loads its models once, and keeps them between tasks."""

import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from core.d3m.score import Chunk, Subject
from core.detection.method import Method, Recipe
from core.detection.results import Scored
from core.models.files import Locate


def pack(recipe: Recipe, locate: Locate) -> bytes:
    """The setup that goes with every task, so that any new worker can take one."""
    return pickle.dumps((recipe, locate))


@lru_cache(maxsize=1)
def _open(setup: bytes) -> Method:
    recipe, locate = pickle.loads(setup)
    method: Method = recipe.open(locate)
    return method


@contextmanager
def leaving_if_stuck() -> Iterator[None]:
    try:
        yield
    except RuntimeError:
        from core.models.hardware import gpu_is_stuck

        if gpu_is_stuck():  # every later text would fail too, so let Ray replace us
            os._exit(1)
        raise


@contextmanager
def _method(setup: bytes) -> Iterator[Method]:
    method = _open(setup)
    with leaving_if_stuck():
        yield method


def load(setup: bytes) -> None:
    _open(setup)


def begin(setup: bytes, text: str) -> Scored | Subject:
    with _method(setup) as method:
        return method.begin(text)


def chunk(setup: bytes, subject: Subject, index: int) -> Chunk | Scored:
    with _method(setup) as method:
        return method.chunk(subject, index)


def whole(setup: bytes, text: str) -> Scored:
    with _method(setup) as method:
        return method.whole(text)
