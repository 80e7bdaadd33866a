"""The texts on which the built-in detector is reported. It has seen none of them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.support.built_in_data import opening_of, rows_of
from core.seeds import derive_seed
from core.texts.normalise import normalise
from core.texts.passages import opening

# Each set's files, and how many human and machine texts are drawn.
_SETS = {
    "detectrl": (["detectrl/test"], 200, 100),
    "m4": (["m4/test"], 150, 100),
    "xsum": (["d3m/xsum-gpt-3.5-turbo", "d3m/xsum-gpt-4"], 150, 100),
    "pubmed": (["d3m/pubmed-gpt-3.5-turbo", "d3m/pubmed-gpt-4"], 150, 200),
    "outfox": (["outfox/test"], 200, 40),
}
UNSEEN = ("detectrl", "m4", "xsum", "pubmed")


@dataclass(frozen=True)
class Marked:
    text: str
    machine: range  # the characters that a machine wrote
    source: str = ""


def _shuffled(rows: list[Any]) -> list[Any]:
    return sorted(rows, key=lambda row: derive_seed("report", row["id"]))


def labelled(data: Path, name: str, seen: set[str]) -> tuple[list[str], list[str]]:
    """Its human and its machine texts, but for those whose opening is in `seen`."""
    files, humans, machines = _SETS[name]
    rows = _shuffled([row for file in files for row in rows_of(data, file)])
    people = {opening_of(row["text"]): row["text"] for row in rows if row["label"] == "human"}
    return (
        [text for start, text in people.items() if start not in seen][:humans],
        [row["text"] for row in rows if row["label"] == "machine"][:machines],
    )


def mixed(data: Path, count: int, humans: int) -> list[Marked]:
    """Of the half that chose no setting: texts that a machine finished, then all-human ones."""
    rows = _shuffled(rows_of(data, "mixed/test"))
    rows = [row for row in rows if derive_seed("split", row["group"]) % 2]
    both = [row for row in rows if row["boundary"] is not None][:count]
    return [
        *(Marked(x["text"], range(x["boundary"], len(x["text"])), x["generator"]) for x in both),
        *[Marked(row["text"], range(0)) for row in rows if row["boundary"] is None][:humans],
    ]


def spliced(pairs: list[tuple[str, str]], place: str) -> list[Marked]:
    """About 100 words of each pair's machine text, `first` or in the `middle` of 120 human ones."""
    texts = []
    for human, machine in pairs:
        human, machine = opening(normalise(human), 120), opening(normalise(machine), 100)
        before = "" if place == "first" else f"{opening(human, 60)} "
        text = f"{before}{machine} {human[len(before) :]}"
        texts.append(Marked(text, range(len(before), len(before) + len(machine))))
    return texts


def pairs(data: Path, file: str, count: int) -> list[tuple[str, str]]:
    """A human and a machine text, from different groups of one domain."""
    rows = _shuffled(rows_of(data, file))
    machines = [row for row in rows if row["label"] == "machine"][-count:]
    people = [row for row in rows if row["label"] == "human"]
    found = []
    for machine in machines:
        human = next(row for row in people[::-1] if row["domain"] == machine["domain"])
        people.remove(human)
        found.append((human["text"], machine["text"]))
    return found
