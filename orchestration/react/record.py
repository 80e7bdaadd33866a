"""What a run was started with, which a resumed run must match."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from core.models.generators.settings import PRIVATE, GeneratorSettings
from core.models.hub import Model, provenance_of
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
        return provenance(self.models, self.settings.generator)


def provenance(
    models: Mapping[str, Model], generator: GeneratorSettings | None
) -> dict[str, dict[str, str]]:
    """The name and revision of each role's model, for everything that a run stores."""
    served = {"generator": {"name": generator.model, "revision": ""}} if generator else {}
    return served | provenance_of(models)


def weighty_settings(settings: Settings) -> dict[str, Any]:
    """Those that could change the weights."""
    how_to_reach = PRIVATE | {"connections", "timeout_seconds", "retries"}
    free: Any = {"recovery": True, "generator": how_to_reach}
    return settings.model_dump(exclude=free)


def changed_settings(before: Settings, now: Settings) -> list[str]:
    return differences(weighty_settings(before), weighty_settings(now))
