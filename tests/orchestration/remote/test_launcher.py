"""`ray up` to a head behind a real sshd, and then the commands, from another host."""

import json
import shutil
import signal

import psutil
import pytest
import tomli_w
import yaml
from pyarrow import parquet

from mithridate import Detector
from tests.support import tiny
from tests.support.hosts import HEAD, filled_in, head_and_operator
from tests.support.runs import saved_step

CLUSTER = ["--cluster", "cluster.yaml"]


@pytest.fixture(scope="module")
def hosts(root, tmp_path_factory):
    with head_and_operator(tmp_path_factory.mktemp("hosts"), root) as (head, operator):
        # Told its address, the head needn't look up a route to find it.
        text = filled_in(root, HEAD, "~/key").replace("--head", f"--head --node-ip-address={HEAD}")
        (operator.home / "cluster.yaml").write_text(text)
        for name in yaml.safe_load(text)["file_mounts"].values():
            copy = shutil.copytree if (root / name).is_dir() else shutil.copy
            copy(root / name, operator.home / name)
        operator.call("ray", "up", "--yes", "cluster.yaml")
        yield head, operator


def named(run, word):
    return [each for each in run.processes() if word in each.name()]


def test_training_survives_a_dropped_connection_ctrl_c_and_a_killed_operator(hosts, folders):
    head, operator = hosts
    for role, folder in folders.items():
        shutil.copytree(folder, operator.home / role)
    changes = tiny.overrides({role: role for role in folders}, recovery={"checkpoint_seconds": 0})
    (operator.home / "tiny.toml").write_text(tomli_w.dumps(changes))
    tiny.write_examples(operator.home / "my texts.jsonl", tiny.examples(40))
    out = operator.home / "my run"

    command = ["--train", "my texts.jsonl", "--shots", 48, "--config", "tiny.toml"]
    with operator.run(*command, "--out", out.name, *CLUSTER) as run:
        run.wait_for(lambda: "Training with" in run.stderr)
        [link] = [each for each in named(run, "ssh") if "follow" in each.cmdline()[-1]]
        link.kill()
        run.wait_for(lambda: "Connected again" in run.stderr)
        run.wait_for(lambda: any(head.home.glob(".mithridate/jobs/*/run/checkpoints/step-*")))
        named(run, "python")[0].send_signal(signal.SIGINT)
        run.finish(130)
    assert run.stderr.startswith(f"Running on the cluster mithridate at {HEAD}")
    assert run.stderr.count("Training with") == 1
    assert f"saved {saved_step(out)} of 144 steps" in run.stderr
    assert "--resume --out 'my run' --cluster cluster.yaml" in run.stderr

    stopped_at = saved_step(out)
    with operator.run("--resume", "--out", out.name, *CLUSTER) as run:
        run.wait_for(lambda: "Continuing from step" in run.stderr)
        run.wait_for(lambda: saved_step(out) > stopped_at)  # checkpoints come back as it goes
    with operator.run("--resume", "--out", out.name, *CLUSTER) as run:
        run.finish()
    assert "Attaching to the job" in run.stderr
    assert f"Continuing from step {stopped_at}." in run.stderr
    assert "Adversarial steps: 72/72" in run.stderr
    assert "detect essay.txt --model 'my run/detector'" in run.stdout
    assert json.loads((out / "metrics.json").read_text())["auroc"] > 0.9
    assert [each.name for each in (out / "checkpoints").iterdir()] == ["step-00000144"]
    assert not (out / "job.json").exists()
    assert not list(head.home.glob(".mithridate/jobs/*"))


def test_typed_plainly_it_uses_the_cluster_and_returns_the_true_exit_code(hosts, scorers):
    _, operator = hosts
    shutil.copytree(scorers["scorer"], operator.home / "scorer")
    (operator.home / "in.csv").write_text("id,text\n007,The ferry left at dawn.\nempty,\n")
    command = ["in.csv", "--method", "lrr", "--scorer", "scorer", "--out", "scores"]
    with operator.run(*command, module="orchestration.d3m_run") as run:
        run.finish(3)
    assert "(1 node, " in run.stderr
    assert run.stdout == "Scored 1 of 2 texts, into scores/scores.parquet.\n"
    table = parquet.read_table(operator.home / "scores/scores.parquet").to_pydict()
    here = Detector.zero_shot(
        "lrr", preset="cpu", settings={"scorer": {"model": scorers["scorer"]}}
    )
    assert table["id"] == ["007", "empty"]
    assert table["score"] == [
        pytest.approx(here.detect(["The ferry left at dawn."])[0].score),
        None,
    ]
    left = {each.name for each in (operator.home / "scores").iterdir()}
    assert left == {".lock", "run.json", "scores.parquet"}


def test_detect_takes_its_detector_along(hosts, root):
    _, operator = hosts
    detector = shutil.copytree(root / "tests/stored/v1/detector", operator.home / "detector")
    (operator.home / "essay.txt").write_text("oak1 oak2 oak3.")
    command = ["detect", "essay.txt", "--model", "detector", "--format", "jsonl", *CLUSTER]
    with operator.run(*command, module="mithridate") as run:
        run.finish()
    [here], there = Detector.load(detector).detect(["oak1 oak2 oak3."]), json.loads(run.stdout)
    assert "It runs as the job" in run.stderr
    assert (there["id"], there["score"]) == ("essay.txt", pytest.approx(here.score, abs=1e-5))


@pytest.mark.slow
def test_a_grid_runs_as_a_job_and_its_tables_come_back(hosts, root):
    _, operator = hosts
    shutil.copytree(root / "tests/stored/v1/detector", operator.home / "stored")
    tiny.write_examples(operator.home / "test.jsonl", tiny.examples(4))
    grid = {"sets": {"toy": {"test": "test.jsonl"}}, "variants": {"old": {"model": "stored"}}}
    (operator.home / "grid.toml").write_text(tomli_w.dumps(grid | {"attacks": ["case"]}))
    with operator.run(
        "experiment", "grid.toml", "--out", "g", *CLUSTER, module="mithridate"
    ) as run:
        run.finish()
    assert "It runs as the job" in run.stderr
    assert run.stdout == (operator.home / "g/results/grid-cpu/tables.md").read_text()
    assert "Attack success, under each attack" in run.stdout


def test_the_head_wants_its_token_and_keeps_its_dashboard_to_itself(hosts):
    head, operator = hosts
    assert (head.home / ".ray/auth_token").read_text() == (
        operator.home / ".ray/auth_token"
    ).read_text()
    ask = "import httpx; print(httpx.get('http://127.0.0.1:8265/api/jobs/').status_code)"
    assert head.call("python", "-c", ask).strip() == "401"
    listening = head.call("ss", "--listening", "--tcp", "--numeric", "sport = 8265")
    assert [line.split()[3] for line in listening.splitlines()[1:]] == ["127.0.0.1:8265"]


def test_without_a_head_it_stops_and_offers_ray_up_or_local(hosts):
    head, operator = hosts
    for process in psutil.Process(head.pid).children(recursive=True):
        if process.name() == "raylet":
            process.kill()
    for problem in ("Ray isn't running", "doesn't answer"):
        with operator.run() as run:
            run.finish(2)
        assert all(each in run.stderr for each in (problem, "`ray up cluster.yaml`", "--local"))
        assert not list(operator.home.glob("runs/*"))
        operator.call("ip", "link", "set", "cable", "down")
