"""From the user's files to the texts that a run trains and tests on."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from core.errors import InputError
from core.evaluation.metrics import length_auroc
from core.react.settings import Settings
from core.texts.labelled import LabelledFile, read_labelled
from core.texts.options import USUAL, ReadOptions
from core.texts.records import HUMAN, LABEL_NAMES, MACHINE, Example
from core.texts.splits import hold_out, sample_per_label, shuffled
from orchestration.progress import say

MIN_PER_LABEL = 2
_LENGTH_LEAK_AUROC = 0.7
_LOPSIDED = 3


@dataclass(frozen=True)
class Selection:
    """Labelled texts; or, if `twins` isn't 0, human texts of which that many are to get a twin."""

    examples: list[Example]
    twins: int = 0

    def digest(self) -> str:
        rows = [(each.text, each.label) for each in self.examples]
        return hashlib.sha256(json.dumps([rows, self.twins]).encode()).hexdigest()


def load_examples(path: Path, reading: ReadOptions = USUAL) -> list[Example]:
    """A file's examples, with each text once."""
    return distinct(read_labelled(path, reading), path)


def distinct(file: LabelledFile, path: Path) -> list[Example]:
    for note in file.notes:
        say(note)
    copies: dict[str, list[Example]] = defaultdict(list)
    for example in file.examples:
        copies[example.text].append(example)
    agreed = [same for same in copies.values() if len({each.label for each in same}) == 1]
    if repeats := sum(len(same) - 1 for same in agreed):
        say(f"{path}: left out {repeats} repeats of an earlier text.")
    if disputed := len(copies) - len(agreed):
        say(f"{path}: left out {disputed} texts that are labelled both human and machine.")
    return [min(same, key=lambda each: each.group) for same in agreed]


def check_shots(shots: int) -> None:
    """0 takes every text."""
    if shots % 2 or (shots and shots < 2 * MIN_PER_LABEL):
        raise InputError(
            f"--shots counts both labels together, so it must be even and at least "
            f"{2 * MIN_PER_LABEL}, not {shots}."
        )


def select(
    examples: Sequence[Example], test: Sequence[Example] | None, settings: Settings
) -> tuple[Selection, Selection]:
    """The training texts and the test texts."""
    data, seed, per_label = settings.data, settings.seed, settings.shots // 2
    check_shots(settings.shots)
    needed = per_label or MIN_PER_LABEL
    _check_counts(examples, needed, hold_some=test is None)
    if test is None:
        candidates, held_out = hold_out(examples, data.held_out_share, needed, seed)
        if _labels(held_out) != _labels(examples):
            raise InputError(
                "No test texts of each label can be held out without splitting a group. "
                "Add texts from other groups, lower --shots, or give a --test file."
            )
        testing = _choose(held_out, data.max_held_out // 2, data.max_held_out_twins, seed)
        return _choose(candidates, per_label, per_label, seed), testing

    training = _choose(examples, per_label, per_label, seed)
    trained_on = {example.text for example in training.examples}
    unseen = [example for example in test if example.text not in trained_on]
    if len(unseen) < len(test):
        say(f"Left out {len(test) - len(unseen)} test texts that are also training texts.")
    if HUMAN not in _labels(unseen) or _labels(unseen) < _labels(test):
        raise InputError(
            "The --test file needs human texts, and texts that aren't in the training file. "
            "Add some, or leave --test out to hold out part of the training file."
        )
    return training, _choose(unseen, 0, data.max_held_out_twins, seed)


def length_warnings(examples: Sequence[Example], part: str) -> list[str]:
    auroc = length_auroc(examples)
    strength = max(auroc, 1 - auroc)
    if strength < _LENGTH_LEAK_AUROC:
        return []
    return [
        f"Length alone predicts the labels of the {part} texts (AUROC {strength:.2f}; the machine "
        f"texts are {'longer' if auroc > 0.5 else 'shorter'}). The detector may learn that, "
        "and its test scores may flatter it. Use texts of similar lengths."
    ]


def warn_of_shortcuts(examples: Sequence[Example], shots: Sequence[Example]) -> list[str]:
    """What a detector could learn from these texts in place of who wrote them."""
    warnings = length_warnings(examples, "training")  # the shots alone are too few to tell
    (common, most), (_, fewest) = Counter(each.label for each in shots).most_common()
    if most > _LOPSIDED * fewest:
        warnings.append(
            f"{most} of the {most + fewest} training texts are {LABEL_NAMES[common]}, so the "
            "detector will lean that way. --shots samples a balanced set."
        )
    return warnings


def _labels(examples: Sequence[Example]) -> set[int]:
    return {example.label for example in examples}


def _choose(examples: Sequence[Example], per_label: int, twins: int, seed: int) -> Selection:
    """A limit of 0 takes all. Spare human texts stand in for those whose twin is refused."""
    if MACHINE in _labels(examples):
        return Selection(sample_per_label(examples, per_label or len(examples), seed))
    humans = shuffled(examples, seed)
    twins = min(twins or len(humans), len(humans))
    return Selection(humans[: 2 * twins], twins)


def _check_counts(examples: Sequence[Example], needed: int, hold_some: bool) -> None:
    counts = Counter(example.label for example in examples)
    if counts[MACHINE] and not counts[HUMAN]:
        raise InputError(
            "The training file has only machine texts. Add human texts: those alone are enough, "
            "since the generator can write the machine ones."
        )
    for label in sorted({HUMAN, *counts}):
        if counts[label] < needed + hold_some:
            raise InputError(
                f"Too few texts: the training file has {counts[label]} {LABEL_NAMES[label]}, and "
                f"this run needs {needed} to train on{' and 1 to test on' * hold_some}. "
                f"Add more{', or lower --shots' * (needed > MIN_PER_LABEL)}; 16 of each works well."
            )
