import json

import numpy as np
import pytest

from core.detection.calibration import Calibration, texts_needed
from core.detection.results import Scored, Section, Sentence
from core.detection.verdicts import Rule
from core.errors import InputError

DRAWS = {
    "normal": lambda draw, size: draw.normal(size=size),
    "skewed": lambda draw, size: draw.exponential(size=size),
    "tied": lambda draw, size: draw.integers(3, size=size).astype(float),
    "constant": lambda draw, size: np.zeros(size),
}


def calibrated(**bands):
    scores = {int(name[1:]): list(map(float, own)) for name, own in bands.items()}
    return Calibration(fingerprint="", provenance={}, scores=scores)


def judged(calibration, score, words=100, rate=0.01, **fields):
    return Rule(calibration, True, rate).judge("", Scored(score, words, 0.5, **fields))


def in_sections(calibration, scores):
    sections = tuple(
        Section(100, each, "", (Sentence(n, n + 1, each, True),)) for n, each in enumerate(scores)
    )
    return judged(calibration, 0.0, 100 * len(scores), sections=sections)


@pytest.mark.parametrize(
    ("score", "p_value", "verdict"),
    [
        (99.5, 1 / 100, "machine"),
        (99, 2 / 100, "undecided"),  # a tie with the highest
        (95.5, 5 / 100, "undecided"),
        (94.5, 6 / 100, "human"),
        (-5, 1, "human"),
    ],
)
def test_p_values_worked_out_by_hand(score, p_value, verdict):
    result = judged(calibrated(w80=range(99, 0, -1)), score)
    assert (result.p_value, result.verdict) == (p_value, verdict)
    assert ("suspicious" in "".join(result.notes)) == (verdict == "undecided")


def test_texts_needed():
    assert [texts_needed(rate) for rate in (0.5, 0.05, 0.03, 0.01, 0.001)] == [1, 19, 33, 99, 999]


@pytest.mark.parametrize("kind", DRAWS)
@pytest.mark.parametrize("sections", [1, 5, 100])
def test_the_rate_holds_whatever_the_scores_and_however_long_the_text(kind, sections):
    draw, flagged = np.random.default_rng(0), []
    for _ in range(400):
        calibration = calibrated(w80=DRAWS[kind](draw, 199))
        for scores in DRAWS[kind](draw, (max(20 // sections, 1), sections)):
            p_value = calibration.p_value_of_sections(80, scores)
            assert sections > 1 or p_value == calibration.p_value(80, scores[0])
            flagged.append(p_value <= 0.05)
    assert np.mean(flagged) <= 0.05 + 2.5 * (0.05 / len(flagged)) ** 0.5
    assert sections > 1 or kind not in ("normal", "skewed") or np.mean(flagged) > 0.04


def test_one_page_of_a_book_is_found_and_no_other_is_marked():
    draw = np.random.default_rng(0)
    calibration, pages = calibrated(w80=draw.normal(size=500)), list(draw.normal(size=300))
    assert in_sections(calibration, pages).verdict == "human"
    assert in_sections(calibration, [4.0] * 300).verdict == "machine"
    result = in_sections(calibration, [*pages, 12.0])
    assert result.verdict == "machine"
    assert [span.start for span in result.spans if span.verdict == "machine"] == [300]


@pytest.mark.parametrize(
    ("words", "note"),
    [
        (3, "too short: the calibration begins at 20 words"),
        (19, "too short"),
        (20, "has 30 human texts of 20 to 39 words, and this rate takes 99"),
        (50, "has 0 human texts of 40 to 79 words"),
    ],
)
def test_a_length_that_is_not_covered_is_undecided(words, note):
    result = judged(calibrated(w20=range(30), w80=range(99)), 1e9, words)
    assert (result.verdict, note in result.notes[0]) == ("undecided", True)


def test_each_band_has_its_own_scores():
    calibration = calibrated(w20=range(100, 200), w80=range(100))
    assert [judged(calibration, 150, words).verdict for words in (39, 80)] == ["human", "machine"]
    assert calibration.section_words == 159
    assert calibrated(w20=range(99), w80=range(98)).section_words == 39


def test_a_doubt_outweighs_any_score_and_any_threshold():
    for score in (-1e9, 1e9):
        scored = Scored(score, 100, 0.9, doubt="not English", sentences=(Sentence(0, 1, 0, True),))
        for threshold in (None, 0.5):
            result = Rule(calibrated(w80=range(99)), True, threshold=threshold).judge("", scored)
            assert (result.verdict, result.notes) == ("undecided", ("not English",))
            assert result.spans[0].verdict == "undecided"


@pytest.mark.parametrize(
    ("calibration", "options", "message"),
    [
        (calibrated(w80=range(200)), {"rate": 0.001}, "takes 999 human texts.*at most 200"),
        (None, {"rate": 0.05}, "takes 19 .* isn't calibrated"),
        (None, {"rate": 5}, "such as 0.01"),
        (None, {"rate": float("nan")}, "such as 0.01"),
        (None, {"rate": 0.05, "threshold": 0.5}, "not both"),
    ],
)
def test_a_rate_that_cannot_be_kept_is_refused(calibration, options, message):
    with pytest.raises(InputError, match=message):
        Rule(calibration, True, **options)


def test_the_printed_lowest_rate_is_one_that_is_accepted():
    calibration = calibrated(w80=range(32))
    assert calibration.table().splitlines()[1].split()[4:7] == ["32", "0.0304", "(67"]
    assert judged(calibration, 99, rate=0.0304).verdict == "machine"


def test_a_score_comes_back_whole_from_the_ledger_as_does_one_of_an_earlier_release():
    sections = (Section(9, 1.5, "", (Sentence(0, 4, 1.5, True),)),)
    scored = Scored(1.5, 9, notes=("a",), doubt="b", sections=sections)
    assert Scored.from_json(json.loads(json.dumps(vars(scored)))) == scored
    old = {"score": 1, "words": 2, "probability": None, "notes": [], "parts": {}, "failed": False}
    assert Scored.from_json(old) == Scored(1, 2)
