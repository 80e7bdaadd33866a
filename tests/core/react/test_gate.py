import pytest

from core.models.generators.protocol import Completion
from core.react import gate
from core.react.settings import GateSettings

SOURCE = (
    "The council voted on Monday to close the old bridge, since repairs would cost more than the "
    "town can afford. Drivers will have to use the northern road."
)
GOOD = (
    "Repairing the old bridge is too costly for the town, so on Monday its council chose to close "
    "it. The road north is what drivers must take."
)
ANCHOR = "My grandmother kept bees behind the barn and sold their honey at the fair every August."


@pytest.mark.parametrize(
    "answer",
    [
        "{}",
        "Here's a rewritten version of the text:\n\n{}",
        'Sure! Here is the text in plain language: "{}"',
        "Certainly, here\u2019s my attempt:\n{}",
        "Here is the reworded text.\n{}",
        "**Paraphrased version:** {}",
    ],
)
def test_preambles_are_stripped(answer):
    assert gate.tidy(Completion(answer.format(GOOD))) == GOOD


@pytest.mark.parametrize(
    "text",
    ["Certainly, the bridge is old.", "Here is a town. It has: a bridge.", '"No," he said. "Go."'],
)
def test_ordinary_openings_are_kept(text):
    assert gate.tidy(Completion(text)) == text


def test_an_unfinished_sentence_is_dropped():
    assert gate.tidy(Completion(f"{GOOD} And then the", cut_off=True)) == GOOD


@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        (GOOD, None),
        ("", "empty"),
        ("...", "empty"),
        (SOURCE, "copy"),
        (SOURCE.upper().replace("MONDAY", "FRIDAY"), "copy"),
        (f"{GOOD} {SOURCE[:108]}", "copy"),
        ("The old bridge is shut. " * 6, "looping"),
        (f"{ANCHOR} The council will close the bridge.", "echo"),
        ("I'm sorry, but the council's bridge repairs are not something I discuss.", "commentary"),
        ("The text says that the town council is closing a bridge to drivers.", "commentary"),
        (f"{GOOD} I made two changes: it is shorter.", "commentary"),
        ("Bread rises when yeast feeds on sugar and gives off gas, given warmth.", "off-topic"),
        ("Town council closes old bridge.", "length"),
    ],
)
def test_rulings(text, refusal):
    assert gate.judge(text, SOURCE, ANCHOR, GateSettings()).refusal == refusal


def test_a_copy_of_a_very_short_text_is_a_copy():
    assert gate.judge("Great phone!", "great phone", "", GateSettings()).refusal == "copy"


def test_a_sentence_lifted_from_the_source_is_dropped():
    ruling = gate.judge(
        f"{GOOD} Drivers will have to use the northern road!", SOURCE, "", GateSettings()
    )
    assert ruling == gate.Ruling(GOOD, None)
