"""Calibrating a detector on a user's human texts, by command or at the end of a training run."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from core.detection.built_in import BuiltIn
from core.detection.calibrating import HumanTexts, calibrate
from core.detection.calibration import Calibration
from core.detection.loading import Saved, write_calibrated_on, write_trained_on
from core.detection.method import Recipe
from core.detection.trained import Trained
from core.detection.zero_shot import ZeroShot
from core.errors import InputError
from core.storage import atomically
from core.texts.labelled import read_human
from core.texts.options import ReadOptions
from orchestration.progress import progress, say
from orchestration.scoring.options import Choice


def calibrate_into(
    out: Path, inputs: Sequence[Path], choice: Choice, reading: ReadOptions
) -> tuple[Calibration, bool]:
    """Leave in `out` a whole detector, which needs neither the original nor the texts.

    Also returns whether every file could be read.
    """
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} holds other files. Choose a new or empty folder for --out.")
    recipe = choice.recipe()
    bare: Trained | BuiltIn | ZeroShot = recipe.bare if isinstance(recipe, Saved) else recipe
    trained_on = recipe.trained_on() if isinstance(recipe, Saved) else set()
    if trained_on is None:
        say("This detector has no list of its training texts. Be sure that none is among these.")
    humans = HumanTexts(trained_on or ())
    texts, remarks = read_human(inputs, humans.left_out, reading)
    for remark in remarks.messages:
        say(remark)
    humans.add(texts)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with atomically(out.resolve()) as draft:
            draft.mkdir()
            calibration = run_calibration(bare, humans.texts, humans.left_out)
            if not calibration:
                raise InputError("None of these texts can count. Give others, of English prose.")
            bare.save(draft)
            calibration.write(draft)
            write_calibrated_on(draft, humans.texts)
            if trained_on:
                write_trained_on(draft, trained_on)
    except OSError as error:
        raise InputError(f"{out} can't be written ({error.strerror}). Check --out.") from None
    return calibration, not remarks.problems


def run_calibration(
    recipe: Recipe, texts: Sequence[str], left_out: Counter[str]
) -> Calibration | None:
    calibration = None
    if texts:
        method = recipe.open()
        with progress("Calibrating", len(texts)) as advance:
            calibration, unscored = calibrate(recipe, method, texts, advance)
        left_out = left_out + unscored
    report_left_out(left_out)
    return calibration


def report_left_out(left_out: Counter[str]) -> None:
    for reason, count in left_out.most_common():
        say(f"Left {count:,} out of the calibration: {reason}.")
