"""`detect`, from people's files to the files that programs read."""

import csv
import io
import json
import stat

import pytest
from pyarrow import parquet
from typer.testing import CliRunner

from core.detection.results import Result, Span
from mithridate.cli import app
from mithridate.output import write_csv, write_parquet
from mithridate.table import write_table
from orchestration.react.demo import demo_examples
from tests.support.documents import docx_bytes, pdf_bytes

ESSAY = [each.text for each in demo_examples() if each.text.isascii()][:3]


@pytest.fixture
def detect(scorers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "essays").mkdir()
    (folder / "1.txt").write_text("\n\n".join(ESSAY))
    method = ["--method", "log-prob", "--scorer", str(scorers["scorer"])]
    return lambda *words: CliRunner().invoke(
        app, ["detect", *words, *method], catch_exceptions=False
    )


def test_one_essay_in_three_formats_beside_a_damaged_file(detect, tmp_path):
    files = {
        "2.docx": docx_bytes(ESSAY),
        "3.pdf": b"%PDF-",
        "4.pdf": pdf_bytes(ESSAY),
        "5.png": b"",
    }
    for name, content in files.items():
        (tmp_path / "essays" / name).write_bytes(content)
    done = detect("essays", "--output", "out.jsonl", "--report", "out.html")
    rows = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert [row["id"][7:] for row in rows] == ["1.txt", "2.docx", "4.pdf"]
    assert len({(row["score"], row["words"]) for row in rows}) == 1
    assert (done.exit_code, done.stdout) == (3, "")
    for name in ("3.pdf", "5.png"):
        assert name in done.stderr and name in (tmp_path / "out.html").read_text("utf-8")


def test_the_formats_agree_and_keep_the_order(detect, tmp_path):
    rows = "".join(
        f'{id_};"{text}"\r\n' for id_, text in zip(["9", "007", "8"], ESSAY, strict=True)
    )
    (tmp_path / "in.csv").write_text(f"Year 9\r\nNo;Essay\r\n{rows}", "utf-16")
    given = ["in.csv", "--text-column", "essay", "--id-column", "no", "--encoding", "utf-16"]
    lines = list(map(json.loads, detect(*given, "--format", "jsonl").stdout.splitlines()))
    cells = list(csv.DictReader(io.StringIO(detect(*given, "--format", "csv").stdout)))
    assert detect(*given, "--output", "out.parquet").exit_code == 0
    table = parquet.read_table(tmp_path / "out.parquet")
    expected = [(id_, row["score"]) for id_, row in zip(["9", "007", "8"], lines, strict=True)]
    for found in (lines, cells, table.to_pylist()):
        assert [(row["id"], float(row["score"])) for row in found] == expected
    about = json.loads(table.schema.metadata[b"mithridate"])
    assert about["format_version"] == int(cells[0]["format_version"]) == 1
    assert about["detector"] == cells[0]["detector"] == lines[0]["detector"]


@pytest.mark.parametrize(
    "words",
    [
        ["--output", "essays/1.txt"],
        ["--report", "essays/../essays/1.txt"],
        ["--output", "a.txt", "--report", "./a.txt"],
        ["--output", "a.xlsx"],
        ["--report", "essays"],
        ["--output", "a" * 300],
        ["--encoding", "idna"],
    ],
)
def test_no_output_replaces_an_input(detect, tmp_path, words):
    done = detect("essays", *words)
    assert (done.exit_code, len(done.stderr.splitlines())) == (2, 1)
    assert [x.read_text() for x in tmp_path.rglob("*") if x.is_file()] == ["\n\n".join(ESSAY)]


def test_a_private_output_stays_private(detect, tmp_path):
    (tmp_path / "out.csv").touch(0o600)
    assert detect("essays", "--output", "out.csv").exit_code == 0
    assert (tmp_path / "out.csv").read_text().startswith("id,verdict,score,")
    assert stat.S_IMODE((tmp_path / "out.csv").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("\t+1", "'\t'+1"),
        ("-2;=3", "'-2;'=3"),
        ("\x1b[2J\r=1", "\\x1b[2J\\r=1"),
        ("a-b, é", "a-b, é"),
    ],
)
def test_an_id_is_no_formula(given, written):
    write_csv([Result(given, "human", -1.5, None, None, 3)], {}, file := io.StringIO())
    [row] = csv.DictReader(io.StringIO(file.getvalue()))
    assert (row["id"], row["score"], row["p_value"]) == (written, "-1.5", "")


def test_parquet_keeps_spans_and_any_id():
    result = Result("a\udc80", "machine", 2, 0.9, 0.001, 3, (Span(0, 4, 2, "machine"),), ("n",))
    write_parquet([result], {}, file := io.BytesIO())
    [row] = parquet.read_table(file).to_pylist()
    assert (row["id"], row["notes"]) == ("a\\udc80", ["n"])
    assert row["spans"] == [{"start": 0, "end": 4, "score": 2, "verdict": "machine"}]


def test_a_narrow_terminal_gets_the_notes_below_their_row(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    results = [Result("a.txt", "undecided", -1.5, None, None, 3, notes=("too short " * 5,))]
    write_table(results, piped := io.StringIO())
    assert len(piped.getvalue().splitlines()) == 2
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    write_table(results, terminal)
    assert terminal.getvalue().splitlines() == [
        "id     verdict     score  words",
        "a.txt  undecided  -1.500      3",
        "    too short too short too short too",
        "    short too short",
    ]
