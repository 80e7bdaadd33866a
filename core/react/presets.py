"""The named presets, and a user's TOML file on top of one."""

import difflib
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from core.errors import InputError
from core.react.settings import Settings
from core.texts.tables import read_text

Overrides = Mapping[str, Any]

_CPU: Overrides = {
    "target": {"learning_rate": 3e-5, "trained_layers": 4, "max_tokens": 256},
    # The generator is shown only an anchor's opening, so the surrogate judges only that.
    "surrogate": {"max_tokens": 48},
    "training": {
        "round_size": 32,
        "excerpt_words": 120,
        "balanced_batches": True,
        "schedule": "linear",
        "max_gradient_norm": 1.0,
        "boundary": 0.75,
        "precision": "auto",
    },
    "generator": {
        "model": "HuggingFaceTB/SmolLM2-135M-Instruct",
        "batch_size": 128,
        "fast_decoding": True,
    },
    "prompt": {"anchor_words": 30, "passage_words": 40},
    "gate": {"attempts": 4},
    "pool": {"exact": False},
    "recovery": {"reply_seconds": 300},
}


def merge(base: Overrides, overrides: Overrides) -> dict[str, Any]:
    merged = dict(base)
    for key, value in overrides.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if nested else value
    return merged


_GPU: Overrides = {
    "generator": {"model": "HuggingFaceTB/SmolLM2-1.7B-Instruct", "batch_size": 32},
    "recovery": {"reply_seconds": 900},  # vLLM compiles its kernels as it starts
}
PRESETS: Mapping[str, Overrides] = {"paper": {}, "cpu": _CPU, "gpu": merge(_CPU, _GPU)}


def flatten(settings: Overrides, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value under its dotted name, such as `loss.alpha`."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def read_overrides(path: Path) -> Overrides:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def resolve(*layers: Overrides) -> Settings:
    """The paper's settings under each layer in turn."""
    values = Settings().model_dump()
    known = [name for name, _ in flatten(values)]
    for layer in layers:
        values = merge(values, layer)
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise InputError(" ".join(_explain(each, known) for each in error.errors())) from None


def _explain(problem: Mapping[str, Any], known: list[str]) -> str:
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] != "extra_forbidden":
        return f"The setting {name} is wrong: {problem['msg'].removeprefix('Value error, ')}."
    misplaced = [each for each in known if each.endswith(f".{problem['loc'][-1]}")]
    similar = misplaced or difflib.get_close_matches(name, known, n=1)
    cure = f"Did you mean {' or '.join(similar)}?" if similar else "docs/settings.md lists them."
    return f"There is no setting {name}. {cure}"
