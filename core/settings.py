"""Settings in layers: the defaults, then a preset, a user's TOML file and the command line."""

import difflib
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from core.errors import InputError
from core.texts.formats.source import read_text

Overrides = Mapping[str, Any]
Precision = Literal["auto", "fp32", "bf16"]
_GPU_PRESET_BYTES = 11 << 30  # its networks on one GPU


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


_Settings = TypeVar("_Settings", bound=Section)


def default_preset(gpu_bytes: Sequence[int]) -> str:
    return "gpu" if gpu_bytes and min(gpu_bytes) >= _GPU_PRESET_BYTES else "cpu"


def preset_named(presets: Mapping[str, Overrides], name: str) -> Overrides:
    if name not in presets:
        raise InputError(f"There is no preset {name!r}. Choose from {', '.join(presets)}.")
    return presets[name]


def merge(base: Overrides, overrides: Overrides) -> dict[str, Any]:
    merged = dict(base)
    for key, value in overrides.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if nested else value
    return merged


def flatten(settings: Overrides, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value under its dotted name, such as `loss.alpha`."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def differences(before: Overrides, now: Overrides) -> list[str]:
    old = dict(flatten(before))
    return [
        f"{name} was {old.get(name)!r}, and is now {value!r}"
        for name, value in flatten(now)
        if value != old.get(name)
    ]


def read_overrides(path: Path) -> Overrides:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def layered(kind: type[_Settings], *layers: Overrides) -> _Settings:
    """The defaults of `kind` under each layer in turn."""
    values = kind().model_dump()
    known = [name for name, _ in flatten(values)]
    for layer in layers:
        values = merge(values, layer)
    try:
        return kind.model_validate(values)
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
