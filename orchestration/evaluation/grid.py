"""A grid's file, and the cells that it stands for. Nothing here reads data or asks for a model."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from core.detection import settings as zero_shot
from core.detection.zero_shot import models_of
from core.errors import InputError
from core.evaluation import settings as evaluation
from core.evaluation.figures import TITLES
from core.evaluation.plugins import is_plugin
from core.react import presets as react
from core.react.settings import Settings as ReactSettings
from core.settings import Overrides, Section, flatten, layered, merge, preset_named, read_overrides
from orchestration.evaluation.training import roles_of
from orchestration.react.data import check_shots

GRIDS_FOLDER = Path(__file__).with_name("grids")
MOST_CELLS = 20_000
BUILT_IN = "built-in"  # as a variant's model
_NAME = re.compile(r"\w[\w.+-]{0,63}")


class SetSpec(Section):
    test: str
    train: str = ""
    attacks: list[str] = []  # NAME=FILE takes the place of the grid's attack of that name
    stands_in_for: str = ""  # it is used only if that set's files are missing


class VariantSpec(Section):
    train: Literal["", "react", "plain"] = ""
    classifier_alone: bool = False  # scored without its probe
    method: str = ""
    model: str = ""
    machine_label: str | int | None = None
    white_box: bool = False  # the scorer is the model that wrote the set
    settings: dict[str, Any] = {}
    sweep: dict[str, Any] = {}

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if sum(map(bool, (self.train, self.method, self.model))) != 1:
            raise ValueError("give exactly one of train, method and model")
        if self.method and self.method not in zero_shot.METHODS and not is_plugin(self.method):
            raise ValueError(f"choose from {', '.join(zero_shot.METHODS)}, or give module:object")
        if self.classifier_alone and self.train != "react":
            raise ValueError('classifier_alone goes with train = "react"')
        has_settings = self.train or self.method in zero_shot.METHODS
        if (self.settings or self.sweep or self.white_box) and not has_settings:
            raise ValueError("a model or a plug-in takes no settings")
        if {"seed", "shots"} & {*self.settings, *self.sweep}:
            raise ValueError("the grid's seeds and shots set those")
        if not all(isinstance(each, list) and each for _, each in flatten(self.sweep)):
            raise ValueError("each setting of a sweep takes a list of values")
        return self


class Grid(Section):
    title: str = ""
    notes: str = ""
    preset: str = ""
    shots: list[int] = Field(default=[0], min_length=1)
    seeds: list[int] = Field(default=[66], min_length=1)
    test_texts: int = Field(default=0, ge=0)
    attacked_texts: int = Field(default=0, ge=0)
    attack_humans: bool = True
    attacks: list[str] = []
    sources: list[str] = []  # models that each write a version of every set
    figures: list[str] = Field(default=["accuracy", "auroc", "attack_success"], min_length=1)
    baseline: str = ""  # what the others are tested against; the first, if none is named
    sets: dict[str, SetSpec] = Field(min_length=1)
    variants: dict[str, VariantSpec] = Field(min_length=1)
    react: dict[str, Any] = {}
    zero_shot: dict[str, Any] = {}
    evaluation: dict[str, Any] = {}
    presets: dict[str, Any] = {}  # under each preset's name, what it changes in the grid

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        for name in (*self.sets, *self.variants):
            if not _NAME.fullmatch(name):
                raise ValueError(f"the name {name!r} may have only letters, digits and . + - _")
        for name, values in (("shots", self.shots), ("seeds", self.seeds)):
            if len(set(values)) < len(values) or min(values) < 0:
                raise ValueError(f"{name} has a repeat, or a negative number")
        if unknown := set(self.figures) - set(TITLES):
            raise ValueError(f"{min(unknown)} isn't one of the figures: {', '.join(TITLES)}")
        if unknown := set(self.presets) - set(react.PRESETS):
            raise ValueError(f"there is no preset {min(unknown)}")
        if self.test_texts % 2:
            raise ValueError("test_texts counts both labels together, so it must be even")
        if 0 in self.shots and any(each.train for each in self.variants.values()):
            raise ValueError("a variant is to be trained, so give shots, such as [32]")
        for name, each in self.sets.items():
            if any(self.shots) and not each.train:
                raise ValueError(f"there are shots, so the set {name} needs a train file")
            if each.stands_in_for and each.stands_in_for not in self.sets:
                raise ValueError(f"{name} stands in for {each.stands_in_for}, which is no set")
            if each.stands_in_for and self.sets[each.stands_in_for].stands_in_for:
                raise ValueError(f"{name} stands in for a set that is itself a stand-in")
        if not self.sources and any(each.white_box for each in self.variants.values()):
            raise ValueError("white_box needs sources")
        return self


def find_grid(name: Path) -> Path:
    """A file, or the name of one that ships with Mithridate."""
    shipped = {path.stem: path for path in sorted(GRIDS_FOLDER.glob("*.toml"))}
    if name.exists():
        return name
    if (stem := str(name).removesuffix(".toml")) not in shipped:
        raise InputError(f"There is no file {name}. Give one, or choose from {', '.join(shipped)}.")
    return shipped[stem]


def load_grid(path: Path, config: Path | None, preset: str | None, by_hardware: str) -> Grid:
    """The file, under its own changes for the preset, and then under `config`."""
    file, given = read_overrides(path), read_overrides(config) if config else {}
    both = merge(file, given)
    preset = preset or str(both.get("preset") or by_hardware)
    preset_named(react.PRESETS, preset)
    try:
        values = merge(merge(file, both.get("presets", {}).get(preset, {})), given)
        dropped = [name for name, spec in values.get("sets", {}).items() if spec is False]
        for table in ("sets", "variants"):  # `name = false` drops one
            values[table] = {k: v for k, v in values.get(table, {}).items() if v is not False}
        kept = values["sets"].items()  # a stand-in goes with its set
        values["sets"] = {k: v for k, v in kept if v.get("stands_in_for") not in dropped}
        grid = Grid.model_validate({"title": path.stem} | values | {"preset": preset})
    except AttributeError:
        raise InputError(f"In {path}, sets, variants and presets must be tables.") from None
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, each['loc'])) or 'the grid'}: "
            + ("no such key" if each["type"] == "extra_forbidden" else each["msg"])
            for each in error.errors()
        )
        said = "; ".join(problems).replace("Value error, ", "")
        raise InputError(f"{path} is wrong ({said}). See docs/experiments.md.") from None
    for shots in grid.shots:
        check_shots(shots)
    return grid


@dataclass(frozen=True)
class Cell:
    set: str  # with its source, if it has one
    shots: int
    seed: int
    variant: str
    files: str  # the name of its SetSpec
    source: str
    spec: VariantSpec
    settings: ReactSettings | zero_shot.Settings | None

    def models(self) -> dict[str, str]:
        """The detector's, by role."""
        if isinstance(self.settings, ReactSettings):
            return {role: getattr(self.settings, role).model for role in roles_of(self.settings)}
        if self.settings:
            return models_of(self.spec.method, self.settings)
        is_public = self.spec.model not in ("", BUILT_IN)
        return {"classifier": self.spec.model} if is_public else {}


def attack_settings(grid: Grid) -> evaluation.Settings:
    return layered(evaluation.Settings, evaluation.PRESETS[grid.preset], grid.evaluation)


def attacks_of(grid: Grid, name: str) -> list[str]:
    named = {spec.partition("=")[0]: spec for spec in (*grid.attacks, *grid.sets[name].attacks)}
    return list(named.values())


def sets_in_use(grid: Grid, data: Path) -> list[str]:
    def is_here(spec: SetSpec) -> bool:
        return all((data / each).exists() for each in (spec.test, spec.train))

    used = list(grid.sets)
    for name, spec in grid.sets.items():
        if other := spec.stands_in_for:
            steps_in = other in used and is_here(spec) and not is_here(grid.sets[other])
            used.remove(other if steps_in else name)
    return used


def _variants(grid: Grid) -> Iterator[tuple[str, VariantSpec, Overrides]]:
    for name, spec in grid.variants.items():
        sweep = dict(flatten(spec.sweep))
        for values in itertools.product(*sweep.values()):
            changes, words = spec.settings, [name]
            for setting, value in zip(sweep, values, strict=True):
                nested = reduce(lambda inner, key: {key: inner}, setting.split(".")[::-1], value)
                changes = merge(changes, nested)
                words.append(f"{setting.rpartition('.')[2]}={value}")
            yield " ".join(words), spec, changes


def _react_settings(grid: Grid, kind: str, *layers: Overrides) -> ReactSettings:
    base = react.PRESETS[grid.preset]
    if kind == "plain":  # the paper's baseline under any preset: all of the encoder, on whole texts
        own = react.resolve(base)
        base = {
            "target": {"model": own.target.model},
            "training": {"precision": own.training.precision},
        }
    settings = react.resolve(base, grid.react, *layers)
    if settings.generator.backend == "vllm":
        raise InputError('vLLM can\'t hand a GPU on to the next cell. Serve it, and set its "url".')
    last: dict[str, Any] = {
        "generator": {"backend": "server" if settings.generator.url else "transformers"}
    }
    if kind == "plain":
        epochs = settings.training.clean_epochs + settings.training.adversarial_epochs
        last["training"] = {"clean_epochs": epochs, "adversarial_epochs": 0}
    return react.resolve(settings.model_dump(), last)


def cells_of(grid: Grid, data: Path) -> list[Cell]:
    sweeps = (flatten(each.sweep) for each in grid.variants.values())
    count = sum(math.prod(len(values) for _, values in sweep) for sweep in sweeps)
    count *= math.prod(len(each) or 1 for each in (grid.sets, grid.sources, grid.shots, grid.seeds))
    if count > MOST_CELLS:
        raise InputError(
            f"The grid has {count:,} cells, and the limit is {MOST_CELLS:,}. Split it."
        )
    variants = list(_variants(grid))
    names = [name for name, *_ in variants]
    if len(set(names)) < len(names) or len(set(grid.sources)) < len(grid.sources):
        raise InputError("A sweep, or sources, has the same value twice. Drop one.")
    if grid.baseline and grid.baseline not in names:
        raise InputError(f"The baseline {grid.baseline} isn't one of {', '.join(names)}.")
    cells = []
    for files, source, shots, seed, (name, spec, changes) in itertools.product(
        sets_in_use(grid, data), grid.sources or [""], grid.shots, grid.seeds, variants
    ):
        settings: ReactSettings | zero_shot.Settings | None = None
        if spec.train:
            settings = _react_settings(grid, spec.train, changes, {"seed": seed, "shots": shots})
        elif spec.method in zero_shot.METHODS:
            own: Mapping[str, Any] = {"scorer": {"model": source}} if spec.white_box else {}
            layers = (zero_shot.PRESETS[grid.preset], grid.zero_shot, changes, own, {"seed": seed})
            settings = layered(zero_shot.Settings, *layers)
        title = f"{files} by {source}" if source else files
        cells.append(Cell(title, shots, seed, name, files, source, spec, settings))
    return cells
