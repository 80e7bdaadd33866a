"""The human texts on which a training run calibrates its detector."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from core.detection.calibrating import HumanTexts, text_digest
from core.detection.calibration import texts_needed
from core.errors import InputError
from core.texts.labelled import read_human
from core.texts.options import USUAL, ReadOptions
from core.texts.records import HUMAN, Example
from core.texts.splits import shuffled
from orchestration.calibration_run import report_left_out
from orchestration.progress import say
from orchestration.react.data import Selection

_SPARE_TEXTS_A_BAND = 199  # which support 0.5%; each one takes time to score
_MOST_LOOKED_AT = 5000
_LOOSEST_RATE = 0.05  # with too few texts even for this, the detector is left uncalibrated


def choose_humans(
    examples: Sequence[Example],
    training: Selection,
    test: Selection,
    file: Path | None,
    reading: ReadOptions = USUAL,
) -> list[str]:
    """Those of `file`, or else those of the training file that aren't trained or tested on."""
    trained_on = {text_digest(each.text) for each in training.examples}
    if file:
        humans = HumanTexts(trained_on)
        texts, remarks = read_human([file], humans.left_out, reading)
        if remarks.problems:
            raise InputError("\n".join(remarks.problems))
        for note in remarks.notes:
            say(note)
        humans.add(texts)
        report_left_out(humans.left_out)
        if not humans.texts:
            raise InputError(f"{file} has no human text that can count. Give another --human.")
        return humans.texts
    # A text on a training text's own prompt or source would score too low.
    groups, tested = {each.group for each in training.examples}, set(test.examples)
    spare = (each for each in examples if each.label == HUMAN and each not in tested)
    spare = (each for each in shuffled(spare, 0) if each.group not in groups)
    humans = HumanTexts(trained_on, _SPARE_TEXTS_A_BAND)
    humans.add(each.text for each in islice(spare, _MOST_LOOKED_AT))
    is_enough = max(humans.bands.values(), default=0) >= texts_needed(_LOOSEST_RATE)
    return humans.texts if is_enough else []
