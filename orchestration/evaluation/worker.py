"""A grid's task. A worker keeps its last operation's models for the next."""

import gc
import os
import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from actors.scoring import leaving_if_stuck
from core.errors import MithridateError
from core.evaluation.operation import Apply, Operation
from core.models.files import Locate
from core.models.trunks import forget_states
from orchestration.evaluation.training import Training

_open: dict[bytes, Apply] = {}


@dataclass(frozen=True)
class Refused:
    """It would fail in the same way again."""

    cause: str


def pack(operation: Operation, locate: Locate, secrets: Mapping[str, str]) -> bytes:
    return pickle.dumps((operation, locate, secrets))


def _opened(packed: bytes) -> Apply:
    if packed not in _open:
        operation, locate, secrets = pickle.loads(packed)
        os.environ.update(secrets)
        _open.clear()
        if isinstance(operation, Training):  # which needs the room
            forget_states()
        gc.collect()  # networks have cycles, and the last must go before the next comes
        _open[packed] = operation.open(locate)
    return _open[packed]


def perform(_: bytes, packed: bytes, texts: list[str]) -> list[Any] | Refused:
    try:
        with leaving_if_stuck():
            return _opened(packed)(texts)
    except MithridateError as error:
        return Refused(str(error))
