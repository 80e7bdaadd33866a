"""What every generator backend offers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Request:
    system: str
    user: str
    max_tokens: int
    seed: int

    @property
    def conversation(self) -> list[dict[str, str]]:
        return [{"role": "system", "content": self.system}, {"role": "user", "content": self.user}]


@dataclass(frozen=True)
class Completion:
    text: str
    cut_off: bool = False  # it reached max_tokens


class Generator(Protocol):
    def complete(self, requests: Sequence[Request]) -> list[Completion]:
        """One completion for each request, in order."""

    def count_tokens(self, text: str) -> int: ...
