"""What a run was started with, which a resumed run must match."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from core.models.hub import Model
from core.react.settings import Settings
from core.settings import differences
from core.storage import FORMAT_VERSION
from core.texts.options import USUAL, ReadOptions


class Record(BaseModel):
    format_version: int = FORMAT_VERSION
    preset: str
    settings: Settings
    models: dict[str, Model]  # by role; a server's model isn't among them
    threads: int  # sums depend on it, so a resumed run keeps it
    train_file: Path | None
    test_file: Path | None
    training_digest: str
    test_digest: str
    human_file: Path | None = None
    reading: ReadOptions = USUAL
    is_sample: bool = False  # whether `train_file` is a download, to which `reading` doesn't apply

    def provenance(self) -> dict[str, dict[str, str]]:
        """The name and revision of each role's model, for everything that the run stores."""
        served = {"generator": {"name": self.settings.generator.model, "revision": ""}}
        return served | {role: model.provenance() for role, model in self.models.items()}


def changed_settings(before: Settings, now: Settings) -> list[str]:
    """The differences that could change the weights."""
    how_to_reach = {"url", "connections", "api_key_variable", "timeout_seconds", "retries"}
    free: Any = {"recovery": True, "generator": how_to_reach}
    return differences(before.model_dump(exclude=free), now.model_dump(exclude=free))
