"""What a grid needs, and what it would substitute. It fetches no weights, and runs no plug-in."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from core.errors import InputError
from core.evaluation.attacks import catalogue
from core.evaluation.plugins import is_plugin
from core.models import hub
from core.settings import differences
from core.texts.records import HUMAN
from orchestration.cluster.placement import GIB, TASK, Cluster, gpu_need, place
from orchestration.evaluation.bench import attack_file
from orchestration.evaluation.experiment_job import (
    Options,
    planning_of,
)
from orchestration.evaluation.grid import (
    Cell,
    Grid,
    attack_settings,
    attacks_of,
    cells_of,
    find_grid,
    load_grid,
)
from orchestration.evaluation.grid_plan import Plan, Planning
from orchestration.evaluation.tables import ABSENT, as_text, table
from orchestration.evaluation.training import Training

_GATED = ("meta-llama/",)  # of those that the presets name; the hub tells of others


def dry_run(options: Options, cluster: Cluster) -> str:
    planning = planning_of(options, cluster, runs_code=False)
    grid, cells = planning.grid, cells_of(planning.grid, planning.data)
    plan = planning.plan(cells, cluster, options.workers)
    sections = {
        "Data": table(["File", "Texts"], _data(planning, cells)),
        "Models": table(["Model", "For", "Parameters", "Access"], _models(planning, cells)),
        "Memory and disk": "\n".join(_resources(plan, cluster)),
        "Substitutes": "\n".join(_substitutes(options, planning, cells)) or "None.",
        "Code that it would import, and servers": "\n".join(_outside(plan, grid, cells)),
        "Cells that would fail": "\n".join(_failing(plan)),
    }
    ready = sum(not cell.problem for cell in plan.cells)
    lines = [
        f"# {as_text(grid.title)}",
        f"{len(cells):,} cells with the {grid.preset} preset, of which {ready:,} can be run.",
        as_text(" ".join(grid.notes.split())),
        *(f"## {title}\n\n{text}" for title, text in sections.items() if text),
    ]
    return "\n\n".join(filter(None, lines))


def _attacks(grid: Grid, cells: list[Cell]) -> list[tuple[str, str]]:
    """Each with its set."""
    return [
        (x, spec) for x in dict.fromkeys(c.files for c in cells) for spec in attacks_of(grid, x)
    ]


def _data(planning: Planning, cells: list[Cell]) -> Iterator[list[str]]:
    grid = planning.grid
    specs = [grid.sets[cell.files] for cell in cells]
    for name in dict.fromkeys(x for spec in specs for x in (spec.train, spec.test) if x):
        try:
            labels = [each.label for each in planning.read(name).cases]
            found = f"{labels.count(HUMAN):,} human, {len(labels) - labels.count(HUMAN):,} machine"
        except InputError:
            found = "can't be read" if (planning.data / name).exists() else "missing"
        yield [as_text(str(planning.data / name)), found]
    for spec in dict.fromkeys(spec for _, spec in _attacks(grid, cells)):
        with suppress(InputError):  # its cells say so
            if file := attack_file(spec, planning.data):
                yield [as_text(str(file[1])), "attacked" if file[1].exists() else "missing"]


def _roles(grid: Grid, cells: list[Cell]) -> dict[str, list[str]]:
    """The models that play each."""
    settings = attack_settings(grid)
    pairs = [each for cell in cells for each in cell.models().items()]
    pairs += [("source", cell.source) for cell in cells if cell.source]
    for _, spec in _attacks(grid, cells):
        if catalogue.is_attack(spec):
            name = catalogue.spelled(spec)
            pairs += [(name, model) for model in catalogue.models_of(name, settings).values()]
    roles = defaultdict(list)
    for role, model in dict.fromkeys(pairs):
        roles[role].append(model)
    return dict(roles)


def _models(planning: Planning, cells: list[Cell]) -> Iterator[list[str]]:
    roles = _roles(planning.grid, cells)
    for name in dict.fromkeys(model for own in roles.values() for model in own):
        size, access = ABSENT, "a folder" if Path(name).is_dir() else "open"
        try:
            size = f"{planning.once.describe(name, 'it').parameters / 1e6:,.0f} million"
            access = "gated, and you have access" if name.startswith(_GATED) else access
        except InputError as error:
            is_gated = hub.GATED in str(error) or name.startswith(_GATED)
            access = "gated: ask on the hub, and log in" if is_gated else "can't be reached"
        yield [as_text(name), ", ".join(x for x, own in roles.items() if name in own), size, access]


def _resources(plan: Plan, cluster: Cluster) -> Iterator[str]:
    on_gpu = bool(cluster.gpus)
    if operations := list(plan.operations()):
        placement = place(cluster, plan.request(operations, cluster))
        weights = max(each.weight_bytes(on_gpu, cluster.has_bf16) for each in operations)
        of_gpu = f", and {gpu_need(cluster, weights) / GIB:.1f} GiB of a GPU" * on_gpu
        memory = placement.shares[TASK].memory
        yield f"- Each worker needs about {memory / GIB:.1f} GiB of memory{of_gpu}."
        yield f"- It would run {placement.workers} at a time ({cluster})."
    trainings = {x.key: x for x in operations if isinstance(x, Training)}.values()
    if size := sum(4 * each.models["target"].parameters for each in trainings):
        yield f"- {len(trainings):,} detectors would be trained, and take {size / GIB:.1f} GiB."
    if any(cell.problem for cell in plan.cells):
        yield "- Cells that would fail aren't counted."


def _substitutes(options: Options, planning: Planning, cells: list[Cell]) -> Iterator[str]:
    grid = planning.grid
    try:
        paper = load_grid(find_grid(options.grid), options.config, "paper", "paper")
        theirs = _roles(paper, cells_of(paper, planning.data))
    except InputError:  # it holds together only under its own preset
        paper, theirs = grid, {}
    for role, models in _roles(grid, cells).items():
        if role in theirs and models != theirs[role]:
            yield as_text(f"- {role}: {', '.join(models)} for {', '.join(theirs[role])}")
    for name in dict.fromkeys(cell.files for cell in cells):
        if other := grid.sets[name].stands_in_for:
            yield f"- data: {name} for {other}, whose files are missing"
    for name, spec in _attacks(grid, cells):
        if (attack := spec.partition("="))[1] and catalogue.is_attack(attack[0]):
            yield as_text(f"- {attack[0]} on {name}: the file {attack[2]}")
    sizes = {"shots", "seeds", "test_texts", "attacked_texts", "variants", "react", "zero_shot"}
    for change in differences(paper.model_dump(include=sizes), grid.model_dump(include=sizes)):
        yield as_text(f"- {change.replace(' was None, and is now', ' is')}")
    if grid.preset != "paper":
        yield f"- the {grid.preset} preset's procedure for the papers' own: see docs/settings.md"


def _outside(plan: Plan, grid: Grid, cells: list[Cell]) -> Iterator[str]:
    names = [spec for _, spec in _attacks(grid, cells)] + [cell.spec.method for cell in cells]
    yield from (f"- {name}" for name in dict.fromkeys(filter(is_plugin, names)))
    for url in sorted({each.url for each in plan.servers()}):
        yield as_text(f"- Texts would be sent to {url}")


def _failing(plan: Plan) -> Iterator[str]:
    problems = [cell.problem for cell in plan.cells if cell.problem]
    for problem in dict.fromkeys(problems):
        yield f"- {problems.count(problem):,}: {as_text(problem)}"
