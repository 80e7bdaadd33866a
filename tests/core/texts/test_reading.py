import gzip
import json
import re

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook
from pyarrow import parquet

from core.errors import InputError
from core.texts.formats import source as sources
from core.texts.formats.source import Source
from core.texts.labelled import read_labelled
from core.texts.options import ReadOptions
from core.texts.reading import read_all, read_entries, read_upload

RECORDS = [
    {"id": "007", "text": "One, two;\nthree.", "label": "human"},
    {"id": "8", "text": 'Say "né".', "label": "machine"},
]
EXPECTED = [("007", "One, two; three.", 0), ("8", 'Say "né".', 1)]
CSV = 'id|text|label\n007|"One, two;\nthree."|human\n8|"Say ""né""."|machine\n'
LINES = "\n".join(map(json.dumps, RECORDS))


def read(path, **options):
    examples = read_labelled(path, ReadOptions(**options)).examples
    return [(row.id, row.text, row.label) for row in examples]


def read_documents(path):
    return read_all([path], print)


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
        ("a.json", json.dumps({"count": 2, "data": RECORDS}, indent=2)),
        ("a.csv", "sep=;\n" + CSV.replace("|", ";") + '\ufeff"id";text;label\n'),
    ],
)
@pytest.mark.parametrize("zipped", [False, True])
def test_files_as_people_save_them(tmp_path, name, content, zipped):
    path = tmp_path / (name + ".gz" * zipped)
    path.write_bytes(gzip.compress(content.encode()) if zipped else content.encode())
    assert read(path) == EXPECTED


def test_parquet(tmp_path):
    table = pa.Table.from_pylist(RECORDS).append_column("at", pa.array([1, 2], "timestamp[ns]"))
    parquet.write_table(table, path := tmp_path / "a.parquet")
    (tmp_path / "a.parquet.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert read(path) == read(tmp_path / "a.parquet.gz") == EXPECTED


def test_a_workbook_as_people_keep_it(tmp_path):
    book = Workbook()
    book.active.append(["Marks are on the other sheets"])
    first, second = book.create_sheet("7a"), book.create_sheet("7b")
    for row in (["Essays"], [], [None, "ID", "Text ", "Label"], []):
        first.append(row)
    first.append([None, 7, "One, two;_x000D_\nthree.", "Human"])
    first["B5"].number_format = "000"
    for row in (["label", "text", "id"], [1, 'Say "né".', 8.0], [0, None, 9]):
        second.append(row)
    book.save(path := tmp_path / "a.xlsx")
    assert read(path) == EXPECTED
    sheets, numbers, empty = read_labelled(path).notes
    assert sheets.endswith("no column of texts: Sheet.")
    assert "1 is read as machine" in numbers and "the first at sheet 7b, row 3" in empty
    assert list(read_upload("a.xlsx", path.read_bytes(), 1 << 20))[-1].notes[0].endswith("Sheet.")
    with pytest.raises(InputError, match="unpacks"):
        list(read_upload("a.xlsx", path.read_bytes(), 1000))


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_columns_by_other_names(tmp_path, name):
    content = CSV if name == "a.csv" else LINES
    for ours, theirs in {"id": "No", "text": "Essay  body", "label": "Author"}.items():
        content = content.replace(ours, theirs)
    (path := tmp_path / name).write_text(content, "utf-8")
    names = {"text_column": "essay body", "label_column": "AUTHOR", "id_column": "no"}
    assert read(path, **names) == EXPECTED
    with pytest.raises(InputError, match=r"only No, Essay +body, Author.*--text-column"):
        read(path)
    with pytest.raises(InputError, match=r"no column named auther.*--label-column"):
        read(path, **names | {"label_column": "auther"})
    (path := tmp_path / "usual.csv").write_text(CSV, "utf-8")
    assert read(path, **names, is_lenient=True) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "mac-roman", "utf-8-sig"])
def test_another_encoding_is_named_and_garbles_nothing(tmp_path, encoding):
    (path := tmp_path / "a.csv").write_text(CSV, encoding)
    assert read(path, encoding=encoding) == EXPECTED
    if encoding != "utf-8-sig":
        with pytest.raises(InputError, match="name its --encoding"):
            read(path)
        path.write_text(CSV, "utf-8")
        with pytest.raises(InputError, match="UTF-8"):
            read(path, encoding=encoding)


@given(st.lists(st.text(), min_size=1, max_size=5), st.sampled_from([None, 2]), st.integers(1, 30))
def test_json_is_the_same_wherever_its_pieces_are_cut(texts, indent, size):
    records = [{"text": text, "more": [1.5e-3, None, False, float("-inf")]} for text in texts]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "_PIECE", size)
        for content in (json.dumps(records, indent=indent), "\n".join(map(json.dumps, records))):
            assert [x.text for x in read_upload("a.json", content.encode(), 1 << 20)] == texts


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('text\nA\n"B\nThey call, text, and id."\nC', ["A", "B\nThey call, text, and id.", "C"]),
        ("text\nA\nCall; text; write", ["A", "Call; text; write"]),
        ("Class:,7B\nYear 9, spring, final\nname,text\nx,A", ["A"]),
        ("id,text,label\n1,A,0\nid,label,text\n2,1,B", ["A", "B"]),
        ('id\ttext\n1\t"A\n2\t"B," I said.\n3\tC"', ['"A', '"B," I said.', 'C"']),
        ('id\ttext\n1\t"A\n\tB ""C"""\n2\tD', ['A\n\tB "C"', "D"]),
    ],
)
def test_a_text_is_never_taken_for_the_layout(content, texts):
    assert [each.text for each in read_upload("a.csv", content.encode(), 1000)] == texts


def test_ids_stay_as_typed_and_an_empty_cell_is_no_text():
    content = b'{"id": 1.10, "text": NaN}\n{"id": NaN, "text": 42}'
    found = [(each.id, each.text) for each in read_upload("a.jsonl", content, 1000)]
    assert found == [("1.10", ""), ("a.jsonl, line 2", "42")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"text,label\na,human\nb,robot\n", "line 3, has the unknown label 'robot'"),
        ("a.csv", b"text,label\na,\n", "unknown label ''"),
        ("a.csv", b"text\na\n", "no column named label"),
        ("a.csv", b"essay,label\na,human\n", "no header with a column named text"),
        ("a.csv", b"id,type,body\n1,text,An essay\n", "named text, only id, type, body"),
        ("a.csv", b'who,essay\nx,"A\nI call, text, write"', "named text, only"),
        ("a.jsonl", b'{"id": 2, "replies": [{"text": "a"}]}', "no column named text"),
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
        ("a.json", b'[\n{"text": "a", "label": 0}\n{}]', "line 3, is not valid JSON"),
        ("a.json", b'[{"text": "a", "label": 0},', "is not valid JSON"),
        ("a.jsonl.gz", gzip.compress(LINES.encode(), mtime=0)[:-9], "can't be read"),
        ("a.parquet", b"nonsense", "can't be read"),
        ("a.xlsx", b"PK", "damaged"),
        ("a.txt", b"An essay.", "not a table"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_files_are_explained(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=re.escape(message)):
        read(tmp_path / name)


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path):
    parquet.write_table(pa.table({"text": ["word " * 100] * 50}), tmp_path / "a.parquet")
    spaces = gzip.compress(b" " * 5001)
    files = dict.fromkeys(["a.jsonl.gz", "a.txt.gz", "a.csv.gz", "a.pdf.gz", "a.pkl.gz"], spaces)
    for name, content in (files | {"a.parquet": (tmp_path / "a.parquet").read_bytes()}).items():
        with pytest.raises(InputError, match="Split it"):
            list(read_upload(name, content, 5000))


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("a.csv", "text\n", "word\n"),
        ("a.jsonl", "", '{"text": "word"}\n'),
        ("a.json", "[", '{"text": "word"},\n'),
    ],
)
def test_a_table_is_read_as_it_is_used(name, header, row):
    entries = read_entries(Source(name, content=(header + row * 500).encode() + b"\xff"))
    assert [next(entries).document.text for _ in range(499)] == ["word"] * 499
    with pytest.raises(InputError, match="not UTF-8"):
        list(entries)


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
