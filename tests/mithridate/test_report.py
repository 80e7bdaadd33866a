"""What the report says. How a browser shows it is in test_pages.py."""

import html
import io
import re

import pytest

from core.detection.calibration import Calibration
from core.detection.results import Scored, Section, Sentence
from core.detection.verdicts import Rule
from core.texts.records import Document
from mithridate.report import charts, wording, writing

# With 199 of them, p = (1 + those as high) / 200.
HUMANS = Calibration(fingerprint="", provenance={}, scores={20: [n / 10 for n in range(199)]})
RULE = Rule(HUMANS, True)
TEXT = "Mine \U0001f600 & all.\r\n> Quoted <words>.\r\nA machine's. Mine again."
MINE, ITS, AGAIN = "Mine \U0001f600 & all.", "A machine's.", "Mine again."
SENTENCES = tuple(
    Sentence(TEXT.index(each), TEXT.index(each) + len(each), 1.5, each == ITS)
    for each in (MINE, ITS, AGAIN)
)
FLAGGED, SUSPICIOUS, PLAIN = (Scored(x, 30, 0.9, sentences=SENTENCES) for x in (25, 19.5, 5))
PERTURBED = {
    "weak_sentences": [{"start": 0, "end": len(MINE), "entropy": 2.125, "text": "altered"}],
    "quality": 0.0,
    "perturbed_quality": [-1.0, -1.0, -0.5],
    "density": 0.5,
    "perturbed_density": [0.5, 0.5, 0.5],
}


def report(items, rule=RULE, problems=()):
    file = io.StringIO()
    about = {"detector": "f" * 64, "method": "d3m"}
    about["models"] = {"scorer": {"name": "tiny/scorer", "revision": "abc"}}
    with writing.open_report(file, rule, about) as out:
        for name, text, scored in items:
            out.add(Document(name, text), rule.judge(name, scored))
        out.finish("The summary.", problems)
    return file.getvalue()


def inside(page, kind):
    found = re.findall(rf'<(\w+) class="{kind}"[^>]*>(.*?)</\1>', page, re.S)
    return [html.unescape(re.sub("<[^>]+>", "", each)) for _, each in found]


def shaded(scored, rule=RULE):
    text = report([("a", TEXT, scored)], rule).partition('<div class="text"')[2]
    return [inside(text, kind) for kind in ("machine", "undecided", "aside")]


def test_the_text_is_whole_and_shaded_no_worse_than_its_verdict():
    assert inside(report([("a", TEXT, FLAGGED)]), "text") == [TEXT.replace("\r", "")]
    aside = ["\n> Quoted <words>.\n"]
    assert shaded(FLAGGED) == [[ITS], [], aside]
    assert shaded(SUSPICIOUS) == [[], [ITS], aside]
    assert shaded(PLAIN) == [[], [], aside]
    assert shaded(Scored(25, 30, doubt="not English", sentences=SENTENCES)) == [[], [], aside]
    assert shaded(FLAGGED, Rule(None, True, threshold=0.5)) == [[], [], []]


@pytest.mark.parametrize(
    ("scored", "rule", "said", "is_charted"),
    [
        (FLAGGED, RULE, "up to 1 in 100 honest texts", True),
        (FLAGGED, Rule(HUMANS, True, 0.03), "up to 3% of honest texts", True),
        (FLAGGED, Rule(None, True, threshold=0.5), "threshold isn't known", False),
        (PLAIN, RULE, "doesn't prove that a person did", True),
        (SUSPICIOUS, RULE, "shouldn't be held against", True),
        (FLAGGED, Rule(None, False), "can't judge", False),
        (Scored(25, 10), RULE, "can't judge", False),
        (Scored(25, 30, doubt="not English"), RULE, "can't judge", False),
        (Scored.failure(30, "out of memory"), RULE, "can't judge", False),
    ],
)
def test_what_each_kind_of_verdict_is_said_to_mean(scored, rule, said, is_charted):
    page = report([("a", TEXT, scored)], rule)
    [meaning] = inside(page, "meaning")
    assert said in meaning
    assert ("Among human texts" in page) == is_charted


@pytest.mark.parametrize(
    ("rule", "cut"),
    [(RULE, 19.7), (Rule(HUMANS, True, 0.05), 18.9), (Rule(HUMANS, True, 0.5), 9.9)],
)
def test_the_chart_begins_to_flag_where_the_rule_does(rule, cut):
    at, past = (rule.judge("", Scored(score, 30)) for score in (cut, cut + 0.05))
    assert (at.verdict, past.verdict) == ("undecided", "machine")
    at, past = (charts.standing(each, rule) for each in (at, past))
    assert at.own == at.cut and past.own > past.cut


def test_a_score_is_placed_among_those_of_its_band():
    rule = Rule(HUMANS, True, threshold=0.5)  # which is a score of 0
    chart = charts.standing(rule.judge("", Scored(10.0, 30, 0.99)), rule)
    places = {label: place for place, label in chart.ticks}
    assert (chart.own, chart.cut) == (places["10"], places["0"])
    assert chart.caption.startswith("Of 199 human texts of 20 to 39 words, 99 scored as high")
    far = charts.standing(RULE.judge("", Scored(1e6, 30)), RULE)
    assert (far.off_scale, far.own, "none scored" in far.caption) == (True, 96, True)


def test_too_few_human_texts_draw_no_line_to_cross():
    rule = Rule(Calibration(fingerprint="", provenance={}, scores={20: [1.0]}), True)
    chart = charts.standing(rule.judge("", Scored(1.0, 30)), rule)
    assert (chart.cut, chart.own) == (None, 50)


def test_a_long_text_is_placed_by_its_p_value_and_not_by_its_mean():
    sections = (Section(30, -30, "", ()), Section(30, 40, "", ()))
    chart = charts.standing(RULE.judge("", Scored(5, 60, sections=sections)), RULE)
    places = {label: place for place, label in chart.ticks}
    assert places["1%"] == chart.cut < chart.own < places["0.1%"]
    assert "0.5% of human texts" in chart.caption


def test_a_share_just_over_the_rate_is_not_rounded_to_it():
    assert list(map(wording.percent, (1, 0.627, 0.0104, 0.01))) == ["100%", "63%", "1.04%", "1%"]


def test_d3m_adds_weak_sentences_as_written_and_its_perturbations():
    scored, rule = Scored(0.3, 30, parts=PERTURBED), Rule(None, False)
    page = report([("a", TEXT, scored)], rule)
    assert f"{MINE}2.12" in inside(page, "weak")[0]
    assert page.count("3 slightly reworded copies") == 2
    quality, density = charts.perturbations(rule.judge("", scored))
    assert (quality.own, quality.bars) == (96, "M4 100v-100h1.76V100zM50 100v-50h1.76V100z")
    assert density.own == 50


def test_past_its_limits_it_says_so_and_keeps_room_for_flagged_texts(monkeypatch):
    monkeypatch.setattr(writing, "MOST_SHOWN", 2)
    monkeypatch.setattr(writing, "MOST_LISTED", 4)
    monkeypatch.setattr(writing, "MOST_CHARACTERS", 3 * len(TEXT))
    monkeypatch.setattr(writing, "_IN_MEMORY", 10)
    items = [("", TEXT * 4, PLAIN), *[("", TEXT, PLAIN)] * 4, *[("", TEXT, FLAGGED)] * 5]
    page = report(items)
    assert re.findall(r'<article id="text-(\d+)"', page) == ["2", "3", "6", "7"]
    assert re.findall(r'href="#text-(\d+)"', page) == ["2", "3", "6", "7"]
    assert page.count('<th scope="row">') == 8
    notice = " ".join(inside(page, "notice")[0].split())
    assert "all 10 texts It lists 8 and shows 4 in full. Of the 5 that were flagged, " in notice
    assert "it lists 4 and shows 2." in notice
    assert not inside(report(items[1:3]), "notice")


def test_files_that_were_left_out_are_named_even_if_nothing_was_scored():
    assert (
        "scan.pdf has no text" in inside(report([], problems=["scan.pdf has no text"]), "notice")[0]
    )
