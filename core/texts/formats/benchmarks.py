"""The public benchmarks' own columns, as ours. A record may hold several texts."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from core.texts.formats.source import Row, Rows

Layout = Callable[[Row], Rows]  # whose places are within the record
LABEL_CLUES = ("model", "source", "prompt_len")  # what `label_by_model` looks at


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _both_sides(record: Row, human: str, machine: str, group: Callable[[int], Any]) -> Rows:
    for label, column in (("human", human), ("machine", machine)):
        for number, text in enumerate(_listed(record[column]), 1):
            place = f"{column} {number}"
            id_ = None if record.get("id") is None else f"{record['id']}, {place}"
            yield place, {"id": id_, "text": text, "label": label, "group": group(number)}


def _by_model(record: Row) -> Row:
    """RAID's test file names no model, and so has no labels."""
    model = str(record.get("model") or "").strip().lower()
    return {"label": "human" if model == "human" else "machine"} if model else {}


def _raid(record: Row) -> Rows:
    row = {"id": record.get("id"), "text": record["generation"], "group": record.get("source_id")}
    yield "", row | _by_model(record)


def _hc3(record: Row) -> Rows:
    return _both_sides(record, "human_answers", "chatgpt_answers", lambda _: record.get("question"))


def _pairs(human: str, machine: str, record: Row) -> Rows:
    originals = dict(enumerate(_listed(record[human]), 1))
    return _both_sides(record, human, machine, originals.get)


_LAYOUTS: list[tuple[set[str], Layout]] = [
    ({"generation", "model"}, _raid),
    ({"human_answers", "chatgpt_answers"}, _hc3),
    ({"human_text", "machine_text"}, partial(_pairs, "human_text", "machine_text")),
    ({"original", "sampled"}, partial(_pairs, "original", "sampled")),
]


def layout_of(columns: Collection[str]) -> Layout | None:
    """For a table with no column named text."""
    if set(columns) == {"id", "generation"}:
        return _raid
    return next((layout for needed, layout in _LAYOUTS if needed.issubset(columns)), None)


def label_by_model(record: Row) -> Row:
    """Where a `label` stands for the model that wrote a text: SemEval's task B, and SeqXGPT."""
    label = record.get("label")
    if label in (2, 3, 4, 5) and {"model", "source"} <= set(record):
        return _by_model(record)
    if "prompt_len" in record and isinstance(label, str) and label.startswith(("gpt", "llama")):
        return {"label": "machine"}
    return {}
