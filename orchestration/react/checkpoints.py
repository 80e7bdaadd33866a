"""All four actors and the journal at one step, in a folder that is whole or absent."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from core.arrays import State
from core.errors import MithridateError
from core.storage import FORMAT_VERSION, atomically, check_format, file_digest, remove
from orchestration.cluster.placement import ROLES
from orchestration.progress import say
from orchestration.react.journal import Journal

_MANIFEST = "manifest.json"
_JOURNAL = "journal.json"
_FILES = (_JOURNAL, *(f"{role}.safetensors" for role in ROLES))


@dataclass(frozen=True)
class Checkpoint:
    step: int = 0  # the next one to take
    states: dict[str, State] = field(default_factory=dict)
    journal: Journal = field(default_factory=Journal)


def prune(folder: Path, keep: int) -> None:
    """Keep the newest of those that are whole. A copy from another machine may have been cut."""
    every = sorted(folder.glob("step-*"))
    whole = [each for each in every if all((each / name).exists() for name in (_MANIFEST, *_FILES))]
    for path in {*every, *folder.glob(".step-*.partial")} - {*whole[-keep:]}:
        remove(path)


class Checkpoints:
    def __init__(
        self, folder: Path, keep: int, models: dict[str, Any], publish: Callable[[], object] = tuple
    ) -> None:
        self._folder, self._keep, self._models, self._publish = folder, keep, models, publish

    def save(self, checkpoint: Checkpoint) -> None:
        path = self._folder / f"step-{checkpoint.step:08d}"
        try:
            self._folder.mkdir(exist_ok=True)
            with atomically(path) as draft:
                draft.mkdir()
                for role, state in checkpoint.states.items():
                    save_file(state, draft / f"{role}.safetensors")
                (draft / _JOURNAL).write_bytes(checkpoint.journal.model_dump_json().encode())
                manifest = {
                    "format_version": FORMAT_VERSION,
                    "step": checkpoint.step,
                    "models": self._models,
                    "sha256": {name: file_digest(draft / name) for name in _FILES},
                }
                (draft / _MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="utf-8")
        except (OSError, SafetensorError) as error:
            raise MithridateError(
                f"The checkpoint {path} can't be written ({error}). Earlier ones are intact. "
                "Free some space on that disk."
            ) from None
        prune(self._folder, self._keep)
        self._publish()

    def latest(self) -> Checkpoint:
        """The newest that is intact, or the start of the run."""
        for path in sorted(self._folder.glob("step-*"), reverse=True):
            try:
                return self._read(path)
            except (OSError, ValueError, KeyError, TypeError) as error:
                say(f"The checkpoint {path} is damaged ({error}). Going back to the one before.")
                # Out of the way, or pruning would keep it in place of a good one.
                aside = path.with_name(f"damaged-{path.name}")
                remove(aside)
                path.rename(aside)
        return Checkpoint()

    def _read(self, path: Path) -> Checkpoint:
        manifest = json.loads((path / _MANIFEST).read_bytes())
        check_format(manifest["format_version"], path)
        for name in _FILES:
            if file_digest(path / name) != manifest["sha256"][name]:
                raise ValueError(f"{name} has changed")
        journal = Journal.model_validate_json((path / _JOURNAL).read_bytes())
        if len(journal.steps) != manifest["step"]:
            raise ValueError(f"{_MANIFEST} has changed")
        states = {role: load_file(path / f"{role}.safetensors") for role in ROLES}
        return Checkpoint(manifest["step"], states, journal)
