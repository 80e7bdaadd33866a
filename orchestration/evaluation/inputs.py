"""From the user's files to the texts that a detector is tested on, clean and attacked."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from core.detection.calibrating import text_digest
from core.errors import InputError
from core.evaluation.operation import key_of
from core.evaluation.rows import Case
from core.texts.labelled import read_labelled
from core.texts.options import ReadOptions
from core.texts.reading import Entry
from core.texts.records import HUMAN, LABEL_NAMES, Example
from core.texts.splits import first_per_label, hold_out, sample_per_label, shuffled
from orchestration.parquet_rows import storable
from orchestration.progress import say
from orchestration.react.data import check_shots, distinct

USUAL_COLUMNS = ("domain", "generator")
MOST_PARTS = 200  # values of a column, or attacks in a file
# RAID's own source_id is the human text on the same prompt.
_TWIN_COLUMNS = tuple(
    name.replace("_", gap) for name in ("adv_source_id", "source_id") for gap in ("_", " ", "-", "")
)
_UNATTACKED = "none"


def _case(example: Example, entry: Entry) -> Case:
    text = entry.document.text.encode(errors="ignore").decode()
    columns = {name: storable(value) for name, value in entry.columns.items()}
    return Case(storable(example.id), text, example.label, key_of(example.group), columns)


def _is_attacked(columns: Mapping[str, str]) -> bool:
    return columns.get("attack", "").lower() not in ("", _UNATTACKED)


def _plain_id(id_: str) -> str:
    """A column of numbers with a gap in it is saved as 7.0."""
    return re.sub(r"^(\d+)\.0$", r"\1", id_)


@dataclass(frozen=True)
class Labelled:
    """A file's texts, each once, in an order that doesn't depend on the file's."""

    path: Path
    cases: dict[Example, Case]
    id_counts: Counter[str]  # with those of the repeats that were left out

    @classmethod
    def read(cls, path: Path, reading: ReadOptions, columns: Sequence[str] = ()) -> "Labelled":
        file = read_labelled(path, reading, (*USUAL_COLUMNS, *columns, "attack"))
        entries = dict(zip(file.examples, file.entries, strict=True))
        # An attack on spaces alone normalises to the clean text, which must be the one kept.
        file.examples.sort(key=lambda each: _is_attacked(entries[each].columns))
        cases, seen = {}, Counter[str]()
        for example in shuffled(distinct(file, path), 0):
            case = _case(example, entries[example])
            seen[case.id] += 1
            suffix = f" (repeat {seen[case.id]})" * (seen[case.id] > 1)
            cases[example] = replace(case, id=case.id + suffix)
        ids = (_plain_id(storable(each.id)) for each in set(file.examples))
        return cls(path, cases, Counter(ids))

    def shots(self, count: int, seed: int) -> list[Example]:
        """Those that `train` would take. A count of 0 takes all."""
        check_shots(count)
        shots = sample_per_label(list(self.cases), count // 2 or len(self.cases), seed)
        counts = Counter(each.label for each in shots)
        for label, name in enumerate(LABEL_NAMES):
            if counts[label] < (needed := max(count // 2, 1)):
                raise InputError(
                    f"{self.path} has {counts[label]} {name} texts, and this needs {needed}. "
                    f"Add more{', or take fewer shots' * bool(count)}."
                )
        return shots

    def halves(self) -> tuple["Labelled", "Labelled"]:
        """By whole groups: one to train on, and one to test on."""
        first, second = (
            replace(self, cases={each: self.cases[each] for each in shuffled(half, 0)})
            for half in hold_out(list(self.cases), 0.5, 1, 0)
        )
        return first, second

    def _unattacked(self) -> list[Case]:
        """RAID keeps attacked texts beside the clean ones. A file of those alone is meant so."""
        cases = list(self.cases.values())
        clean = [x for x in cases if not _is_attacked(x.columns)]
        if len(clean) == len(cases) or len({each.label for each in clean}) < len(LABEL_NAMES):
            return cases
        say(
            f"{self.path}: left out {len(cases) - len(clean):,} texts that its attack column says "
            "are attacked. To measure those, give the file as an attack too."
        )
        return clean

    def unseen(self, trained_on: Collection[str]) -> list[Case]:
        """`trained_on` holds digests."""
        cases = self._unattacked()
        unseen = (
            [x for x in cases if text_digest(x.text) not in trained_on] if trained_on else cases
        )
        if not unseen:
            raise InputError(
                f"Every text in {self.path} is one that the detector learns from. Test on others."
            )
        if left_out := len(cases) - len(unseen):
            say(f"{self.path}: left out {left_out:,} texts that the detector learns from.")
        return unseen


def sample_of(cases: Sequence[Case], limit: int, path: Path) -> list[Case]:
    """Up to half of `limit` of each label, or with 0, all."""
    for label, name in enumerate(LABEL_NAMES):
        if not any(each.label == label for each in cases):
            cure = "Give a file of machine texts alone as an attack. " * (label == HUMAN)
            raise InputError(f"{path} has no {name} text to test on. {cure}A test needs both.")
    return first_per_label(cases, limit // 2 or len(cases))


class AttackFile(BaseModel):
    """Texts that were attacked elsewhere."""

    kind: Literal["file"] = "file"
    title: str
    file: str  # its name alone, since results get shared
    cases: list[Case]

    @property
    def key(self) -> str:
        return key_of([(each.text, each.label, each.twin) for each in self.cases])

    def provenance(self) -> dict[str, Any]:
        return {"file": self.file}


def read_attacks(
    path: Path,
    name: str,
    reading: ReadOptions,
    columns: Sequence[str],
    test: Labelled,
    sample: Sequence[Case],
    limit: int,
) -> list[AttackFile]:
    """One for each value of its `attack` column, with up to `limit` texts of each label.

    `sample` has the test texts that are in use. Attacks on those come first.
    """
    file = read_labelled(path, reading, (*USUAL_COLUMNS, *columns, "attack", *_TWIN_COLUMNS))
    for note in file.notes:
        say(note)
    twins = {_plain_id(each.id): each for each in sample}
    places = {each.id: at for at, each in enumerate(sample)}
    entries = dict(zip(file.examples, file.entries, strict=True))
    by_attack: dict[str, list[Case]] = defaultdict(list)
    for example in shuffled(file.examples, 0):
        case = _case(example, entries[example])
        attack = case.columns.get("attack", "").lower()
        source = _plain_id(next((case.columns[x] for x in _TWIN_COLUMNS if x in case.columns), ""))
        if test.id_counts[source] > 1:
            raise InputError(
                f"{path} has an attack on the text {source[:80]}, and {test.path} has several with "
                "that id. Give each an id of its own."
            )
        if attack == _UNATTACKED or (test.id_counts[source] and source not in twins):
            continue
        if (twin := twins.get(source)) and twin.label == case.label:
            case = replace(case, twin=twin.id, group=twin.group, columns=twin.columns)
        by_attack[attack].append(case)
    if not by_attack:
        raise InputError(f"{path} has no attack on any of the test texts that are in use.")
    if len(by_attack) > MOST_PARTS:
        raise InputError(f"{path} names over {MOST_PARTS} attacks in its attack column. Split it.")

    stem = path.name.partition(".")[0].lower().removeprefix("attack-") or "file"
    files = []
    for attack, cases in sorted(by_attack.items()):
        several = f"{name} {attack}".strip() or stem
        title = (name or stem) if len(by_attack) == 1 else several
        cases.sort(key=lambda case: places.get(case.twin, len(places)))
        cases = first_per_label(cases, limit or len(cases))
        files.append(AttackFile(title=storable(title), file=storable(path.name), cases=cases))
    return files
