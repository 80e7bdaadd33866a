"""A long text's score, from those of its sections."""

from collections.abc import Sequence
from statistics import fmean

from scipy.special import expit

from core.detection.results import Scored, Section, Sentence
from core.texts.preparing import Prepared


def as_section(scored: Scored, prepared: Prepared, start: int, end: int) -> Section:
    """`scored` is of the text from `start` to `end`. A method may know no finer parts."""
    assert scored.score is not None
    gaps = [gap for gap in prepared.set_aside if start <= gap[0] < end]
    sentences = []
    for each in scored.sentences or [Sentence(0, end - start, scored.score, stands_out=True)]:
        first, last = start + each.start, start + each.end
        # What was set aside may lie in the middle of a sentence, and is no part of it.
        edges = [first, *(edge for gap in gaps if first <= gap[0] < last for edge in gap), last]
        for begin, stop in zip(edges[::2], edges[1::2], strict=True):
            if words := (piece := prepared.text[begin:stop]).strip():
                begin += piece.index(words)
                sentences.append(each._replace(start=begin, end=begin + len(words)))
    return Section(scored.words, scored.score, scored.doubt, tuple(sentences))


def joined(parts: Sequence[Scored], sections: Sequence[Section]) -> Scored:
    words = [each.words for each in sections]
    score = fmean([each.score for each in sections], words)
    notes = [f"judged in {len(sections)} sections, of which the score is the mean"]
    doubted = [each for each in sections if each.doubt]
    if doubted:
        notes.append(f"sections left out of the verdict: {len(doubted)} ({doubted[0].doubt})")
    numbers = [
        name for name in parts[0].parts if all(type(each.parts[name]) is float for each in parts)
    ]
    return Scored(
        score,
        sum(words),
        None if parts[0].probability is None else float(expit(score)),
        tuple(notes),
        {name: fmean([each.parts[name] for each in parts], words) for name in numbers},
        doubt=doubted[0].doubt if 2 * len(doubted) > len(sections) else "",
        sections=tuple(sections),
    )
