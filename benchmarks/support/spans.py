"""How well the marked sentences match those that a machine wrote."""

from collections.abc import Sequence

from sklearn.metrics import f1_score

from benchmarks.support.built_in_unseen import Marked
from core.detection.results import Result

_BASELINE_POINT = 0.25  # of a text; the best on the other half of `mixed`


def truth(text: Marked, places: Sequence[tuple[int, int]]) -> list[bool]:
    """A sentence is a machine's if its middle is."""
    return [(start + end) // 2 in text.machine for start, end in places]


def span_figures(texts: Sequence[Marked], results: Sequence[Result]) -> str:
    """Macro-F1 over all sentences. One that is undecided counts as human."""
    true, marked, by_position = [], [], []
    for text, result in zip(texts, results, strict=True):
        true += truth(text, [(span.start, span.end) for span in result.spans])
        marked += [span.verdict == "machine" for span in result.spans]
        by_position += [(span.start + span.end) / 2 / len(text.text) for span in result.spans]
    # The baseline calls all past one point machine.
    baseline = f1_score(true, [each > _BASELINE_POINT for each in by_position], average="macro")
    flagged = sum(result.verdict == "machine" for result in results)
    return (
        f"{len(texts)} texts, {flagged} flagged; macro-F1 "
        f"{f1_score(true, marked, average='macro'):.3f}; by position alone {baseline:.3f}"
    )
