import gzip
import json
import re

import pyarrow as pa
import pytest
from pyarrow import parquet

from core.errors import InputError
from core.texts import tables
from core.texts.reading import read_documents, read_labelled

RECORDS = [
    {"id": "007", "text": "One, two;\nthree.", "label": "human"},
    {"id": "8", "text": 'Say "né".', "label": "machine"},
]
EXPECTED = [("007", "One, two; three.", 0), ("8", 'Say "né".', 1)]
CSV = 'id|text|label\n007|"One, two;\nthree."|human\n8|"Say ""né""."|machine\n'
LINES = "\n".join(map(json.dumps, RECORDS))


def read(path):
    return [(row.id, row.text, row.label) for row in read_labelled(path).examples]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CSV.replace("|", ",")),
        ("a.csv", CSV.replace("|", ", ")),
        ("A.CSV", "\ufeff" + CSV.replace("|", ";").replace("\n", "\r\n")),
        ("a.tsv", CSV.replace("|", "\t")),
        ("a.csv", "My essays,,\n\n" + CSV.replace("|", ",").replace("\n8", "\n,,\n\n8")),
        ("a.csv", "Text\n\n" + CSV.replace("|", ",")),
        ("a.csv", CSV.replace("id|text|label", "ID| Text |LABEL").replace("machine", "AI")),
        ("a.csv", CSV.replace("human", "0").replace("machine", "1.0")),
        ("a.jsonl", f"\n{LINES}\r\n\n"),
        ("a.json", json.dumps(RECORDS, indent=2)),
    ],
)
@pytest.mark.parametrize("zipped", [False, True])
def test_files_as_people_save_them(tmp_path, name, content, zipped):
    path = tmp_path / (name + ".gz" * zipped)
    path.write_bytes(gzip.compress(content.encode()) if zipped else content.encode())
    assert read(path) == EXPECTED


def test_parquet(tmp_path):
    parquet.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"text,label\na,human\nb,robot\n", "line 3, has the unknown label 'robot'"),
        ("a.csv", b"text,label\na,\n", "unknown label ''"),
        ("a.csv", b"text\na\n", "no column named label"),
        ("a.csv", b"essay,label\na,human\n", "no header with a column named text"),
        ("a.csv", b"text,Text,label\na,b,human\n", "two columns named text"),
        ("a.csv", b"label,text\nhuman,a, b\n", "line 2, has more cells"),
        ("a.csv", b'label,text\nhuman,"a\nhuman,b\n', "line 2, has a stray quote"),
        ("a.csv", b"text,label\ncaf\xe9,human\n", "not UTF-8 text (line 2)"),
        ("a.csv", "text,label".encode("utf-16-le"), "not UTF-8"),
        ("a.csv", b"text,label\n", "has no texts"),
        ("a.jsonl", b'{"text": "a", "label": 0}\n{"text"', "line 2, is not valid JSON"),
        ("a.jsonl", b'{"text": ["a"], "label": 0}', "must be a string"),
        ("a.json", b"[1]", "must be an object"),
        ("a.json", b"[" * 100_000, "can't be read"),
        ("a.jsonl.gz", gzip.compress(LINES.encode(), mtime=0)[:-9], "can't be read"),
        ("a.parquet", b"nonsense", "can't be read"),
        ("a.xlsx", b"PK", "not a table"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_files_are_explained(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=re.escape(message)):
        read(tmp_path / name)


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 1000)
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(b" " * 1001, mtime=0))
    with pytest.raises(InputError, match="Split it"):
        read(tmp_path / "a.jsonl.gz")


@pytest.mark.parametrize("header", ["text\n", ""])
def test_a_stream_may_pass_that_limit_and_is_read_as_it_is_used(tmp_path, monkeypatch, header):
    monkeypatch.setattr(tables, "MAX_BYTES", 1000)
    path = tmp_path / ("a.csv" if header else "a.jsonl")
    row = "word\n" if header else '{"text": "word"}\n'
    path.write_bytes((header + row * 500).encode() + b"\xff")
    documents = read_documents(path, streamed=True)
    assert [next(documents).text for _ in range(500)] == ["word"] * 500
    with pytest.raises(InputError, match="not UTF-8"):
        next(documents)
    with pytest.raises(InputError, match="Split it"):
        list(read_documents(path))


def test_what_was_assumed_or_left_out_is_said(tmp_path):
    (tmp_path / "a.csv").write_text("text,label\na,1\n ,0\n")
    numbers, empty = read_labelled(tmp_path / "a.csv").notes
    assert "1 is read as machine" in numbers
    assert "the first at line 3" in empty
    assert [each.text for each in read_documents(tmp_path / "a.csv")] == ["a", ""]


def test_a_row_without_an_id_is_named_by_its_place(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text('{"text": "a"}\n{"text": ""}\n\n{"text": "b"}')
    found = [(each.id.removeprefix(f"{path}, "), each.text) for each in read_documents(path)]
    assert found == [("line 1", "a"), ("line 2", ""), ("line 4", "b")]
