"""The unit of an evaluation's work. Its answer for each text is kept under its key."""

import hashlib
import json
from collections.abc import Callable
from typing import Any, ClassVar, Self

from pydantic import BaseModel

from core.models.files import Locate
from core.models.generators.settings import GeneratorSettings
from core.models.hub import Model, provenance_of
from core.settings import Precision

Apply = Callable[[list[str]], list[Any]]  # an answer for each text, which JSON can hold


def key_of(*identity: Any) -> str:
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:24]


class Operation(BaseModel):
    """Settled in full, and small enough to send to a worker."""

    title: str
    key: str  # equal only if the answers are; empty if that can't be known, so none is kept
    models: dict[str, Model] = {}  # by role
    precision: Precision = "fp32"
    batch: ClassVar[int] = 16  # texts at a time

    def batches(self, texts: list[str]) -> list[list[str]]:
        return [texts[first : first + self.batch] for first in range(0, len(texts), self.batch)]

    @property
    def server(self) -> GeneratorSettings | None:
        """Where it sends texts, if anywhere."""
        return None

    @property
    def samples_in_batches(self) -> bool:
        return False

    def on(self, texts: list[str]) -> Self:
        """If an answer depends on its batch, it is kept only for this very list of texts."""
        if not self.samples_in_batches:
            return self
        return self.model_copy(update={"key": key_of(self.key, texts)})

    def provenance(self) -> dict[str, Any]:
        """What a stored result says of its maker."""
        return {"models": provenance_of(self.models)}

    def model_names(self) -> list[str]:
        return [model.name for model in self.models.values()]

    def weight_bytes(self, on_gpu: bool, has_bf16: bool) -> int:
        return sum(model.weight_bytes(self.precision, has_bf16) for model in self.models.values())

    def open(self, locate: Locate = str) -> Apply:
        raise NotImplementedError
