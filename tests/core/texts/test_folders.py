from collections import Counter

import pytest

from core.errors import InputError
from core.texts.labelled import read_human, read_labelled
from core.texts.reading import read_each
from tests.support.documents import docx_bytes, pdf_bytes


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def test_a_folder_is_read_in_order_and_nothing_is_dropped_silently(tmp_path):
    files = {
        "Essay10.TXT": "Ten.",
        "essay2.docx": docx_bytes(["Two."]),
        "essay3.pdf": b"%PDF-1.4 and no more",
        "late/essay1.pdf": pdf_bytes(["One more essay came in late."]),
        "~$essay2.docx": b"lock",
        "out.csv.progress/run.json": "{}",
        ".DS_Store": b"\0",
        "__MACOSX/essay.txt": b"\0",
        "photo.jpg": b"\xff",
    }
    (fill(tmp_path, files) / "late/again").symlink_to(tmp_path)
    texts = []
    remarks = read_each([tmp_path], lambda read: texts.extend(x.document.text for x in read))
    assert [text.strip() for text in texts] == ["Two.", "Ten.", "One more essay came in late."]
    assert remarks.notes == [f"Skipped {tmp_path / 'photo.jpg'}: its format isn't supported."]
    assert [each.split()[0] for each in remarks.problems] == [str(tmp_path / "essay3.pdf")]


def test_a_folder_with_nothing_to_read_says_what_it_has(tmp_path):
    with pytest.raises(InputError, match=r"(?s)essay\.pages.*holds no file of \.txt"):
        read_each([fill(tmp_path, {"essay.pages": "?"})], list)
    with pytest.raises(InputError, match="lock of an open document"):
        read_each([tmp_path / "~$essay.docx"], list)


def test_folders_are_labels(tmp_path):
    files = {
        "Human/AI/7.txt": "By a pupil.",
        "machine/AI/7.docx": docx_bytes(["By a model."]),
        "machine/more.csv": "id,text\n8,By another.",
        "README.md": "About these.",
    }
    root = (
        fill(tmp_path / "ai", {f"essays/{name}": text for name, text in files.items()}) / "essays"
    )
    file = read_labelled(root)
    assert [(each.id, each.text, each.label, each.group) for each in file.examples] == [
        ("Human/AI/7.txt", "By a pupil.", 0, "7"),
        ("8", "By another.", 1, "By another."),
        ("machine/AI/7.docx", "By a model.", 1, "7"),
    ]
    assert "left out 1 (in no folder named human or machine)" in file.notes[0]
    assert [each.label for each in read_labelled(root / "Human").examples] == [0]
    texts, _ = read_human([root], left_out := Counter())
    assert (texts, left_out) == (
        ["By a pupil."],
        {"labelled machine": 2, "not labelled, though others are": 1},
    )
    assert read_human([root / "machine/AI"], left_out)[0] == ["By a model."]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"human/machine/1.txt": "a"}, "folders of both labels"),
        ({"human/1.csv": "text,label\na,1"}, "labelled machine, unlike its folder"),
        ({"human/1.txt": "a", "machine/1.docx": "b"}, "1.docx"),
        ({"people/1.txt": "a"}, "folders named human and machine"),
    ],
)
def test_training_refuses_a_folder_in_doubt(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_labelled(fill(tmp_path, files))
