"""The React paper's four attacks. Each takes normalised texts, and gives None where it fails."""

from collections.abc import Sequence
from itertools import islice

from core.d3m.masking import apply_edits
from core.d3m.perturbing import perturb
from core.detection import settings as zero_shot
from core.errors import UnscorableError
from core.evaluation.settings import Settings
from core.models.filler import Filler
from core.models.generators.protocol import Generator
from core.models.seq2seq import Seq2Seq
from core.react import settings as react
from core.react.records import Anchors
from core.react.rewriter import Rewriter
from core.seeds import derive_seed
from core.texts.passages import sentence_bounds
from core.texts.prose import why_not_prose

_LONGEST_SENTENCE = 60  # words
_DIPPER_SENTENCES = 3
_DIPPER_CONTEXT_WORDS = 100  # so that it and three sentences fit in 512 tokens

Attacked = list[str | None]


def _sentences(text: str) -> list[str]:
    words = text.split()
    return [" ".join(words[a:b]) for a, b in sentence_bounds(words, _LONGEST_SENTENCE)]


def mask_fill(filler: Filler, settings: Settings, texts: Sequence[str]) -> Attacked:
    """One of D3M's perturbations, of the whole text."""
    masking = zero_shot.PerturbationSettings(chunk_size=1, rate=settings.mask_fill.rate)
    once = zero_shot.Settings(seed=settings.seed, perturbations=masking)

    def filled(text: str) -> str | None:
        if len(text.split()) <= masking.span_words:
            return None
        try:
            return apply_edits(text, perturb(filler, text, 0, once)[0])[0]
        except UnscorableError:
            return None

    return list(map(filled, texts))


def dipper(model: Seq2Seq, settings: Settings, texts: Sequence[str]) -> Attacked:
    """A few sentences at a time, after what has been paraphrased so far (Krishna et al., 2023)."""
    own = settings.paraphrase
    # Its codes count what is kept.
    codes = f"lexical = {100 - own.lexical_diversity}, order = {100 - own.order_diversity}"
    sentences = list(map(_sentences, texts))
    written: list[list[str]] = [[] for _ in texts]
    for first in range(0, max(map(len, sentences)), _DIPPER_SENTENCES):
        prompts = {
            at: " ".join([codes, *written[at][-_DIPPER_CONTEXT_WORDS:], "<sent>", *part, "</sent>"])
            for at, each in enumerate(sentences)
            if (part := each[first : first + _DIPPER_SENTENCES])
        }
        seed = derive_seed(settings.seed, first, *texts)
        answers = model.answer(list(prompts.values()), own.top_p, seed)
        for at, answer in zip(prompts, answers, strict=True):
            written[at] += answer.split()
    return [" ".join(words) or None for words in written]


def back_translate(
    out: Seq2Seq, back: Seq2Seq, settings: Settings, texts: Sequence[str]
) -> Attacked:
    """Sentence by sentence. A text that doesn't come back as English prose has failed."""
    own, sentences = settings.translation, list(map(_sentences, texts))
    german = out.answer([own.prompt + each for text in sentences for each in text])
    english = iter(back.answer([own.back_prompt + each for each in german]))
    joined = (" ".join(filter(None, islice(english, len(each)))) for each in sentences)
    return [text if text and not why_not_prose(text, text) else None for text in joined]


def reword(
    generator: Generator, pairs: Sequence[Anchors], settings: Settings, texts: Sequence[str]
) -> Attacked:
    """By a chat model, through React's gate: a paraphrase, or with `pairs` a humanising."""
    own = react.Settings(generator=settings.generator, prompt=settings.prompt, gate=settings.gate)
    rewrites = Rewriter(generator, own).rewrite(texts, pairs, derive_seed(settings.seed, *texts))
    return [each.text for each in rewrites]
