"""What is refused before Ray starts."""

import json
import shutil
from dataclasses import replace

import httpx2
import pytest
from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

from core.errors import HopelessRunError, InputError, MithridateError
from core.models import hub
from core.texts.records import HUMAN, MACHINE
from orchestration import session
from orchestration.cluster import machine
from orchestration.cluster.machine import this_machine
from orchestration.cluster.sites import ThisMachine
from orchestration.react import job as react_job
from orchestration.react.plan import Options, make_plan
from orchestration.run_folder import claim, default_folder
from tests.support import tiny


@pytest.fixture(autouse=True)
def no_ray(monkeypatch):
    monkeypatch.setattr(session, "local_ray", lambda *_: pytest.fail("Ray was started"))


@pytest.fixture
def options(job, tmp_path):
    return Options(job.train, out=tmp_path / "out", preset="cpu", config=job.config)


def refusal(options, **changes):
    with pytest.raises(InputError) as caught:
        react_job.run(replace(options, **changes), ThisMachine())
    return str(caught.value)


@pytest.mark.parametrize(
    ("rows", "shots", "message"),
    [
        ([row for row in tiny.examples(9) if row.label == MACHINE], 0, "only machine texts"),
        ([row for row in tiny.examples(2) if row.label == HUMAN], 0, "has 2 human"),
        (tiny.examples(2), 0, "Too few texts"),
        (tiny.examples(9), 32, "lower --shots"),
        (tiny.examples(9), 7, "must be even"),
        (tiny.examples(9), -2, "shots is wrong"),
        ([replace(row, group="one") for row in tiny.examples(9)], 0, "splitting a group"),
    ],
)
def test_unusable_texts(options, tmp_path, rows, shots, message):
    train = tiny.write_examples(tmp_path / "few.jsonl", rows)
    assert message in refusal(options, train=train, overrides={"shots": shots})
    assert not options.out.exists()


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [(GatedRepoError, 403, "is gated. Ask"), (RepositoryNotFoundError, 404, "Check its name")],
)
def test_a_gated_or_missing_model(options, monkeypatch, error, status, message):
    def refuse(*_, **__):
        raise error("no", response=httpx2.Response(status, request=httpx2.Request("GET", "/")))

    monkeypatch.setattr(hub, "hf_hub_download", refuse)
    said = refusal(options, overrides={"generator": {"model": "some/model"}})
    assert message in said
    assert "generator.model" in said


def test_models_that_cannot_do_their_job(options, folders, tmp_path):
    assert "no chat template" in refusal(
        options, overrides={"generator": {"model": folders["target"]}}
    )
    bare = shutil.copytree(folders["target"], tmp_path / "bare")
    (bare / "model.safetensors").unlink()
    assert "no weights" in refusal(options, overrides={"target": {"model": str(bare)}})


def test_a_dropped_download(options, monkeypatch):
    def drop(*_, **__):
        raise httpx2.ReadError("")

    monkeypatch.setattr(hub, "hf_hub_download", drop)
    assert "(ReadError)" in refusal(options, overrides={"target": {"model": "some/model"}})


def test_too_little_memory(options, monkeypatch):
    monkeypatch.setattr(machine, "free_memory", lambda: 1 << 30)
    assert "1.0 GiB is free" in refusal(options)


def test_nothing_is_overwritten(options, finished, tmp_path):
    assert "already holds a run" in refusal(options, out=finished.out)
    options.out.mkdir()
    (options.out / "thesis.txt").write_text("mine")
    assert "holds other files" in refusal(options, resume=True)
    assert [path.name for path in options.out.iterdir()] == ["thesis.txt"]
    assert "can't be written" in refusal(options, out=options.out / "thesis.txt")


def test_two_runs_cannot_share_a_folder(options):
    with claim(options.out, resume=False):
        assert "Another run is using" in refusal(options, resume=True)


def test_a_run_without_out_gets_a_new_folder_and_resume_finds_the_last(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "no run in runs/demo" in refusal(Options(resume=True))
    for name in ("demo", "demo-2"):
        assert str(default_folder("demo", resume=False)) == f"runs/{name}"
        (tmp_path / "runs" / name).mkdir(parents=True)
        assert str(default_folder("demo", resume=True)) == f"runs/{name}"


def test_a_resumed_run_keeps_its_settings_but_not_the_key_of_another_server(finished, tmp_path):
    stored = json.loads((finished.out / "run.json").read_bytes())
    del stored["settings"]["probe"]  # as in format version 1
    server = {"backend": "server", "url": "http://127.0.0.1:1/v1", "api_key_variable": "OLD_KEY"}
    stored["settings"]["generator"] |= server
    del stored["models"]["generator"]
    (tmp_path / "run.json").write_text(json.dumps(stored))
    (tmp_path / "my.toml").write_text('generator.url = "http://127.0.0.1:2/v1"')
    options = Options(resume=True, config=tmp_path / "my.toml")
    settings = make_plan(options, tmp_path, this_machine).record.settings
    assert (settings.probe.enabled, settings.training.adversarial_epochs) == (False, 3)
    assert settings.generator.api_key_variable == ""


def test_resume_names_what_changed(finished, tmp_path):
    again = Options(out=finished.out, resume=True)
    other = tiny.write_examples(tmp_path / "other.jsonl", tiny.examples(41))
    assert "seed was 66, and is now 1" in refusal(again, overrides={"seed": 1})
    assert "loss.alpha was 0.5, and is now 0.4" in refusal(
        again, overrides={"loss": {"alpha": 0.4}}
    )
    (tmp_path / "my.toml").write_text("target.trained_layers = 2")
    assert "target.trained_layers was 1" in refusal(again, config=tmp_path / "my.toml")
    assert "--preset was cpu" in refusal(again, preset="paper")
    assert "the training texts are not" in refusal(again, train=other)
    assert "the test texts are not" in refusal(again, test=other)


def test_resume_accepts_moved_data_and_other_recovery_settings(finished, job, tmp_path):
    moved = shutil.copy(job.train, tmp_path / "moved.jsonl")
    overrides = {"recovery": {"max_restarts": 9}}
    outcome = react_job.run(
        Options(moved, out=finished.out, overrides=overrides, resume=True), ThisMachine()
    )
    assert outcome.metrics["test_texts"] == 16


@pytest.mark.parametrize("kind", [MithridateError, HopelessRunError])
def test_resuming_is_offered_unless_it_would_fail_again(options, monkeypatch, kind):
    def fail(*_):
        raise kind("No good.")

    monkeypatch.setattr(react_job, "carry_out", fail)
    with pytest.raises(kind) as caught:
        react_job.run(options, ThisMachine(["--local"]))
    advice = "".join(getattr(caught.value, "__notes__", []))
    assert advice.endswith(f"--resume --out {options.out} --local") == (kind is MithridateError)
