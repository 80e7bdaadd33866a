"""Print the general list of keywords: python -m benchmarks.d3m_keywords DATA."""

import sys
from itertools import accumulate
from pathlib import Path

from benchmarks.d3m_data import pairs_of
from core.d3m.density import fit_keywords
from core.models.tagger import Tagger
from core.texts.labelled import read_labelled
from core.texts.records import HUMAN
from core.texts.splits import shuffled

WORDS_A_SOURCE = 20_000


def main(data: Path) -> None:
    sources = [read_labelled(data / name / "train.jsonl.gz").examples for name in ("hc3", "outfox")]
    for name in ("squad", "writing"):
        sources.append(pairs_of(data / f"d3m/{name}-gpt2-xl.jsonl.gz", 500, reported=False))
    texts = []
    for source in sources:
        humans = [each.text for each in shuffled(source, 0) if each.label == HUMAN]
        totals = accumulate(len(text.split()) for text in humans)
        texts += [
            text for text, total in zip(humans, totals, strict=True) if total < WORDS_A_SOURCE
        ]
    print("\n".join(sorted(fit_keywords(Tagger(parts_of_speech=True).tag(texts)))))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
