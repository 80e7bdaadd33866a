import gzip
import json
import tomllib

import pytest
import tomli_w
from safetensors.numpy import load

from core.detection.trained import Trained
from core.errors import InputError
from core.evaluation.operation import Operation
from core.models import hub, trunks
from core.settings import flatten, merge
from core.texts.records import Example
from orchestration.cluster.placement import GIB, Cluster, Node
from orchestration.evaluation import experiment_job, grid_report, worker
from orchestration.evaluation.agenda import Agenda
from orchestration.evaluation.dry_run import dry_run
from orchestration.evaluation.grid import GRIDS_FOLDER, cells_of, load_grid
from orchestration.evaluation.grid_plan import Plan
from orchestration.evaluation.store import Store
from orchestration.evaluation.training import Training
from orchestration.evaluation.trial import Need
from orchestration.react.data import load_examples, select
from orchestration.react.demo import demo_examples
from orchestration.react.record import Record
from orchestration.run_folder import read_record
from tests.support import tiny
from tests.support.runs import Run, free_port

MACHINE = Cluster((Node(2, 16 * GIB),), private=True)
GRIDS = sorted(path.stem for path in GRIDS_FOLDER.glob("*.toml"))
PLUGINS = """
def tin(texts):
    return [text.count("tin") for text in texts]
"""


def small(folders, scorers):
    """Tiny models for every role."""
    react = tiny.overrides(folders, training={"clean_epochs": 1, "adversarial_epochs": 1})
    return {
        "shots": [4],
        "seeds": [66, 2025],
        "react": react,
        "zero_shot": {"scorer": {"model": scorers["scorer"], "performer": scorers["twin"]}},
        "evaluation": {
            "generator": react["generator"],
            "gate": react["gate"],
            "translation": dict.fromkeys(("model", "back_model"), scorers["broken_filler"]),
            "source": {"new_tokens": 60, "min_words": 4},
        },
    }


def carry_out(options, out):
    """All that a run does, with its tasks in this process. Returns the results and the tasks."""
    planning = experiment_job.planning_of(options, MACHINE)
    plan = planning.plan(cells_of(planning.grid, planning.data), MACHINE, None)
    plan.folder = grid_report.choose_folder(out, options.grid.stem, plan)
    plan = Plan.model_validate_json(plan.model_dump_json())  # as it goes to a cluster
    agenda, tasks = experiment_job.open_agenda(plan, out), []
    while not agenda.is_over:
        tasks.append(task := agenda.queue.popleft())
        outcome = worker.perform(b"", worker.pack(task.operation, str, {}), task.texts)
        if isinstance(outcome, worker.Refused):
            agenda.fail(task, outcome.cause)
        else:
            agenda.finish(task, outcome)
    grid_report.write(out, plan, agenda.results, agenda.failures)
    return json.loads((out / plan.folder / "results.json").read_text()), tasks


def write_grid(folder, grid):
    tiny.write_examples(folder / "train.jsonl", tiny.examples(8))
    tiny.write_examples(folder / "test.jsonl", tiny.examples(5))
    (folder / "mine.py").write_text(PLUGINS)
    sets = {"preset": "cpu", "sets": {"toy": {"train": "train.jsonl", "test": "test.jsonl"}}}
    (folder / "grid.toml").write_text(tomli_w.dumps(merge(sets, grid)))
    return experiment_job.Options(folder / "grid.toml")


@pytest.fixture(autouse=True)
def no_collecting(monkeypatch):
    """It takes a second in a process as full as this one, and tiny networks need none."""
    monkeypatch.setattr(worker.gc, "collect", int)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("grids")


@pytest.mark.parametrize("name", GRIDS)
def test_every_shipped_grid_at_a_tiny_size(name, home, folders, scorers):
    path = GRIDS_FOLDER / f"{name}.toml"
    for preset in ("paper", "gpu"):
        assert cells_of(load_grid(path, None, preset, ""), home)
    grid = load_grid(path, None, "cpu", "")
    (first, spec), *others = grid.sets.items()
    config = small(folders, scorers) | {"test_texts": 4, "attacked_texts": 1}
    config["sets"] = {other: False for other, _ in others}
    sources = [scorers["scorer"], scorers["twin"]]
    if name.startswith("d3m"):
        config |= {"shots": [0], "seeds": [66], "sources": sources[: len(grid.sources)]}
        config["zero_shot"]["perturbations"] = {"count": 2}
        sweep = dict(flatten(grid.variants["d3m"].sweep))
        sweep = {key: sources if "model" in key else own[:2] for key, own in sweep.items()}
        lines = "".join(f"{key} = {json.dumps(own)}\n" for key, own in sweep.items())
        config["variants"] = {"d3m": {"sweep": tomllib.loads(lines)}}
        texts = (" ".join(each.text.split()[:14]) for each in demo_examples()[:4])
        files = {spec.test: [Example(str(n), x, n % 2, str(n)) for n, x in enumerate(texts)]}
    else:
        files = {spec.train: tiny.examples(8), spec.test: tiny.examples(5)}
        attacks = (each.rpartition("=")[2] for each in spec.attacks if "/" in each)
        files |= {each: tiny.examples(3)[1::2] for each in attacks}
    for file, rows in files.items():
        (home / file).parent.mkdir(exist_ok=True)
        (home / file).write_bytes(gzip.compress(tiny.write_examples(home / "x", rows).read_bytes()))
    (home / "tiny.toml").write_text(tomli_w.dumps(config))

    options = experiment_job.Options(path, home, "cpu", home / "tiny.toml")
    results, _ = carry_out(options, home / "out")
    assert [each.get("failure") for each in results["cells"]] == [None] * len(results["cells"])
    assert {each["variant"].split()[0] for each in results["means"]} == set(grid.variants)
    assert all(each["set"].startswith(first) and each["auroc"] >= 0 for each in results["cells"])
    assert results["comparisons"]
    assert (home / f"out/results/{name}-cpu/figures.png").exists()
    assert len(list(home.glob(f"out/results/{name}-cpu/*.jsonl"))) == len(grid.sources)


def test_cells_share_work_and_a_second_run_has_none(folders, scorers, tmp_path):
    variants = {name: {"method": name} for name in ("lrr", "binoculars", "rank")}
    variants |= {"react": {"train": "react"}, "same": {"train": "react"}}
    grid = small(folders, scorers) | {"variants": variants, "attacks": ["case"]}
    options = write_grid(tmp_path, grid)
    results, tasks = carry_out(options, tmp_path / "out")
    done = [(task.operation.key, text) for task in tasks for text in task.texts]
    assert len(done) == len(set(done))
    kinds = [operation.kind for operation in {x.operation.key: x.operation for x in tasks}.values()]
    assert sorted(kinds) == ["attack", "saved", "saved", "training", "training", "zero-shot"]
    assert carry_out(options, tmp_path / "out") == (results, [])
    assert [each["method"] for each in results["cells"][:3]] == ["lrr", "binoculars", "rank"]
    [tables] = tmp_path.glob("out/results/*/tables.md")
    assert "classifier alone" in tables.read_text()  # the atlas doesn't fit a tiny target

    alone = write_grid(tmp_path, grid | {"variants": {"rank": variants["rank"]}})
    ranks = [each["regression"] for each in results["cells"] if each["variant"] == "rank"]
    assert [each["regression"] for each in carry_out(alone, tmp_path / "2")[0]["cells"]] == ranks

    next(tmp_path.glob("out/detectors/*/model.safetensors")).unlink()
    next(tmp_path.glob(f"out/cache/{tasks[0].operation.key}/*")).write_text("{")
    again, tasks = carry_out(write_grid(tmp_path, grid), tmp_path / "out")
    assert again == results
    assert sorted(task.operation.kind for task in tasks) == ["attack", "training"]


def test_binoculars_fails_alone_and_a_changed_grid_keeps_the_old_results(scorers, tmp_path):
    pair = {"scorer": {"model": scorers["scorer"], "performer": scorers["stranger"]}}
    grid = {"zero_shot": pair, "variants": {x: {"method": x} for x in ("binoculars", "lrr")}}
    failed, done = carry_out(write_grid(tmp_path, grid), tmp_path / "out")[0]["cells"]
    assert "one vocabulary" in failed["failure"]
    assert done["models"]["scorer"]["name"] == scorers["scorer"]
    carry_out(write_grid(tmp_path, grid | {"test_texts": 4}), tmp_path / "out")
    assert {each.name for each in tmp_path.glob("out/results/*")} == {"grid-cpu", "grid-cpu-2"}


def test_one_file_is_halved_by_group_and_a_stand_in_goes_with_its_set(tmp_path):
    sets = {"toy": {"test": "train.jsonl"}, "gone": False}
    sets["spare"] = {"train": "x", "test": "x", "stands_in_for": "gone"}
    grid = {"sets": sets, "shots": [8], "variants": {"tin": {"method": "mine:tin"}}}
    planning = experiment_job.planning_of(write_grid(tmp_path, grid), MACHINE, runs_code=False)
    plan = planning.plan(cells_of(planning.grid, tmp_path), MACHINE, None)
    [cell], tested = plan.cells, plan.benches["toy"].cases
    assert len(cell.examples) == len(tested) == 8
    assert not {each.group for each in cell.examples} & {each.group for each in tested}


def test_a_grids_training_is_the_one_that_train_does(job, finished):
    record = read_record(Record, finished.out)
    shots, _ = select(load_examples(job.train), None, record.settings)
    [files] = Training.of("", record.settings, record.models, shots.examples).open()([""])
    theirs = load(finished.weights)
    for name, weight in load(files["model.safetensors"]).items():
        assert weight == pytest.approx(theirs[name], abs=1e-3), name


def test_sharing_untrained_layers_changes_no_score(folders, tmp_path):
    texts, methods = [each.text for each in tiny.examples(2)], []
    for seed in (1, 2):
        settings = tiny.settings(folders, seed=seed, training={"adversarial_epochs": 0})
        models = {"target": hub.describe(folders["target"], "")}
        [files] = Training.of("", settings, models, tiny.examples(3)).open()([""])
        (folder := tmp_path / str(seed)).mkdir()
        for name, content in files.items():
            (folder / name).write_bytes(content)
        methods.append(Trained(folder).open())
    apart = [list(map(method.whole, texts)) for method in methods]
    trunks.forget_states()
    for method in methods:
        method.share_trunk()
    assert [list(map(method.whole, texts)) for method in methods] == apart
    assert apart[0] != apart[1]
    assert len(trunks._memory.passes) == len(texts)


def test_a_dry_run_lists_needs_and_substitutes_and_runs_nothing(tmp_path, monkeypatch):
    def describe(name, *_):
        if "flan" in name:
            raise InputError(f"The model {name} {hub.GATED}")
        return hub.Model(name, "0" * 40, 20_000_000_000 if "neox" in name else 1_000_000)

    monkeypatch.setattr(hub, "describe", describe)
    sets = {
        "toy": {"stands_in_for": "real"},
        "real": {"train": "gone.csv", "test": "gone.csv"},
        "other": {"train": "train.jsonl", "test": "test.jsonl", "attacks": ["back-translation"]},
    }
    variants = {
        "react": {"train": "react"},
        "huge": {"method": "rank", "settings": {"scorer": {"model": "neox"}}},
        "mine": {"method": "absent:code"},
    }
    said = dry_run(
        write_grid(tmp_path, {"shots": [4], "sets": sets, "variants": variants}), MACHINE
    )
    for expected in (
        "6 cells with the cpu preset, of which 2 can be run",
        "8 human, 8 machine",
        "generator: HuggingFaceTB/SmolLM2-135M-Instruct for meta-llama/Llama-3.2-3B-Instruct",
        "data: toy for real",
        "gated: ask",
        "1 detectors would be trained",
        "- absent:code",
        "- 1: 1 worker would need about 112.8 GiB",
    ):
        assert expected in said


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"shot": [4]}, "shot: no such key"),
        ({"variants": {"a": {"train": "react"}}}, "give shots"),
        ({"variants": {"a": {"method": "lr"}}}, "choose from d3m"),
        ({"variants": {"a": {"method": "lrr", "model": "x"}}}, "exactly one"),
        ({"variants": {"../a": {"method": "lrr"}}}, "only letters"),
        ({"variants": {"a": {"method": "d3m", "sweep": {"count": [2]}}}}, "perturbations.count"),
        ({"variants": {"a": {"method": "d3m", "sweep": {"seed": [1, 2]}}}}, "the grid's seeds"),
        ({"seeds": list(range(20_001))}, "the limit is 20,000"),
        ({"shots": [5]}, "must be even"),
        ({"baseline": "b"}, "isn't one of a"),
        ({"sets": {"toy": {"stands_in_for": "toy"}}}, "itself a stand-in"),
        ({"variants": []}, "must be tables"),
    ],
)
def test_a_wrong_grid(tmp_path, changes, message):
    options = write_grid(tmp_path, {"variants": {"a": {"method": "lrr"}}} | changes)
    with pytest.raises(InputError, match=message):
        cells_of(experiment_job.planning_of(options, MACHINE).grid, tmp_path)


def test_on_ray_failed_cells_do_not_stop_the_rest(folders, scorers, tmp_path):
    server = {"url": f"http://127.0.0.1:{free_port()}/v1", "backend": "server", "retries": 0}
    variants = {
        "react": {"train": "react"},
        "counting": {"method": "mine:tin"},
        "raising": {"method": "rank", "settings": {"scorer": {"model": scorers["overflowing"]}}},
        "cut-off": {"train": "react", "settings": {"generator": server}},
        "absent": {"model": str(tmp_path / "gone")},
    }
    write_grid(tmp_path, small(folders, scorers) | {"variants": variants, "attacks": ["case@1"]})
    arguments = ["experiment", "grid.toml", "--out", "out", "--workers", 1]
    with Run(tmp_path, *arguments, module="mithridate") as run:
        run.finish(code=3)
    results = json.loads((tmp_path / "out/results/grid-cpu/results.json").read_text())
    failed = {each["variant"] for each in results["cells"] if "failure" in each}
    assert failed == {"raising", "cut-off", "absent"}
    assert "| counting | 100.0 ± 0.0" in run.stdout
    assert "Differences from react" in run.stdout
    assert len(list(tmp_path.glob("out/detectors/*/model.safetensors"))) == 2


def test_a_lost_task_is_tried_again_but_not_for_ever(tmp_path):
    def asking(operation):
        [[answer]] = yield [Need(operation, ["text"])]
        return answer

    good, bad = (Operation(title=name, key=name) for name in ("good", "bad"))
    agenda = Agenda(Store(tmp_path), {0: asking(bad), 1: asking(good), 2: asking(bad)})
    for is_blameless in (True, False, False, True, False):
        assert not agenda.failures
        agenda.retry(agenda.queue.popleft(), "it died", is_blameless)
    agenda.finish(agenda.queue.popleft(), ["answer"])
    assert agenda.failures == dict.fromkeys((0, 2), "Given up after 3 attempts: it died.")
    assert (agenda.results, agenda.is_over) == ({1: "answer"}, True)
