"""D3M and DetectGPT, which differ in what they perturb and what they measure."""

from collections.abc import Collection

import numpy as np

from core.d3m.density import density
from core.d3m.masking import apply_edits
from core.d3m.perturbing import perturb
from core.d3m.quality import gains, mean_losses
from core.d3m.score import Chunk, Subject, Values, WeakSentence
from core.d3m.weak_points import infiltrate, sentence_entropies, weakest
from core.detection.method import Method, check_finite
from core.detection.results import Scored
from core.detection.settings import Settings
from core.models.filler import Filler
from core.models.scorer import Scorer
from core.models.tagger import Tagger
from core.seeds import derive_seed
from core.texts.normalise import word_places
from core.texts.passages import sentence_bounds

MAX_PASSAGE_CHARACTERS = 100_000  # which is read once for each perturbation
_LONGEST_SENTENCE = 200  # words


class DetectGPT(Method):
    def __init__(self, settings: Settings, scorer: Scorer, filler: Filler) -> None:
        self._settings, self._scorer, self._filler = settings, scorer, filler

    def _begin(self, text: str, normalised: str) -> Scored | Subject:
        return _checked(Subject(normalised, len(normalised.split()), self._settings))

    def _chunk(self, subject: Subject, index: int) -> Chunk:
        edits = perturb(self._filler, subject.passage, index, self._settings)
        losses, preferred = mean_losses(self._scorer, subject.passage, edits)
        check_finite([losses.own, *losses.perturbed])
        return Chunk(losses, None, preferred)


class D3M(Method):
    def __init__(
        self, settings: Settings, scorer: Scorer, filler: Filler, keywords: Collection[str]
    ) -> None:
        self._settings, self._scorer, self._filler = settings, scorer, filler
        self._keywords, self._tagger = frozenset(keywords), Tagger()

    def _begin(self, text: str, normalised: str) -> Scored | Subject:
        settings, words = self._settings.d3m, normalised.split()
        bounds = sentence_bounds(words, _LONGEST_SENTENCE)
        lines = "\n".join(" ".join(words[first:last]) for first, last in bounds)
        seed = derive_seed(self._settings.seed, "infiltration", normalised)
        sentences = infiltrate(lines, settings.infiltration, seed).split("\n")
        entropies = sentence_entropies(self._scorer, sentences)
        check_finite(each or 0 for each in entropies)
        places = word_places(text)
        weak = tuple(
            WeakSentence(
                places[bounds[at][0]][0], places[bounds[at][1] - 1][1], entropies[at], sentences[at]
            )
            for at in weakest(entropies, settings.sentences)
        )
        passage = " ".join(each.text for each in weak)
        return _checked(Subject(passage, len(words), self._settings, weak))

    def _chunk(self, subject: Subject, index: int) -> Chunk:
        passage = subject.passage
        edits = perturb(self._filler, passage, index, self._settings)
        if self._settings.d3m.quality == "gain":
            quality, preferred = gains(self._scorer, passage, edits)
        else:
            losses, preferred = mean_losses(self._scorer, passage, edits)
            quality = Values(float(np.exp(losses.own)), np.exp(losses.perturbed).tolist())
        check_finite([quality.own, *quality.perturbed])
        texts = [passage, *(apply_edits(passage, each)[0] for each in edits)]
        own, *others = (density(tags, self._keywords) for tags in self._tagger.tag(texts))
        return Chunk(quality, Values(own, others), preferred)


def _checked(subject: Subject) -> Scored | Subject:
    span = subject.settings.perturbations.span_words
    if len(subject.passage) > MAX_PASSAGE_CHARACTERS:
        note = f"over {MAX_PASSAGE_CHARACTERS:,} characters to perturb: split it"
    elif len(subject.passage.split()) <= span:
        note = f"too short: masking takes at least {span + 1} words"
    else:
        return subject
    return Scored(None, subject.words, notes=(note,))
