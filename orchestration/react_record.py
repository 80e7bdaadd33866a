"""What a run was started with, which a resumed run must match."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from core.errors import InputError
from core.models.hub import Model
from core.react.presets import flatten
from core.react.settings import Settings
from core.storage import FORMAT_VERSION, check_format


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

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            check_format(json.loads(path.read_bytes())["format_version"], path)
            return cls.model_validate_json(path.read_bytes())
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is damaged. Start a new run with another --out.") from None

    def provenance(self) -> dict[str, dict[str, str]]:
        """The name and revision of each role's model, for everything that the run stores."""
        served = {"generator": {"name": self.settings.generator.model, "revision": ""}}
        return served | {
            role: {"name": model.name, "revision": model.revision}
            for role, model in self.models.items()
        }


def changed_settings(before: Settings, now: Settings) -> list[str]:
    """The differences that could change the weights."""
    how_to_reach = {"url", "connections", "api_key_variable", "timeout_seconds", "retries"}
    free: Any = {"recovery": True, "generator": how_to_reach}
    old = dict(flatten(before.model_dump(exclude=free)))
    return [
        f"{name} was {old[name]!r}, and is now {value!r}"
        for name, value in flatten(now.model_dump(exclude=free))
        if value != old[name]
    ]


def refuse_changes(differences: list[str]) -> None:
    if differences:
        raise InputError(
            f"This run can't be resumed with other data or settings: {'; '.join(differences)}. "
            "Undo the change, or start a new run with another --out."
        )
