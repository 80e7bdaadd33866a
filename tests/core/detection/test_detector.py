import json
import shutil

import pytest
from transformers import pipeline

from core.detection import trained
from core.models.classifier import Classifier
from mithridate import Detector, InputError

HUMAN, MACHINE = "oak1 oak5 oak2 " * 2, "tin1 tin5 tin2 " * 2


@pytest.fixture(scope="module")
def detector(finished):
    return Detector.load(finished.out / "detector")


def test_plain_transformers_gives_the_same_probability(detector, finished):
    scores = pipeline("text-classification", str(finished.out / "detector"))(HUMAN, top_k=2)
    expected = next(each["score"] for each in scores if each["label"] == "machine")
    assert detector.detect([HUMAN])[0].probability == pytest.approx(expected, abs=1e-5)


def test_no_one_is_accused_without_a_threshold(detector):
    human, machine = detector.detect([HUMAN, MACHINE])
    assert (human.verdict, machine.verdict, machine.p_value) == ("undecided", "undecided", None)
    between = (human.probability + machine.probability) / 2
    verdicts = [each.verdict for each in detector.detect([HUMAN, MACHINE], threshold=between)]
    assert "mithridate calibrate" in machine.notes[0]
    assert verdicts == ["human", "machine"]


def test_layout_and_neighbours_change_nothing(detector):
    alone = detector.detect([HUMAN])[0].score
    assert detector.detect([MACHINE * 30, HUMAN.replace(" ", "\u200b\r\n")])[1].score == alone


def test_the_end_of_a_long_text_is_read(detector):
    plain, tailed = detector.detect([HUMAN * 210, HUMAN * 175 + MACHINE * 35])
    assert plain.words == tailed.words == 1260
    assert tailed.score > plain.score


def test_what_cannot_be_scored(detector):
    blank, huge = detector.detect([" \u200b\n", "a" * 10_000_001], threshold=0.5)
    assert {(each.verdict, each.score) for each in (blank, huge)} == {("undecided", None)}
    assert blank.notes == ("no text to score", "hidden characters, ignored: 1")
    assert huge.notes == ("over 10,000,000 characters: split it",)
    with pytest.raises(InputError, match="list of texts"):
        detector.detect(HUMAN)


@pytest.mark.parametrize(
    "name", ["mithridate.json", "config.json", "model.safetensors", "tokenizer.json"]
)
@pytest.mark.parametrize("content", [None, b"{}", b"{"])
def test_a_damaged_detector_is_refused(finished, tmp_path, name, content):
    folder = shutil.copytree(finished.out / "detector", tmp_path / "copy")
    (folder / name).unlink() if content is None else (folder / name).write_bytes(content)
    with pytest.raises(InputError, match=r"damaged|not a Mithridate detector"):
        Detector.load(folder)


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "mithridate.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        Detector.load(tmp_path)


def test_a_stored_version_1_detector_scores_as_it_always_did(root):
    [result] = Detector.load(root / "tests/stored/v1/detector").detect(["oak1 oak2 tin3 oak4."])
    assert result.score == pytest.approx(-2.9615, abs=1e-3)


def test_a_stored_version_2_detector_scores_by_its_probe_as_it_always_did(root):
    [result] = Detector.load(root / "tests/stored/v2/detector").detect(["oak1 oak2 tin3 oak4."])
    assert result.score == pytest.approx(-4.580, abs=1e-2)


def test_a_stored_version_1_calibration_still_holds(root, tmp_path):
    folder = shutil.copytree(root / "tests/stored/v1/detector", tmp_path / "copy")
    shutil.copy(root / "tests/stored/v1/calibration.json", folder)  # 19 scores, from -9 to 9
    [result] = Detector.load(folder).detect(["The ferry left the harbour at dawn."], fpr=0.05)
    assert result.p_value == (1 + sum(each >= result.score for each in range(-9, 10))) / 20


@pytest.mark.parametrize(("near", "expected"), [(0.35, -2.8615), (3, -2.9615)])
def test_a_text_near_even_odds_is_read_again_without_rounding(root, monkeypatch, near, expected):
    monkeypatch.setattr(Classifier, "speed_up", lambda self: self.shift(0.1))
    monkeypatch.setattr(trained, "_NEAR_EVEN", near)
    [result] = Detector.load(root / "tests/stored/v1/detector").detect(["oak1 oak2 tin3 oak4."])
    assert result.score == pytest.approx(expected, abs=1e-3)
