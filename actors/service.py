"""What the four actors share: each message is applied once, and in its turn."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID

import numpy as np

from actors.messages import Message, Snapshot, Start
from core.arrays import State
from core.errors import MithridateError
from core.react.settings import Settings


class OutOfStepError(MithridateError):
    """A message that is stale, or that skips a step."""


@dataclass(frozen=True)
class Setup:
    settings: Settings
    folder: str = ""  # the party's model
    threads: int = 1
    vllm_fraction: float = 0
    total_steps: int = 0
    texts: Sequence[str] = ()  # what the pool starts with
    # Here and not in Ray's runtime environment, which its dashboard shows.
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)


class Service:
    """Parties are imported in `load`, so that a process pays only for its own libraries."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self._position = (0, -1)
        self._last: tuple[UUID, Any] | None = None
        self._failure: Exception | None = None
        os.environ.update(setup.secrets)

    def fetch_model(self, fetch: Callable[[], str]) -> None:
        """Before the first message, and apart from it, since a download may take very long."""
        self.setup = replace(self.setup, folder=fetch())

    def handle(self, message: Message[Any]) -> Any:
        if self._failure:  # it may have been left half-changed
            raise self._failure
        if self._last and self._last[0] == message.token:
            return self._last[1]
        self._check_turn(message)
        try:
            reply = self._dispatch(message)
        except Exception as error:
            self._failure = error
            raise
        if message.stage is not None:
            self._position = (message.step, message.stage)
            self._last = (message.token, reply)
        return reply

    def load(self, state: State | None) -> None:
        raise NotImplementedError

    def state(self) -> State:
        raise NotImplementedError

    def answer(self, message: Message[Any]) -> Any:
        raise TypeError(f"{type(self).__name__} doesn't answer {type(message).__name__}")

    def expected_step(self) -> int | None:
        """The only step that it can take part in, if it takes part in every one."""
        return None

    def _check_turn(self, message: Message[Any]) -> None:
        started = self._last is not None
        if isinstance(message, Start):
            saved_at = message.state["saved_at"].item() if message.state else message.step
            in_turn = not started and saved_at == message.step
        else:
            position = (message.step, np.inf if message.stage is None else message.stage)
            expected = started and self.expected_step() in (None, message.step)
            in_turn = expected and position > self._position
        if not in_turn:
            raise OutOfStepError(
                f"{type(self).__name__} refused {type(message).__name__} for step "
                f"{message.step}: its last message was for step {self._position[0]}."
            )

    def _dispatch(self, message: Message[Any]) -> Any:
        if isinstance(message, Start):
            self.load(message.state)
            return None
        if isinstance(message, Snapshot):
            return self.state() | {"saved_at": np.array([message.step])}
        return self.answer(message)
