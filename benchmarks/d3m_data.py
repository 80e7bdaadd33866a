"""Fast-DetectGPT's texts, halved by group: one half for choosing settings, one for reporting.

python -m benchmarks.d3m_data DATA OUT writes the half for reporting, laid out as DATA is.
"""

import gzip
import json
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from core.seeds import derive_seed
from core.storage import write_text
from core.texts.labelled import read_labelled
from core.texts.records import LABEL_NAMES, Example

SETS = ("xsum", "squad", "writing")


def pairs_of(path: Path, count: int, reported: bool) -> list[Example]:
    """`count` pairs, each a human text and then a machine one. Every file is halved alike."""
    groups: dict[str, dict[int, Example]] = defaultdict(dict)
    for example in read_labelled(path).examples:
        if derive_seed("split", example.group) % 2 == reported:
            groups[example.group].setdefault(example.label, example)
    chosen = sorted(groups, key=lambda group: derive_seed("order", group))[:count]
    return [groups[group][label] for group in chosen for label in sorted(groups[group])]


def reported_sets(data: Path, pairs: int) -> list[list[Example]]:
    """For each set, its pairs against GPT-2-xl from the half for reporting."""
    return [pairs_of(data / f"d3m/{name}-gpt2-xl.jsonl.gz", pairs, reported=True) for name in SETS]


def write_texts(path: Path, examples: Iterable[Example]) -> Path:
    lines = [json.dumps({"id": each.id, "text": each.text}) + "\n" for each in examples]
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, "".join(lines))
    return path


def main(data: Path, out: Path) -> None:
    (out / "d3m").mkdir(parents=True, exist_ok=True)
    for name, examples in zip(SETS, reported_sets(data, sys.maxsize), strict=True):
        with gzip.open(out / f"d3m/{name}-gpt2-xl.jsonl.gz", "wt", encoding="utf-8") as file:
            for each in examples:
                print(json.dumps(vars(each) | {"label": LABEL_NAMES[each.label]}), file=file)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
