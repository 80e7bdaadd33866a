import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from mithridate.cli import app


@pytest.fixture
def detect(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "essay.txt").write_text("oak1 oak2 oak3.")
    model = ["--model", str(finished.out / "detector")]
    return lambda *arguments, **options: CliRunner().invoke(
        app, ["detect", *arguments, *model], **options
    )


def imported(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "mithridate", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_needs_no_torch():
    assert "torch" not in imported("--help")


def test_json_lines_from_a_file_and_from_standard_input(detect):
    done = detect("essay.txt", "-", "--format", "jsonl", input="oak1\noak2 oak3.")
    first, second = map(json.loads, done.stdout.splitlines())
    assert (done.exit_code, first["id"], first["words"], first["spans"]) == (0, "essay.txt", 3, [])
    assert first | {"id": "-"} == second


def test_one_bad_file_does_not_stop_the_rest(detect):
    done = detect("missing.txt", "essay.txt")
    assert done.exit_code == 3
    assert "essay.txt" in done.stdout
    assert "missing.txt can't be read" in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["missing.txt"],
        ["essay.txt", "--encoding", "klingon"],
        ["essay.txt", "--threshold", "50"],
        ["essay.txt", "--output", "no/a"],
    ],
)
def test_bad_input_exits_with_2_and_one_line(detect, arguments):
    done = detect(*arguments)
    assert (done.exit_code, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)


def test_output_never_replaces_an_input(detect, tmp_path):
    assert detect("essay.txt", "--output", "./essay.txt").exit_code == 2
    assert detect("essay.txt", "--output", "out.jsonl", "--format", "jsonl").stdout == ""
    assert json.loads((tmp_path / "out.jsonl").read_text())["words"] == 3


def test_an_id_stays_text_in_a_terminal(detect, tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps({"id": "[red]\x1b[2J", "text": "oak1"}))
    assert "[red]\\x1b[2J" in detect("a.jsonl").stdout
