"""The commands that score a corpus, on real Ray with the real T5."""

import json
import sqlite3
from contextlib import closing, suppress

import pytest
import tomli_w
import typer
from pyarrow import parquet
from typer.testing import CliRunner

from core.detection.results import Scored
from core.errors import MithridateError
from mithridate import cli
from orchestration.d3m_run import score
from orchestration.scoring.outcomes import Outcomes
from tests.support.runs import Run, wait_until
from tests.support.zero_shot import SENTENCES

TEXTS = ["", *(f"{SENTENCES[n % 5]} That was in {1990 + n}." for n in range(15))]


def write_corpus(path, texts):
    rows = [{"id": f"{n // 2:03}", "text": text} for n, text in enumerate(texts)]  # ids repeat
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def options(scorers, t5, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    write_corpus(tmp_path / "in.jsonl", TEXTS)
    chosen = {"perturbations": {"count": 6, "chunk_size": 2}, "filler": {"model": t5}}
    (tmp_path / "few.toml").write_text(tomli_w.dumps(chosen))
    return ["--preset", "cpu", "--config", "few.toml", "--scorer", scorers["scorer"]]


def d3m_run(*arguments):
    app = typer.Typer()
    app.command()(score)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def detect(*arguments):
    return CliRunner().invoke(cli.app, ["detect", *map(str, arguments)], catch_exceptions=False)


def written(folder):
    uri = f"{(folder / 'progress.sqlite').as_uri()}?mode=ro"
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(uri, uri=True)) as ledger:
        return ledger.execute("SELECT count(*) FROM results").fetchone()[0]
    return 0


def test_kill_9_then_resume_gives_each_text_its_own_score_once(options, tmp_path):
    out, command = tmp_path / "out", ["in.jsonl", "--out", "out"]
    with Run(tmp_path, *command, *options, "--workers", 2, module="orchestration.d3m_run") as run:
        run.wait_for(lambda: written(out) >= 4)
        run.process.kill()
        wait_until(lambda: not run.processes())
    done = written(out)
    assert done < len(TEXTS)

    assert "Add --resume" in d3m_run(*command).stderr
    refused = d3m_run(*command, "--resume", "--perturbations", 8)
    assert refused.exit_code == 2
    assert "perturbations.count was 6, and is now 8" in refused.stderr
    write_corpus(tmp_path / "in.jsonl", [*TEXTS[:-1], "Another last text."])
    refused = d3m_run(*command, "--resume")
    assert (refused.exit_code, "order have changed" in refused.stderr) == (2, True)
    write_corpus(tmp_path / "in.jsonl", TEXTS)

    resumed = d3m_run(*command, "--resume", "--workers", 1)
    assert f"Scoring {16 - done} of 16 texts" in resumed.stderr
    for each in (resumed, d3m_run(*command, "--resume")):
        assert (each.exit_code, each.stdout) == (
            3,
            "Scored 15 of 16 texts, into out/scores.parquet.\n",
        )
    assert {path.name for path in out.iterdir()} == {".lock", "run.json", "scores.parquet"}

    table = parquet.read_table(out / "scores.parquet")
    alone = detect("in.jsonl", "--method", "d3m", "--format", "jsonl", *options)
    results = list(map(json.loads, alone.stdout.splitlines()))
    assert table["id"].to_pylist() == [each["id"] for each in results]
    assert table["score"].to_pylist() == pytest.approx([each["score"] for each in results])
    assert set(table.column_names) == {"id", "score", "words", "notes", *results[1]["parts"]}
    assert table["weak_sentences"][1].as_py()[0]["text"] == SENTENCES[0]
    about = json.loads(table.schema.metadata[b"mithridate"])
    assert (about["format_version"], about["fingerprint"]) == (1, results[0]["detector"])
    assert about["models"]["filler"]["revision"] == results[0]["models"]["filler"]["revision"]


def test_if_most_texts_fail_the_run_fails_and_can_go_on(options, scorers, tmp_path):
    write_corpus(tmp_path / "in.jsonl", ["Three short words"] * 22)
    broken = ["--method", "rank", "--scorer", scorers["overflowing"], "--workers", 1]
    command = ["in.jsonl", *options, *broken, "--format", "jsonl", "--output", "out.jsonl"]
    stopped = detect(*command)
    assert stopped.exit_code == 1
    assert (
        "The first 20 texts all failed. The last: the scorer's numbers overflowed" in stopped.stderr
    )
    assert "unfinished run. Add --resume" in detect(*command).stderr
    finished = detect(*command, "--resume")
    assert (finished.exit_code, "Most texts failed (22 of 22)" in finished.stderr) == (1, True)
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 22
    assert "Scoring 22 of 22 texts" in finished.stderr  # the first 20 got another chance


def test_a_trained_detector_gives_the_same_on_ray(root, options, tmp_path):
    (tmp_path / "bad.csv").write_text('text\noak1 oak2\n"oak3')
    command = ["bad.csv", "in.jsonl", "--model", root / "tests/stored/v1/detector"]
    (tmp_path / "core.py").write_text("raise ImportError('the user has a core too')")
    here, on_ray = detect(*command), detect(*command, "--workers", 1, "--output", "out.txt")
    assert (on_ray.exit_code, (tmp_path / "out.txt").read_text()) == (3, here.stdout)
    assert not (tmp_path / "out.txt.progress").exists()
    assert "bad.csv" not in here.stdout
    assert "stray quote" in on_ray.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "missing.csv can't be read"),
        (["in.jsonl", "--method", "magic"], "Choose from d3m, detectgpt"),
        (["in.jsonl", "--perturbations", 1], "perturbations.count is wrong"),
        (["in.jsonl", "--filler", "/no/such/model"], "can't be loaded"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_nothing(options, tmp_path, arguments, message):
    refused = d3m_run(*options, *arguments, "--out", "out")
    assert (refused.exit_code, len(refused.stderr.splitlines())) == (2, 2)
    assert message in refused.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--scorer", "x"], "Name a --method"),
        (["--method", "lrr", "--model", "x"], "--method doesn't apply"),
        (["--method", "lrr", "--threshold", 0.5], "only a raw score"),
        (["--method", "lrr", "--resume"], "needs the --output"),
    ],
)
def test_detect_refuses_options_that_do_not_go_together(options, arguments, message):
    refused = detect("in.jsonl", *arguments)
    assert (refused.exit_code, message in refused.stderr) == (2, True)


def test_a_user_s_own_keywords_change_the_density(options, tmp_path):
    fitted = CliRunner().invoke(cli.app, ["keywords", "in.jsonl"]).stdout
    assert {"ferry", "soup"} < set(fitted.split())
    (tmp_path / "words.txt").write_text(fitted)
    (tmp_path / "a.txt").write_text(SENTENCES[4])

    def result():
        return json.loads(detect("a.txt", "--method", "d3m", "--format", "jsonl", *options).stdout)

    table = detect("a.txt", "--method", "d3m", *options).stdout
    assert all(each in table for each in ("tau_density", "preferred", "The cook, who hated"))
    general = result()
    with (tmp_path / "few.toml").open("a") as file:
        file.write('[d3m]\nkeywords = "words.txt"\n')
    own = result()
    assert own["parts"]["density"] > general["parts"]["density"]
    assert own["detector"] != general["detector"]


def test_empty_texts_and_a_bad_patch_do_not_fail_a_run():
    outcomes = Outcomes()
    for each in [Scored(None, 0)] * 99 + [Scored(0.0, 1)] * 30 + [Scored.failure(1, "no")] * 30:
        outcomes.add(each)
        outcomes.check_going()
    outcomes.check_finished()
    outcomes.add(Scored.failure(1, "no"))
    with pytest.raises(MithridateError, match="31 of 61"):
        outcomes.check_finished()
