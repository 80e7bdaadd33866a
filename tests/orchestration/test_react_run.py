"""The command, on real Ray with tiny networks."""

import ipaddress
import json
import os
import signal
import tomllib
from pathlib import Path

from pyarrow import parquet
from sklearn.metrics import accuracy_score

from core.react.presets import resolve
from tests.support.runs import Run, same_as, saved_step, wait_until


def test_a_run_leaves_what_the_docs_promise(finished, job):
    out = finished.out
    metrics = json.loads((out / "metrics.json").read_text())
    scores = parquet.read_table(out / "test_scores.parquet").to_pydict()
    called = ["machine" if score >= 0 else "human" for score in scores["score"]]
    assert metrics["accuracy"] == accuracy_score(scores["label"], called)
    assert metrics["auroc"] > 0.9
    assert metrics["test_texts"] == 16
    assert set(metrics["models"]) == {"generator", "surrogate", "target"}

    steps = parquet.read_table(out / "steps.parquet").to_pydict()
    assert steps["step"] == list(range(job.steps))
    assert steps["phase"] == ["clean"] * 36 + ["adversarial"] * 36
    rewrites = parquet.read_table(out / "rewrites.parquet").to_pydict()
    assert len(rewrites["id"]) == 72
    assert rewrites["target_label"].count("human") == sum(steps["fooled"])
    assert not set(rewrites["id"]) & set(scores["id"])

    assert resolve(tomllib.loads((out / "config.toml").read_text())).shots == 24
    assert (out / "training.png").read_bytes().startswith(b"\x89PNG")
    assert [path.name for path in (out / "checkpoints").iterdir()] == ["step-00000072"]
    assert finished.run.stderr.startswith("Running on this machine.\n")
    assert f"detect essay.txt --model {out}/detector" in finished.run.stdout
    assert "Adversarial steps: 36/36, 0:00:00 left" in finished.run.stderr


def test_ray_stays_on_the_machine_and_out_of_the_home_folder(finished):
    addresses = [end.ip for each in finished.sockets for end in (each.laddr, each.raddr) if end]
    assert any(each.status == "LISTEN" for each in finished.sockets)
    assert all(ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in addresses)
    assert not list(finished.home.rglob("*ray*"))


def test_ctrl_c_kill_9_and_damage_still_end_with_the_same_weights(finished, job, tmp_path):
    out = tmp_path / "out"
    with Run(tmp_path, *job.arguments, "--out", out) as run:
        run.wait_for(lambda: saved_step(out) >= 5)
        os.killpg(run.process.pid, signal.SIGINT)  # as a terminal does
        run.finish(130)
    assert f"saved {saved_step(out)} of {job.steps} steps" in run.stderr
    assert f"--resume --out {out}" in run.stderr

    with Run(tmp_path, "--resume", "--out", out) as run:
        run.wait_for(lambda: saved_step(out) >= 41)
        while True:  # freeze it until it is caught in the middle of a write
            run.wait_for(lambda: any(out.glob("checkpoints/.*.partial")), pause=0)
            run.process.send_signal(signal.SIGSTOP)
            os.waitpid(run.process.pid, os.WUNTRACED)
            if any(out.glob("checkpoints/.*.partial")):
                break
            run.process.send_signal(signal.SIGCONT)
        [janitor] = [each for each in run.processes() if "janitor.py" in " ".join(each.cmdline())]
        ray_files = Path(janitor.cmdline()[-1])
        assert any(ray_files.iterdir())
        run.actor("pool").suspend()  # so that it can't notice, and leave by itself
        run.process.kill()
        wait_until(lambda: not run.processes())
        assert not ray_files.exists()

    newest = saved_step(out)
    damaged = out / f"checkpoints/step-{newest:08d}/target.safetensors"
    damaged.write_bytes(damaged.read_bytes()[:-4] + b"\x01\x02\x03\x04")
    with Run(tmp_path, *job.arguments, "--out", out, "--resume") as run:
        run.finish()
    assert "is damaged" in run.stderr
    assert f"Continuing from step {newest - 1}." in run.stderr
    assert same_as(finished, out)
