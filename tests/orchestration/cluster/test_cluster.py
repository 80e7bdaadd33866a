"""Real Ray on several nodes, some of which are killed."""

import json
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
import tomli_w
from pyarrow import parquet

from actors.scoring import pack
from benchmarks.support.loopback import loopback_nodes
from core.detection.settings import Settings, TaskSettings
from core.errors import InputError
from mithridate import Detector
from orchestration.cluster.placement import GIB, ROLES, ScoringRequest, TrainingRequest
from orchestration.cluster.reservations import Planner, Reservation, on_node
from orchestration.cluster.sites import AttachedCluster
from orchestration.cluster.task_pool import TaskPool
from orchestration.mirror import Mirror
from orchestration.scoring.fan_out import fan_out
from orchestration.session import ray
from tests.support.runs import Run, same_as, saved_step, wait_until
from tests.support.unruly import Unruly
from tests.support.zero_shot import SENTENCES


def raylet(node):
    return psutil.Process(node.all_processes["raylet"][0].process.pid)


def node_under(nodes, role):
    [node] = [
        node
        for node in nodes.live
        if any(f"ray::{role.title()}" in " ".join(x.cmdline()) for x in raylet(node).children())
    ]
    return node


def threads_of(finished):
    return json.loads((finished.out / "run.json").read_text())["threads"]


def test_killing_the_node_under_each_actor_leaves_the_same_weights(finished, job, tmp_path):
    out, cpus = tmp_path / "out", threads_of(finished)
    with loopback_nodes() as nodes:
        nodes.add(0)
        for _ in range(2):  # neither has the memory for all four
            nodes.add(cpus, 2 * GIB)
        with Run(tmp_path, *job.arguments, "--out", out, RAY_ADDRESS=nodes.address) as run:
            spared, count = list(ROLES), 0
            while spared:
                step = max(37 * bool(count), saved_step(out) + 3)
                run.wait_for(lambda step=step: saved_step(out) >= step)
                victim = node_under(nodes, spared[0])
                spared = [role for role in spared if node_under(nodes, role) is not victim]
                nodes.kill(victim)
                nodes.add(cpus, 2 * GIB)
                count += 1
                run.wait_for(lambda count=count: f"({count} of 5)" in run.stderr)
            assert count > 1
            run.finish()
        carried = {each.name for home in nodes.homes for each in home.glob(".mithridate/models/*")}
        assert run.stderr.startswith(f"Running on the Ray cluster at {nodes.address}")
    models = json.loads((out / "run.json").read_text())["models"]
    assert {each["revision"] for each in models.values()} <= carried
    assert run.stdout.startswith("On 16 test texts")  # and none of Ray's own reports
    assert same_as(finished, out)


@pytest.fixture
def attached():
    with loopback_nodes() as nodes, ExitStack() as stack:
        nodes.add(1)
        yield nodes, AttachedCluster(nodes.address, stack)


def test_a_fan_out_gains_a_node_loses_it_and_gives_way_to_others(attached, tmp_path):
    nodes, site = attached
    with pytest.raises(InputError, match="2 workers would need a core each"):
        Planner(site.survey, ScoringRequest(0, False, 99, 99, workers=2))
    method, texts, finished = Unruly(tmp_path, Settings()), [], []
    pool = TaskPool(Planner(site.survey, ScoringRequest(0, False, 99, 99)), pack(method, str))

    def endless():
        while len(texts) < most:
            texts.append(f"slow 3 {len(texts)}")
            yield len(texts) - 1, texts[-1]

    def go_on_until(condition):
        wait_until(lambda: finished.append(next(results)) or condition(), pause=0)

    def is_at_work(node):
        loaded = [line.split()[-1] for line in method.lines(f"load {raylet(node).pid} ")]
        return any(line.split()[-1] in loaded for line in method.lines("slow")[-30:])

    most, results = 10_000, fan_out(endless(), pool, TaskSettings())
    go_on_until(lambda: finished)
    second = nodes.add(1)
    go_on_until(lambda: is_at_work(second))
    nodes.kill(second)
    go_on_until(lambda: pool.size == 1)
    third = nodes.add(1)
    go_on_until(lambda: is_at_work(third))

    # Every core is taken when a training run asks for room.
    shares = Planner(
        site.survey, TrainingRequest(dict.fromkeys(ROLES[:3], 0), False)
    ).placement.shares
    training = Reservation("another", shares)
    go_on_until(lambda: training.wait(0.01))
    before = len(finished)
    go_on_until(lambda: len(finished) > before + 2)
    loads = len(method.lines("load"))
    training.release()
    go_on_until(lambda: len(method.lines("load")) > loads)

    most = 0
    finished += results
    method.slow_seconds = 0
    assert sorted(finished, key=lambda each: each[0]) == list(enumerate(map(method.score, texts)))


def test_two_runs_share_a_cluster_lose_its_head_and_resume(
    finished, job, scorers, t5, s3, tmp_path
):
    texts = [f"{SENTENCES[n % 5]} That was in {1900 + n}." for n in range(20)]
    (tmp_path / "in.json").write_text(json.dumps([{"text": text} for text in texts]))
    chosen = {
        "scorer": {"model": scorers["scorer"]},
        "filler": {"model": t5},
        "perturbations": {"count": 4, "chunk_size": 2},
    }
    (tmp_path / "few.toml").write_text(tomli_w.dumps(chosen))
    trained, scored = Mirror(s3.new_uri()), Mirror(s3.new_uri())
    training = [*job.arguments, "--out", trained.uri, "--resume"]
    scoring = ["in.json", "--config", "few.toml", "--out", scored.uri, "--resume", "--workers", 1]

    def both(nodes, stack):
        nodes.add(0)
        nodes.add(2 * threads_of(finished))
        return [
            stack.enter_context(Run(tmp_path, *words, module=module, RAY_ADDRESS=nodes.address))
            for words, module in (
                (scoring, "orchestration.d3m_run"),
                (training, "orchestration.react_run"),
            )
        ]

    def has(mirror, word):
        return any(word in name for name in mirror.names())

    with loopback_nodes() as nodes, ExitStack() as stack:
        runs = both(nodes, stack)
        held = {}
        # Whichever saves first is frozen, with its share, until the other has too.
        while len(held) < 2:
            for run, mirror, word in zip(
                runs, (scored, trained), ("progress/", "manifest"), strict=True
            ):
                if run not in held and has(mirror, word):
                    held[run] = psutil.Process(run.process.pid).suspend()
                assert run.process.poll() is None, run.stderr
            time.sleep(0.2)
        nodes.kill(nodes.live[0])
    assert not has(scored, "scores.parquet") and not has(trained, "metrics.json")

    (tmp_path / "seldom.toml").write_text("recovery.checkpoint_seconds = 120")
    training += ["--config", "seldom.toml"]
    with loopback_nodes() as nodes, ExitStack() as stack:
        runs = [run.finish() for run in both(nodes, stack)]
    assert "Scoring 20 of" not in runs[0].stderr
    assert "Continuing from step" in runs[1].stderr
    assert sorted(scored.names()) == ["run.json", "scores.parquet"]
    for mirror in (trained, scored):
        mirror.pull(tmp_path / "back")
    assert same_as(finished, tmp_path / "back")
    assert saved_step(tmp_path / "back") == job.steps
    here = Detector.zero_shot("d3m", preset="cpu", settings=chosen).detect(texts[::5])
    there = parquet.read_table(tmp_path / "back/scores.parquet")["score"].to_pylist()
    assert (len(there), there[::5]) == (20, pytest.approx([each.score for each in here]))


def test_one_node_may_lack_the_models_but_not_the_last(attached, tmp_path, capsys):
    nodes, site = attached
    (tmp_path / f"broken-{raylet(nodes.live[0]).pid}").touch()
    healthy, method = nodes.add(1), Unruly(tmp_path, Settings())
    pool = TaskPool(Planner(site.survey, ScoringRequest(0, False, 99, 99)), pack(method, str))
    pool.fill()
    assert "Going on without one worker. This node has no model." in capsys.readouterr().err
    assert dict(fan_out([(0, "text")], pool, TaskSettings())) == {0: method.score("text")}

    # A job knows a detector by its copy on the head, which other nodes must be brought too.
    (copy := tmp_path / "copy").mkdir()
    (copy / "config.json").write_text("{}")
    with AttachedCluster("", ExitStack(), {"name": copy}).session(None, [str(copy)]) as locate:
        task = ray.remote(**on_node(healthy.node_id))(lambda name: locate(name))
        [brought] = set(ray.get([task.remote("name"), task.remote(str(copy))]))
    assert (Path(brought).parents[2], (Path(brought) / "config.json").read_text()) == (
        nodes.homes[1],
        "{}",
    )

    nodes.kill(healthy)
    with pytest.raises(InputError, match="no model"):
        list(fan_out(((n, "slow 1") for n in range(999)), pool, TaskSettings()))
