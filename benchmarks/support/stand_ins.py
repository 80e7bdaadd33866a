"""Methods without models, for measuring all that is around them. Each is its own recipe."""

from dataclasses import dataclass
from typing import Any

from core.d3m.score import Chunk, Subject
from core.detection.method import Method
from core.detection.results import Scored
from core.models.files import Locate


class Counting(Method):
    fingerprint, has_probability = "stand-in", False

    def provenance(self) -> dict[str, Any]:
        return {}

    def model_names(self) -> list[str]:
        return []

    def weight_bytes(self, has_bf16: bool) -> int:
        return 0

    def open(self, locate: Locate = str) -> Method:
        return self

    def _begin(self, text: str, normalised: str) -> Scored | Subject:
        return Scored(len(text), 1)


@dataclass
class Replaying(Counting):
    """Gives every text the messages that the real D3M made for one."""

    subject: Subject
    chunks: list[Chunk]
    ballast: object = None  # the real recipe, which goes with every task

    def _begin(self, text: str, normalised: str) -> Subject:
        return self.subject

    def _chunk(self, subject: Subject, index: int) -> Chunk:
        return self.chunks[index]
