"""The benchmarks' own layouts: in miniature, and their real excerpts where those are at hand."""

import json
import os
import pickle
from collections import Counter

import pytest

from core.errors import InputError
from core.texts.labelled import read_labelled
from core.texts.reading import read_upload

SEMEVAL = {"id": 1, "source": "wiki"}
LAYOUTS = {
    "raid.csv": "id,adv_source_id,source_id,model,generation\n1,1,1,human,h\n2,2,1,mpt,m",
    "hc3.jsonl": {"question": "Why?", "human_answers": ["h"], "chatgpt_answers": ["m"]},
    "m4.jsonl": {"prompt": "Go.", "human_text": "h", "machine_text": "m", "source_ID": 7.1},
    "fast.raw_data.json": {"original": ["h"], "sampled": ["m"]},
    "detectrl.json": [{"text": "h", "label": "human"}, {"text": "m", "label": "llm"}],
    "semeval-b.json": [
        SEMEVAL | {"text": "h", "label": 0, "model": "human"},
        SEMEVAL | {"text": "m", "label": 4, "model": "bloomz"},
    ],
    "seqxgpt.json": [
        {"text": "h", "label": "human"},
        {"text": "m", "label": "gptj", "prompt_len": 0},
    ],
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout(tmp_path, name):
    content = LAYOUTS[name]
    (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
    human, machine = read_labelled(tmp_path / name).examples
    assert (human.text, human.label, machine.text, machine.label) == ("h", 0, "m", 1)
    assert (human.group == machine.group) == (not isinstance(content, list))


def test_files_without_such_labels_can_be_scored():
    assert [(x.id, x.text) for x in read_upload("t.csv", b"id,generation\n7,a", 99)] == [("7", "a")]
    [boundary] = read_upload("c.jsonl", b'{"id": "7", "text": "a b", "label": 57}', 99)
    assert boundary.text == "a b"


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_outfox_in_its_own_folders(tmp_path, protocol):
    files = {
        "common/test/test_humans.pkl": ["hé", "hé"],
        "common/test/test_problem_statements.pkl": ["p", "q"],
        "chatgpt/test/test_lms.pkl": ["m", "n"],
    }
    for name, texts in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(pickle.dumps(texts, protocol))
    for path in (tmp_path, tmp_path / "chatgpt/test/test_lms.pkl"):
        found = sorted((x.group, x.label, x.text) for x in read_labelled(path).examples)
        assert found == [
            ("test 1", 0, "hé"),
            ("test 1", 1, "m"),
            ("test 2", 0, "hé"),
            ("test 2", 1, "n"),
        ]


def test_a_pickle_can_run_nothing(tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    for value in ([Call()], [["a"]], {"a": "b"}, "a", [1]):
        with pytest.raises(InputError, match="not a plain list of strings"):
            list(read_upload("test_lms.pkl", pickle.dumps(value), 1000))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("raid.csv", 15),
        ("hc3.jsonl", 2),
        ("detectrl.json", 16),
        ("outfox", 20),
        ("m4.jsonl", 20),
        ("fast-detect-gpt.raw_data.json", 20),
        ("seqxgpt.jsonl", 10),
    ],
)
def test_real_excerpts(root, name, count):
    if not (path := root.parent / "shared/data/formats" / name).exists():
        pytest.skip("the excerpts aren't here")
    labels = Counter(each.label for each in read_labelled(path).examples)
    assert (labels.total(), set(labels)) == (count, {0, 1})
