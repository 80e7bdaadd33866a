"""The tasks of the fan-out. A worker loads its models once, and keeps them between tasks."""

from core.d3m.score import Chunk, Subject
from core.detection.method import Method, Recipe
from core.detection.results import Scored
from core.models.hardware import use_threads

_loaded: dict[str, Method] = {}


def _method(recipe: Recipe) -> Method:
    if recipe.fingerprint not in _loaded:
        _loaded.clear()
        use_threads(1)  # so that no score depends on how the cores are shared out
        _loaded[recipe.fingerprint] = recipe.open()
    return _loaded[recipe.fingerprint]


def load(recipe: Recipe) -> None:
    _method(recipe)


def begin(recipe: Recipe, text: str) -> Scored | Subject:
    return _method(recipe).begin(text)


def chunk(recipe: Recipe, subject: Subject, index: int) -> Chunk | Scored:
    return _method(recipe).chunk(subject, index)
