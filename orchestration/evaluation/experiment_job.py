"""A grid from end to end: plan, work through its cells on Ray, and write the tables."""

import json
import os
import time
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from core.errors import InputError, MithridateError
from core.evaluation.figures import summarise
from core.evaluation.operation import Operation
from core.evaluation.scorers import SavedScoring
from core.models import hub
from core.settings import default_preset
from core.storage import FORMAT_VERSION, write_text
from core.texts.records import LABEL_NAMES
from orchestration.cluster.placement import GIB, Cluster
from orchestration.cluster.reservations import Planner
from orchestration.cluster.seats import Lost
from orchestration.cluster.sites import Site, ThisMachine
from orchestration.cluster.task_pool import TaskPool
from orchestration.commands import as_failure
from orchestration.evaluation import grid_report, worker
from orchestration.evaluation.agenda import Agenda, Task
from orchestration.evaluation.evaluate_outputs import as_json
from orchestration.evaluation.grid import GRIDS_FOLDER, cells_of, find_grid, load_grid
from orchestration.evaluation.grid_plan import Once, Plan, PlannedCell, Planning
from orchestration.evaluation.grid_report import Measured
from orchestration.evaluation.shelf import Shelf
from orchestration.evaluation.store import identity
from orchestration.evaluation.training import Training
from orchestration.evaluation.trial import Asking, Need, clean_cases, trial
from orchestration.progress import say
from orchestration.react.export import probe_warnings
from orchestration.react.plan import check_server
from orchestration.run_files import DETECTORS_FOLDER, RECORD_FILE
from orchestration.run_folder import RunFolder, read_record
from orchestration.site_choice import AnySite, run_at

_TASK_SECONDS = 3600  # for each GiB of its models, which it may have to download
_STEP_SECONDS = 300  # of a training
_PUBLISH_SECONDS = 60


@dataclass(frozen=True)
class Options:
    grid: Path
    data: Path | None = None
    preset: str | None = None
    config: Path | None = None
    workers: int | None = None


class Record(BaseModel):
    format_version: int = FORMAT_VERSION
    command: Literal["experiment"]


def planning_of(options: Options, cluster: Cluster, runs_code: bool = True) -> Planning:
    hub.quieten()
    path = find_grid(options.grid)
    grid = load_grid(path, options.config, options.preset, default_preset(cluster.gpu_sizes))
    is_shipped = path.resolve().parent == GRIDS_FOLDER.resolve()
    home = Path() if is_shipped else path.parent
    data = options.data or (Path("data") if is_shipped else home)
    return Planning(grid, data, home if runs_code else None, Once())


def run(options: Options, out: str, site: AnySite) -> tuple[str, int]:
    """The tables, and how many cells failed."""
    with run_at(site, out, resume=True) as folder:
        read_record(Record, folder.path)  # which refuses another command's folder
        try:
            site.rejoin(folder)
            planning = planning_of(options, site.survey())
            cells = cells_of(planning.grid, planning.data)
            plan = planning.plan(cells, site.survey(), options.workers)
            plan.folder = grid_report.choose_folder(folder.path, options.grid.stem, plan)
            if all(cell.problem for cell in plan.cells):
                causes = list(dict.fromkeys(cell.problem for cell in plan.cells))
                raise InputError("\n".join(["No cell can be run. See --dry-run.", *causes[:10]]))
            write_text(folder.path / RECORD_FILE, Record(command="experiment").model_dump_json())
            folder.publish(must=True)
            if isinstance(site, Site):
                carry_out(plan, folder, site)
            elif open_agenda(plan, folder.path).is_over:  # as after attaching to its job
                carry_out(plan, folder, ThisMachine())
            else:
                site.run(folder, "experiment", plan, plan.model_names(), _key_variables(plan))
        except (MithridateError, KeyboardInterrupt, OSError) as error:
            advice = "To continue, repeat the command." * (not isinstance(error, InputError))
            raise as_failure(error, advice) from None
        say(f"The tables and plots are in {folder.name_of(plan.folder)}.")
        return grid_report.read(folder.path, plan)


def _key_variables(plan: Plan) -> list[str]:
    return [each.api_key_variable for each in plan.servers() if each.api_key_variable]


def _cell(plan: Plan, cell: PlannedCell) -> Asking[Measured]:
    scorer, bench = cell.detector, plan.benches[cell.set]
    assert scorer
    made_by, warnings = cell.made_by, []
    if isinstance(scorer, Training):
        made_by = made_by | {"folder": f"{DETECTORS_FOLDER}/{scorer.key}"}
        [[trained]] = yield [Need(scorer, [""])]
        scorer = trained.classifier_alone() if cell.classifier_alone else trained
        made_by["probe"] = trained.has_probe and not cell.classifier_alone
        warnings = [] if cell.classifier_alone else probe_warnings(Path(trained.names[0]))
        assert scorer
    outcome = yield from trial(bench, scorer, cell.examples, cell.statistic)
    summary = summarise(outcome)
    metrics = as_json(outcome, summary) | made_by
    return Measured(summary, metrics | {"warnings": [*metrics["warnings"], *warnings]})


def _save_written(plan: Plan, name: str, folder: Path) -> Asking[None]:
    """A set that a source wrote, as a file that any command reads."""
    cases = yield from clean_cases(plan.benches[name])
    rows = (
        {"id": x.id, "text": x.text, "label": LABEL_NAMES[x.label], "group": x.group} | x.columns
        for x in cases
    )
    path = folder / plan.folder / f"{grid_report.file_name(name)}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, "".join(f"{json.dumps(row)}\n" for row in rows))


def open_agenda(plan: Plan, folder: Path) -> Agenda[Any]:
    """Its numbers are those of the plan's cells; the sets to be written come after them."""
    askings: dict[int, Asking[Any]] = {
        number: _cell(plan, cell) for number, cell in enumerate(plan.cells) if cell.detector
    }
    used = {cell.set for cell in plan.cells if cell.detector}
    for number, name in enumerate(sorted(used), len(plan.cells)):
        if plan.benches[name].source:
            askings[number] = _save_written(plan, name, folder)
    return Agenda(Shelf(folder), askings)


def carry_out(plan: Plan, folder: RunFolder, site: Site) -> None:
    agenda = open_agenda(plan, folder.path)
    try:
        if not agenda.is_over:
            _work(plan, agenda, folder, site)
    finally:  # after Ctrl-C too, with the cells that are finished
        grid_report.write(folder.path, plan, agenda.results, agenda.failures)


def _work(plan: Plan, agenda: Agenda[Any], folder: RunFolder, site: Site) -> None:
    cluster = site.survey()
    planner = Planner(site.survey, plan.request(list(plan.operations()), cluster))
    say(
        f"{len(plan.cells):,} cells with the {plan.grid.preset} preset, "
        f"{planner.placement.workers} at a time ({cluster})."
    )
    secrets = {name: os.environ[name] for name in _key_variables(plan) if name in os.environ}
    operations: dict[str, Operation] = {}
    once = Once()

    @cache
    def packed(name: str) -> bytes:
        operation = operations[name]
        # A grid has too many detectors for each node to keep them all.
        in_passing = isinstance(operation, SavedScoring) and operation.has_siblings
        return worker.pack(operation, site.locator(operation.model_names(), in_passing), secrets)

    with site.session(planner.placement, ()):
        pool: TaskPool[Task] = TaskPool(planner, b"")
        published_at = time.monotonic()
        while not agenda.is_over:
            while pool.has_room and agenda.queue:
                task = agenda.queue.popleft()
                try:
                    if server := task.operation.server:
                        once(server, partial(check_server, server))
                except MithridateError as error:
                    _take(agenda, task, worker.Refused(str(error)), len(plan.cells))
                    continue
                operations[name := identity(task.operation)] = task.operation
                seconds = _seconds(task.operation, cluster)
                pool.start(task, seconds, worker.perform, packed(name), task.texts)
            for task, outcome in pool.finished():
                _take(agenda, task, outcome, len(plan.cells))
            if time.monotonic() - published_at > _PUBLISH_SECONDS:
                folder.publish()
                published_at = time.monotonic()
                say(f"{len(agenda.queue):,} tasks are queued.")
        pool.close()


def _seconds(operation: Operation, cluster: Cluster) -> float:
    weights = operation.weight_bytes(bool(cluster.gpus), cluster.has_bf16)
    steps = operation.total_steps if isinstance(operation, Training) else 0
    return _TASK_SECONDS * max(weights / GIB, 1) + _STEP_SECONDS * steps


def _take(agenda: Agenda[Any], task: Task, outcome: Any, cells: int) -> None:
    title = task.operation.title
    if isinstance(outcome, Lost):
        say(f"Trouble with {title}: {outcome.cause}.")
        agenda.retry(task, outcome.cause, outcome.blameless)
    elif isinstance(outcome, worker.Refused):
        say(f"Failed: {title}. {outcome.cause}")
        agenda.fail(task, outcome.cause)
    else:
        agenda.finish(task, outcome)
        if not agenda.has_more(task.operation):
            done = sum(number < cells for number in agenda.results)
            say(f"Done: {title}. {done:,} of {cells:,} cells are finished.")
