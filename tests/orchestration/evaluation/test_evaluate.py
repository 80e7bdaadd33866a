import csv
import json
import shutil
import subprocess
import sys

import pytest
import torch
import transformers
from pyarrow import parquet
from typer.testing import CliRunner

from core.detection.detector import Detector
from core.texts.records import LABEL_NAMES
from mithridate.cli import app
from orchestration.progress import redirect_remarks
from orchestration.react.demo import demo_examples
from tests.support import tiny

PLUGINS = """
calls = []

def tin(texts):
    return [{"score": x.count("tin") - 10, "probability": x.count("tin") / 20} for x in texts]

def raw(texts):
    return [x.count("tin") for x in texts]

def paranoid(texts):
    return [{"score": 1, "probability": 1 - ("tin" not in x and "!" not in x)} for x in texts]

def shout(texts):
    calls.extend(texts)
    return [x + "!" for x in texts]

def kept(texts):
    return shout(texts)

kept.fingerprint = "1"

def broken(texts):
    return 1 / 0

def short(texts):
    return texts[1:]
"""


def write(path, rows):
    path.write_text("".join(json.dumps(each) + "\n" for each in rows))
    return path


def records(pairs=12):
    return [
        {"id": x.id, "text": x.text, "label": LABEL_NAMES[x.label], "Domain": f"d{n // 2 % 2}"}
        for n, x in enumerate(tiny.examples(pairs))
    ]


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    (tmp_path / "mine.py").write_text(PLUGINS)
    write(tmp_path / "test.jsonl", records())
    write(tmp_path / "train.jsonl", records(5))

    def run(*arguments, out="out", test="test.jsonl", code=0):
        said, common = [], ["evaluate", "--test", test, "--out", out, "--cache", "attacks"]
        with redirect_remarks(said.append):
            result = CliRunner().invoke(
                app, [*common, *map(str, arguments)], catch_exceptions=False
            )
        assert result.exit_code == code, said
        run.said, run.shown = "\n".join(said), result.stdout
        return json.loads((tmp_path / out / "metrics.json").read_text()) if code in (0, 3) else None

    return run


def test_figures_tables_and_plots(evaluate, tmp_path):
    rows = records()
    rows[1]["text"] = rows[1]["text"].replace("tin", "oak")  # a miss, in d0
    write(tmp_path / "test.jsonl", rows)
    found = evaluate("--method", "mine:tin", "--attack", "case@1")
    assert (found["accuracy"], found["f1"]) == pytest.approx((23 / 24, 22 / 23))
    assert found["auroc"] == pytest.approx(11.5 / 12)
    assert found["tpr_at_1_fpr"] == found["tpr_at_5_fpr"] == pytest.approx(11 / 12)
    assert found["intervals"]["accuracy"] == pytest.approx([0.7976, 0.9926], abs=1e-4)
    assert [x["accuracy"] for x in found["by"]["domain"].values()] == pytest.approx([11 / 12, 1])
    assert found["attacks"]["case@1"]["attack_success"] == 1
    assert found["attack_success"] is None
    assert "| Accuracy        | 95.8 (79.8 to 99.3)" in evaluate.shown
    assert len(parquet.read_table(tmp_path / "out/scores.parquet")) == 48
    assert {x.name for x in tmp_path.glob("out/*.png")} == {"roc.png", "scores.png", "attacks.png"}

    with (tmp_path / "test.csv").open("w", newline="") as file:
        table = csv.writer(file, delimiter=";")
        table.writerows([["Essays"], ["ID", "Text", "Label", " domain "], []])
        table.writerows(each.values() for each in rows[::-1])
    assert evaluate("--method", "mine:tin", "--attack", "case@1", test="test.csv", out="2") == found


def test_flagging_everything_does_not_pass_as_robustness(evaluate):
    found = evaluate("--method", "mine:paranoid", "--attack", "mine:shout")
    assert found["accuracy"] == 1
    attack = found["attacks"]["mine:shout"]
    assert (attack["attack_success"], attack["false_positive_rate"]) == (0, 1)


def test_a_raw_statistic_gets_a_threshold_only_from_training_texts(evaluate, tmp_path):
    bare = evaluate("--method", "mine:raw")
    assert (bare["auroc"], bare["accuracy"]) == (1, None)
    assert "add --train" in evaluate.shown
    write(tmp_path / "train.jsonl", records()[:4])
    fitted = evaluate("--method", "mine:raw", "--train", "train.jsonl", out="2")
    assert (fitted["accuracy"], fitted["test_texts"]) == (1, 20)
    assert "left out 4 texts" in evaluate.said


def test_a_file_of_attacks_with_twins_and_without(evaluate, tmp_path):
    def attack(n, source, word):
        return {"text": f"{word} " * 20 + f"{n}.", "label": "machine", "Source Id": source}

    rows = [attack(0, "0-1", "oak"), *(attack(n, f"{n}-1", "tin") for n in (1, 2, 3))]
    write(tmp_path / "attack-dipper.jsonl", [*rows, attack(4, None, "oak")])
    write(tmp_path / "lone.jsonl", [attack(n, None, word) for n, word in enumerate(["oak", "tin"])])
    files = ["--attack", "attack-dipper.jsonl", "--attack", "humanize=lone.jsonl"]
    found = evaluate("--method", "mine:tin", *files)
    dipper, lone = found["attacks"].values()
    assert (dipper["attack_success"], dipper["miss_rate"], dipper["without_twin"]) == (0.25, 0.4, 1)
    assert (lone["attack_success"], lone["miss_rate"]) == (None, 0.5)
    assert (found["attack_success"], found["attack_success_over"]) == (0.25, ["dipper"])


def test_raids_file_holds_several_attacks_and_names_twins_its_own_way(evaluate, tmp_path):
    rows = [
        {"id": attack, "generation": words * 20, "model": "gpt", "attack": attack}
        | {"source_id": "h", "adv_source_id": "none"}
        for attack, words in (("whitespace", "tin  "), ("none", "tin "), ("synonym", "oak "))
    ]
    rows.append({"id": "h", "generation": "oak", "model": "human", "attack": "none"})
    raid = write(tmp_path / "raid.jsonl", rows)
    found = evaluate("--method", "mine:tin", "--attack", raid, test=raid)
    assert (found["test_texts"], found["accuracy"]) == (2, 1)
    successes = {name: each["attack_success"] for name, each in found["attacks"].items()}
    assert successes == {"synonym": 1, "whitespace": 0}
    assert found["attacks_by"]["synonym"] == {"file": "raid.jsonl"}


def test_attacked_texts_are_kept_for_the_next_detector_if_they_can_be_trusted(evaluate):
    attacks = ["--attack", "mine:kept", "--attack", "mine:shout", "--attacked-texts", 2]
    evaluate("--method", "mine:tin", *attacks)
    assert len(sys.modules["mine"].calls) == 8
    evaluate("--method", "mine:paranoid", *attacks, out="2")
    assert len(sys.modules["mine"].calls) == 12
    evaluate("--method", "mine:paranoid", code=2)
    assert "another detector" in evaluate.said
    evaluate("--method", "mine:tin", code=2)
    assert "other attacks" in evaluate.said
    evaluate("--method", "mine:tin", *attacks, "--attack", "mine:broken", code=2)
    found = evaluate("--method", "mine:tin", *attacks, "--by", "label")
    assert set(found["by"]) == {"label", "domain"}


def test_the_texts_that_calibrated_a_detector_do_not_test_it(evaluate, root, tmp_path):
    humans = [{"text": each.text} for each in demo_examples()[:24]]
    detector = root / "tests/stored/v1/detector"
    words = ["calibrate", write(tmp_path / "h.jsonl", humans), "--model", detector, "--out", "mine"]
    assert CliRunner().invoke(app, list(map(str, words))).exit_code == 0
    write(tmp_path / "test.jsonl", [*records(2), *(x | {"label": "human"} for x in humans)])
    found = evaluate("--model", "mine")
    assert (found["test_texts"], found["verdicts"]["undecided"]) == (4, 1)


def test_our_detector_is_scored_as_detect_scores_it_and_can_name_no_code(evaluate, root, tmp_path):
    folder = shutil.copytree(root / "tests/stored/v1/detector", tmp_path / "detector")
    (folder / "calibration.json").unlink(missing_ok=True)
    (folder / "evil.py").write_text("open('sprung', 'w')")
    config = json.loads((folder / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "evil.X", "AutoModelForSequenceClassification": "evil.X"}
    (folder / "config.json").write_text(json.dumps(config))
    evaluate("--model", folder, "--preset", "cpu")
    scores = {x["id"]: x["score"] for x in parquet.read_table("out/scores.parquet").to_pylist()}
    [result] = Detector.load(folder).detect([records()[3]["text"]])
    assert scores[records()[3]["id"]] == result.score
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("names", "label", "machine"),
    [
        (["Fake", "Real"], [], [0]),
        (["not-AI", "AI-generated"], [], [1]),
        (["gpt", "human", "llama"], [], [0, 2]),
        (["LABEL_0", "LABEL_1"], ["--machine-label", 0], [0]),
    ],
)
def test_anyones_classifier(evaluate, folders, tmp_path, names, label, machine):
    network = transformers.AutoModelForSequenceClassification.from_pretrained(
        folders["target"], id2label=dict(enumerate(names))
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(folders["target"])
    for each in (network, tokenizer):
        each.save_pretrained(tmp_path / "theirs")
    if label:
        evaluate("--model", "theirs", code=2)
        assert "--machine-label" in evaluate.said
    rows = [*records(2), {"id": "long", "text": "tin1 oak1 " * 900, "label": "machine"}]
    evaluate("--model", "theirs", *label, test=write(tmp_path / "test.jsonl", rows))
    found = {
        x["id"]: x["probability"] for x in parquet.read_table("out/scores.parquet").to_pylist()
    }
    with torch.no_grad():
        logits = network(**tokenizer(rows[0]["text"], return_tensors="pt")).logits[0]
    assert found["0-0"] == pytest.approx(logits.softmax(0)[machine].sum().item(), abs=1e-6)
    assert 0 < found["long"] < 1


def test_a_method_and_a_text_that_it_cannot_score(evaluate, scorers, tmp_path):
    write(tmp_path / "test.jsonl", [*records(3), {"text": "a", "label": "human"}])
    options = ["--method", "log-prob", "--scorer", scorers["scorer"], "--train", "train.jsonl"]
    found = evaluate(*options, "--shots", 4, code=3)
    assert (found["unscored"], found["regression"]["texts"]) == (1, 4)
    assert "too short" in evaluate.shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--attack", "maskfill"], "Did you mean mask-fill"),
        (["--attack", "mispellings@0.3"], "Did you mean misspellings"),
        (["--out", "s3://bucket/run"], "not a URI"),
        (["--attack", "gone.csv"], "gone.csv"),
        (["--attack", "mine:broken"], "mine.py, line"),
        (["--attack", "mine:short"], "For 16 it gave 15"),
        (["--attack", "absent:thing"], "must be installed"),
        (["--attack", "case", "--attack", "case=train.jsonl"], "Two attacks are named case"),
        (["--by", "school"], "no column named school"),
        (["--shots", 4], "--train"),
        (["--train", "train.jsonl", "--shots", 40], "fewer shots"),
        (["--train", "test.jsonl"], "Every text in test.jsonl"),
        (["--scorer", "gpt2"], "--scorer doesn't apply"),
        (["--machine-label", 1], "someone else's"),
    ],
)
def test_refusals(evaluate, arguments, message):
    evaluate("--method", "mine:tin", *arguments, code=2)
    assert message in evaluate.said


def test_names_in_a_table_stay_text(evaluate, tmp_path):
    rows = [each | {"Domain": f"\x1b[2J|<b>$\\{each['Domain']}$"} for each in records(4)]
    evaluate("--method", "mine:tin", test=write(tmp_path / "test.jsonl", rows))
    assert "\x1b" not in evaluate.shown
    assert r"\|\<b>" in evaluate.shown


def test_the_example_runs_as_its_docstring_says_and_without_ray(root, tmp_path):
    sentences = ["One two three.", "Four five six seven eight nine ten.", "Go."]
    rows = [
        {"text": " ".join([*(sentences[:1] * 3 if n % 2 else sentences), f"Stop at {n}."])}
        | {"label": n % 2}
        for n in range(12)
    ]
    arguments = ["evaluate", "--out", str(tmp_path / "out"), "--cache", str(tmp_path / "cache")]
    arguments += ["--test", str(write(tmp_path / "test.jsonl", rows[4:]))]
    arguments += ["--train", str(write(tmp_path / "train.jsonl", rows[:4]))]
    arguments += ["--method", "examples.plugins:EvenSentences"]
    arguments += ["--attack", "examples.plugins:drop_last_sentence"]
    program = (
        f"import sys; from mithridate.cli import app; app({arguments!r}, standalone_mode=False); "
        "assert not {'ray', 'faiss'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=root, check=True, capture_output=True)
    found = json.loads((tmp_path / "out/metrics.json").read_text())
    assert found["accuracy"] == 1
    assert found["attacks"]["examples.plugins:drop_last_sentence"]["texts"] == 8
