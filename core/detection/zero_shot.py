"""A zero-shot method with its settings and the exact models behind them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel

from core.d3m.density import read_keywords
from core.d3m.methods import D3M, DetectGPT
from core.detection.method import Method
from core.detection.settings import METHODS, PRESETS, Settings
from core.detection.single_pass import SinglePass
from core.errors import InputError
from core.models import hub
from core.models.files import Locate, folder_digest
from core.models.filler import Filler
from core.models.hardware import gpu_memory, uses_bf16
from core.models.loading import load_tokenizer
from core.models.scorer import Scorer
from core.models.tagger import PIPELINE, pipeline_version
from core.settings import Overrides, default_preset, layered, preset_named, read_overrides
from core.storage import FORMAT_VERSION, read_stored

METHOD_FILE = "method.json"
_SETTING = {"scorer": "scorer.model", "performer": "scorer.performer", "filler": "filler.model"}


def preset_for(gpu_bytes: Sequence[int], has_bf16: bool) -> str:
    """A GPU without bf16 needs twice the memory."""
    return default_preset([each if has_bf16 else each // 2 for each in gpu_bytes])


def models_of(method: str, settings: Settings) -> dict[str, str]:
    """The name of each role's."""
    names = {"scorer": settings.scorer.model}
    if method == "binoculars":
        names["performer"] = settings.scorer.performer
    elif method in ("d3m", "detectgpt"):
        names["filler"] = settings.filler.model
    return names


class _Stored(BaseModel):
    format_version: int = FORMAT_VERSION
    method: "ZeroShot"


class ZeroShot(BaseModel):
    method: str
    preset: str
    settings: Settings
    models: dict[str, hub.Model]  # by role
    tagger: str | None
    keywords: tuple[str, ...]
    has_probability: ClassVar[bool] = False

    @classmethod
    def choose(
        cls,
        method: str,
        preset: str | None,
        config: Path | None,
        overrides: Overrides,
        before: Self | None = None,
        describe: hub.Describe = hub.describe,
    ) -> Self:
        """Settle everything but the downloads. What isn't given stays as it was `before`."""
        method = method.lower()
        if method not in METHODS:
            raise InputError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
        preset = preset or (
            before.preset if before else preset_for(gpu_memory(), uses_bf16("auto"))
        )
        base = preset_named(PRESETS, preset)
        if before and preset == before.preset:  # a later release's presets may differ
            base = before.settings.model_dump()
        settings = layered(Settings, base, read_overrides(config) if config else {}, overrides)

        tagger = f"{PIPELINE} {pipeline_version()}" if method == "d3m" else None
        keywords = read_keywords(settings.d3m.keywords) if tagger else ()
        pinned = {each.name: each.revision for each in before.models.values()} if before else {}
        models = {
            role: describe(name, _SETTING[role], pinned.get(name))
            for role, name in models_of(method, settings).items()
        }
        return cls(
            method=method,
            preset=preset,
            settings=settings,
            models=models,
            tagger=tagger,
            keywords=keywords,
        )

    @staticmethod
    def read(folder: Path) -> "ZeroShot":
        return read_stored(_Stored, folder / METHOD_FILE, "Calibrate again").method

    def save(self, folder: Path) -> None:
        models = {  # so that they are found from any other folder
            role: replace(each, name=str(Path(each.name).resolve())) if each.is_folder else each
            for role, each in self.models.items()
        }
        stored = _Stored(method=self.model_copy(update={"models": models}))
        (folder / METHOD_FILE).write_text(stored.model_dump_json(indent=2), encoding="utf-8")

    def changed_models(self) -> list[str]:
        """A model on the hub is pinned, but a folder can change."""
        folders = (each for each in self.models.values() if each.is_folder)
        changed = [each.name for each in folders if folder_digest(Path(each.name)) != each.revision]
        if self.tagger and self.tagger != f"{PIPELINE} {pipeline_version()}":
            changed.append(PIPELINE)
        return changed

    def identity(self) -> dict[str, Any]:
        """All that the scores depend on."""
        unused: dict[str, Any] = {
            "tasks": True,
            "scorer": {"model", "performer"},  # their revisions stand for them
            "filler": {"model"},
            "d3m": {"keywords"} if self.method == "d3m" else True,
        }
        if "filler" not in self.models:
            unused |= dict.fromkeys(("seed", "filler", "perturbations"), True)
        return self.settings.model_dump(exclude=unused) | {
            "method": self.method,
            "revision": {role: model.revision for role, model in self.models.items()},
            "tagger": self.tagger,
            "keywords": hashlib.sha256(repr(self.keywords).encode()).hexdigest()[:16],
        }

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(json.dumps(self.identity(), sort_keys=True).encode()).hexdigest()

    def provenance(self) -> dict[str, Any]:
        models = hub.provenance_of(self.models)
        return {"detector": self.fingerprint, "method": self.method, "models": models}

    def count_chunks(self) -> int:
        return len(self.settings.perturbations.chunks()) if "filler" in self.models else 0

    def model_names(self) -> list[str]:
        return [model.name for model in self.models.values()]

    def weight_bytes(self, has_bf16: bool) -> int:
        total = 0
        for role, model in self.models.items():
            own = self.settings.filler if role == "filler" else self.settings.scorer
            total += model.weight_bytes(own.precision, has_bf16)
        return total

    def fetch(self, locate: Locate = str) -> dict[str, str]:
        """Each role's folder, downloaded if it isn't on this machine."""
        return {
            role: hub.fetch(model, _SETTING[role], locate, frozen=True)
            for role, model in self.models.items()
        }

    def open(self, locate: Locate = str) -> Method:
        folders, settings = self.fetch(locate), self.settings
        reading = (settings.scorer.max_tokens, settings.scorer.precision)
        performer = None
        if "performer" in folders:
            self.check_pair(locate)
            performer = Scorer(folders["performer"], *reading)
        scorer = Scorer(folders["scorer"], *reading)
        if "filler" not in folders:
            return SinglePass(self.method, scorer, performer)
        filling = settings.filler
        filler = Filler(folders["filler"], filling.top_k, filling.temperature, filling.precision)
        if self.method == "d3m":
            return D3M(settings, scorer, filler, self.keywords)
        return DetectGPT(settings, scorer, filler)

    def check_pair(self, locate: Locate = str) -> None:
        """Binoculars' two models must read a text alike. No weights are fetched."""
        folders = (
            hub.fetch(self.models[role], _SETTING[role], locate, weights=False, frozen=True)
            for role in ("scorer", "performer")
        )
        first, second = (load_tokenizer(each).get_vocab(False) for each in folders)
        if first != second:
            names = self.settings.scorer
            raise InputError(
                f"Binoculars needs two models with one vocabulary, and {names.model} and "
                f"{names.performer} differ. Name a model and its instruction-tuned twin, with "
                "--scorer and --performer."
            )
