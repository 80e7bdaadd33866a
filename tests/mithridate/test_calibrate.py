"""Calibrating on real human texts, with a tiny scorer: the bound holds for any score."""

import json
import random
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from core.detection.calibrating import HumanTexts, text_digest
from core.detection.calibration import Calibration
from core.detection.loading import load_saved
from core.detection.results import Scored
from core.detection.verdicts import Rule
from core.texts.passages import split_passages
from core.texts.preparing import prepare
from mithridate import Detector, InputError
from mithridate.cli import app
from orchestration.react.demo import demo_examples
from tests.support.passages import NOT_PROSE

PASSAGES = [part for each in demo_examples() for part in split_passages(each.text, 26)]
PEOPLE = [each for each in PASSAGES if 21 <= len(each.split()) < 40][:130]


def call(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def write(path, rows):
    path.write_text("".join(json.dumps({"text": x, "label": label}) + "\n" for x, label in rows))
    return path


@pytest.fixture(scope="module")
def calibrated(scorers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("calibrated")
    scorer = shutil.copytree(scorers["scorer"], folder / "scorer")
    extras = [PEOPLE[0].upper(), "Too short.", " ".join(NOT_PROSE["not English"][:2])]
    rows = [(x, "human") for x in PEOPLE[:120] + extras] + [(PEOPLE[-1], "AI")]
    method = ["--method", "log-prob", "--scorer", scorer]
    done = call("calibrate", write(folder / "in.jsonl", rows), *method, "--out", folder / "out")
    assert done.exit_code == 0, done.stderr
    return folder / "out", done


def test_it_prints_each_band_and_what_did_not_count(calibrated):
    out, done = calibrated
    count = Calibration.read(out).count(20)
    assert 110 <= count <= 120  # a few of the paragraphs are mostly code
    assert f"20 to 39 words {count} 0.00" in " ".join(done.stdout.split())
    for reason in ("duplicates", "under 5 words", "not English", "labelled machine"):
        assert f"Left 1 out of the calibration: {reason}." in done.stderr


def test_the_rate_holds_on_real_texts(calibrated):
    scores, draw, flagged = Calibration.read(calibrated[0]).scores[20], random.Random(0), []
    for _ in range(400):
        draw.shuffle(scores)
        rule = Rule(
            Calibration(fingerprint="", provenance={}, scores={20: scores[:59]}), False, 0.05
        )
        flagged += [rule.judge("", Scored(x, 30)).verdict == "machine" for x in scores[59:]]
    assert np.mean(flagged) == pytest.approx(0.05, abs=0.006)


def test_the_folder_is_a_detector_for_the_command_the_api_and_ray(calibrated, tmp_path):
    out, texts = calibrated[0], [*PEOPLE[120:126], " ".join(PEOPLE[:6]), "Far too short to tell."]
    file = write(tmp_path / "in.jsonl", [(x, "human") for x in texts])
    command = ["detect", file, "--model", out, "--fpr", 0.5, "--format", "jsonl"]
    done, results = call(*command), Detector.load(out).detect(texts, fpr=0.5)
    rows = list(map(json.loads, done.stdout.splitlines()))
    assert [(x["verdict"], x["score"]) for x in rows] == [(x.verdict, x.score) for x in results]
    assert all((x.verdict == "machine") == (x.p_value <= 0.5) for x in results[:-1])
    assert "sections" in results[-2].notes[-1] and "too short" in results[-1].notes[0]
    assert "chance alone would flag up to 3.5," in done.stderr

    on_ray = list(map(json.loads, call(*command, "--workers", 1).stdout.splitlines()))
    for ours, theirs in zip(rows, on_ray, strict=True):
        assert (theirs["verdict"], len(theirs["spans"])) == (ours["verdict"], len(ours["spans"]))
        assert theirs["score"] == pytest.approx(ours["score"], abs=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--fpr", 0.001], "takes 999 human texts"),
        (["--fpr", 0.01, "--threshold", 0.5], "don't go together"),
        (["--method", "rank"], "keeps its own settings"),
    ],
)
def test_what_detect_refuses(calibrated, options, message):
    refused = call("detect", calibrated[0].parent / "in.jsonl", "--model", calibrated[0], *options)
    assert (refused.exit_code, refused.stdout, message in refused.stderr) == (2, "", True)


def test_a_calibration_is_refused_under_other_settings_or_another_model(calibrated, root, tmp_path):
    copy = shutil.copytree(calibrated[0], tmp_path / "copy")
    method = (copy / "method.json").read_text()
    (copy / "method.json").write_text(method.replace('"log-prob"', '"rank"'))
    with pytest.raises(InputError, match="another model or settings"):
        Detector.load(copy)

    other = shutil.copytree(calibrated[0].parent / "scorer", tmp_path / "scorer")
    (other / "config.json").write_text("{}")
    (copy / "method.json").write_text(method.replace(str(calibrated[0].parent), str(tmp_path)))
    with pytest.raises(InputError, match="scorer has changed"):
        Detector.load(copy)

    trained = shutil.copytree(root / "tests/stored/v1/detector", tmp_path / "trained")
    shutil.copy(copy / "calibration.json", trained)
    with pytest.raises(InputError, match="another model or settings"):
        Detector.load(trained)
    (trained / "calibration.json").write_text('{"format_version": 1}')
    with pytest.raises(InputError, match="damaged"):
        Detector.load(trained)


def test_a_trained_detector_is_copied_and_never_calibrated_on_its_own_texts(root, tmp_path):
    trained = shutil.copytree(root / "tests/stored/v1/detector", tmp_path / "trained")
    (trained / "trained-on.txt").write_text(text_digest(PEOPLE[0]))
    file = write(tmp_path / "in.jsonl", [(x.replace(" ", "\n"), 0) for x in PEOPLE[:4]])
    command = ["calibrate", file, "--model", trained, "--out", tmp_path / "out"]
    done = call(*command)
    assert "Left 1 out of the calibration: the detector trained on them." in done.stderr
    assert "holds other files" in call(*command).stderr
    shutil.rmtree(trained)
    saved = load_saved(tmp_path / "out")
    assert (saved.calibration.count(20), len(saved.trained_on())) == (3, 1)
    [result] = Detector.load(tmp_path / "out").detect(PEOPLE[5:6])
    assert (result.verdict, "this rate takes 99" in result.notes[0]) == ("undecided", True)


def test_a_long_text_counts_once_by_one_of_its_sections():
    humans = HumanTexts(())
    humans.add([" ".join(PEOPLE[:80])])
    [section] = humans.texts
    assert 320 <= len(section.split()) < 640
    assert prepare(section).normalised in prepare(" ".join(PEOPLE[:80])).normalised
