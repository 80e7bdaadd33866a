"""A grid's cells with their texts and exact models. What can't be had fails only its own cells."""

import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel, Field

from core.detection.calibrating import text_digest
from core.detection.loading import Saved, is_detector, load_saved
from core.detection.settings import SINGLE_PASS
from core.detection.zero_shot import ZeroShot
from core.errors import InputError, MithridateError
from core.evaluation.operation import Operation, key_of
from core.evaluation.plugins import PluginScoring
from core.evaluation.rows import Case
from core.evaluation.scorers import (
    ForeignScoring,
    SavedScoring,
    ZeroShotScoring,
    describe_classifier,
)
from core.models import hub
from core.models.generators.settings import GeneratorSettings
from core.react.settings import Settings
from core.texts.options import USUAL
from orchestration.cluster.placement import Cluster, ScoringRequest, place
from orchestration.evaluation.bench import Bench, Layout, lay_out
from orchestration.evaluation.grid import BUILT_IN, Cell, Grid, attack_settings, attacks_of
from orchestration.evaluation.inputs import Labelled
from orchestration.evaluation.training import Training

_TEXTS_A_CELL = 100  # as placement counts them: any cell is worth a worker of its own
_OWN_HOST = re.compile(r"localhost|127(\.\d+){3}|::1|0\.0\.0\.0")
T = TypeVar("T")
AnyDetector = Annotated[
    Training | ZeroShotScoring | SavedScoring | ForeignScoring | PluginScoring,
    Field(discriminator="kind"),
]


class PlannedCell(BaseModel):
    set: str
    shots: int
    seed: int
    variant: str
    detector: AnyDetector | None = None
    made_by: dict[str, Any] = {}  # its own detector, whoever else's pass it shares
    classifier_alone: bool = False
    statistic: str = ""
    examples: list[Case] = []  # for a raw statistic's regression
    problem: str = ""  # why it can't be run

    def __str__(self) -> str:
        shots = f"{self.shots} shots, " * bool(self.shots)
        return f"{self.variant} on {self.set}, {shots}seed {self.seed}"


class Plan(BaseModel):
    """All that a job needs: it names no file of the user's but a model's folder or a plug-in."""

    grid: Grid
    benches: dict[str, Bench]  # by set
    cells: list[PlannedCell]
    workers: int | None = None
    folder: str = ""  # for its results, within the run's

    def digest(self) -> str:
        benches = [(x.digest(), sorted(x.attack_keys())) for x in self.benches.values()]
        cells = [(x.detector and x.detector.key, [y.text for y in x.examples]) for x in self.cells]
        # These count only where they are used, so that results stored without them are found.
        specs = self.grid.variants.items()
        unused: Any = {
            "variants": {x: {"classifier_alone"} for x, y in specs if not y.classifier_alone}
        }
        if self.grid.attack_humans:
            unused["attack_humans"] = True
        return key_of(self.grid.model_dump(mode="json", exclude=unused), benches, cells)

    def request(self, operations: list[Operation], cluster: Cluster) -> ScoringRequest:
        """Every worker has room for the largest of `operations`."""
        on_gpu, cells = bool(cluster.gpus), len(self.cells)
        weights = max(each.weight_bytes(on_gpu, cluster.has_bf16) for each in operations)
        tasks = cells * sum(len(bench.cases) for bench in self.benches.values())
        return ScoringRequest(weights, on_gpu, _TEXTS_A_CELL * cells, tasks, self.workers)

    def operations_of(self, cell: PlannedCell) -> list[Operation]:
        if not cell.detector:
            return []
        bench = self.benches[cell.set]
        return [
            x for x in (bench.source, *bench.attacks, cell.detector) if isinstance(x, Operation)
        ]

    def operations(self) -> Iterator[Operation]:
        return (each for cell in self.cells for each in self.operations_of(cell))

    def model_names(self) -> list[str]:
        return list(dict.fromkeys(name for x in self.operations() for name in x.model_names()))

    def servers(self) -> set[GeneratorSettings]:
        """Those that texts are sent to."""
        return {each.server for each in self.operations() if each.server}


class Once:
    """Many cells ask for the same thing, so each answer is kept, and each refusal too."""

    def __init__(self) -> None:
        self._outcomes: dict[Hashable, Any] = {}

    def __call__(self, key: Hashable, work: Callable[[], T]) -> T:
        if key not in self._outcomes:
            try:
                self._outcomes[key] = work()
            except MithridateError as error:
                self._outcomes[key] = error
        if isinstance(self._outcomes[key], MithridateError):
            raise InputError(str(self._outcomes[key]))
        outcome: T = self._outcomes[key]
        return outcome

    def describe(self, name: str, setting: str, revision: str | None = None) -> hub.Model:
        return self(("model", name), lambda: hub.describe(name, setting, revision))


@dataclass(frozen=True)
class Planning:
    grid: Grid
    data: Path
    code: Path | None  # where plug-ins are; with None they are taken on trust, and not imported
    once: Once

    def plan(self, cells: list[Cell], cluster: Cluster, workers: int | None) -> Plan:
        benches, planned = {}, []
        for cell in cells:
            own = PlannedCell(set=cell.set, shots=cell.shots, seed=cell.seed, variant=cell.variant)
            try:
                benches[cell.set] = self.bench(cell)
                self._fill(own, cell)
                own.made_by = own.detector.provenance() if own.detector else {}
            except InputError as error:
                own.detector, own.problem = None, str(error)
            planned.append(own)
        plan = Plan(grid=self.grid, benches=benches, cells=planned, workers=workers)
        for own in plan.cells:
            try:
                _check_room(plan, plan.operations_of(own), cluster)
            except InputError as error:
                own.detector, own.problem = None, str(error)
        _share_passes(plan.cells)
        return plan

    def read(self, name: str) -> Labelled:
        return self.once(("file", name), lambda: Labelled.read(self.data / name, USUAL))

    def _files(self, cell: Cell) -> tuple[Labelled | None, Labelled]:
        """To train on, and to test on."""
        spec = self.grid.sets[cell.files]
        if spec.train == spec.test:
            return self.once(("halves", spec.test), self.read(spec.test).halves)
        return self.read(spec.train) if spec.train else None, self.read(spec.test)

    def bench(self, cell: Cell) -> Bench:
        def make() -> Bench:
            grid, (train, test) = self.grid, self._files(cell)
            # All of the training file, so that every cell has the same test texts.
            trained_on = {text_digest(each.text) for each in train.cases} if train else set()
            for variant in grid.variants.values():
                trained_on |= self._trained_on(variant.model)
            layout = Layout(
                attacks_of(grid, cell.files),
                attack_settings(grid),
                grid.test_texts,
                grid.attacked_texts,
                attack_humans=grid.attack_humans,
                data=self.data,
                code=self.code,
                describe=self.once.describe,
            )
            return lay_out(layout, test, train, trained_on, cell.source)

        return self.once(("bench", cell.set), make)

    def _trained_on(self, model: str) -> set[str]:
        try:
            return self._saved(model).fitted_on() if _is_ours(model) else set()
        except InputError:  # its own cells will say so
            return set()

    def _saved(self, model: str) -> Saved:
        folder = None if model == BUILT_IN else Path(model)
        return self.once(("saved", model), lambda: load_saved(folder))

    def _fill(self, planned: PlannedCell, cell: Cell) -> None:
        train = self._files(cell)[0] if cell.shots else None
        shots = train.shots(cell.shots, cell.seed) if train else []
        if isinstance(cell.settings, Settings):
            models = {
                role: self.once.describe(name, f"{role}.model")
                for role, name in cell.models().items()
            }
            planned.detector = Training.of(f"training {planned}", cell.settings, models, shots)
            planned.classifier_alone = cell.spec.classifier_alone
        else:
            key = ("scorer", cell.variant, cell.settings)
            planned.detector = self.once(key, lambda: self._scorer(cell))
            planned.examples = [train.cases[each] for each in shots] if train else []

    def _scorer(self, cell: Cell) -> AnyDetector:
        spec, describe = cell.spec, self.once.describe
        if cell.settings:
            values = cell.settings.model_dump()
            method = ZeroShot.choose(spec.method, self.grid.preset, None, values, None, describe)
            if "performer" in method.models:  # now, since the other statistics may share its pass
                self.once(("pair", *method.model_names()), method.check_pair)
            return ZeroShotScoring.of(method)
        if spec.method:
            return PluginScoring.of(spec.method, self.code)
        if _is_ours(spec.model):
            return SavedScoring.of(cell.variant, self._saved(spec.model))
        label = None if spec.machine_label is None else str(spec.machine_label)
        return ForeignScoring.of(describe_classifier(spec.model), label)


def _is_ours(model: str) -> bool:
    return model == BUILT_IN or bool(model and is_detector(Path(model)))


def _check_room(plan: Plan, operations: list[Operation], cluster: Cluster) -> None:
    if operations:
        place(cluster, plan.request(operations, cluster))
    for url in {each.server.url for each in operations if each.server}:
        host = urlsplit(url).hostname or ""
        if len(cluster.nodes + cluster.spare) > 1 and _OWN_HOST.fullmatch(host):
            raise InputError(
                f"A cell may run on any node, and {host} is another machine on each. "
                "Give the server an address that they can all reach."
            )


def _share_passes(cells: list[PlannedCell]) -> None:
    """One pass gives every single-pass statistic, so those of one scorer all take the same."""
    singles = [
        (cell, cell.detector)
        for cell in cells
        if isinstance(cell.detector, ZeroShotScoring) and cell.detector.method.method in SINGLE_PASS
    ]
    passes: dict[Hashable, ZeroShotScoring] = {}
    # Binoculars comes first, since it alone has a second model to run.
    for cell, own in sorted(singles, key=lambda each: "performer" not in each[1].models):
        scorer = own.method.settings.scorer
        # Under one name, so that another grid finds it too.
        plain = ZeroShot.model_validate(own.method.model_dump() | {"method": SINGLE_PASS[0]})
        first = own if "performer" in own.models else ZeroShotScoring.of(plain)
        shared = passes.setdefault((scorer.model, scorer.max_tokens, scorer.precision), first)
        cell.statistic = own.method.method
        cell.detector = own if "performer" in own.models else shared
