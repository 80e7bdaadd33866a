"""D3M and DetectGPT whole, with the real T5 and spaCy."""

import json
import math

import numpy as np
import pytest
import torch
import transformers

from core.d3m.masking import Edit, apply_edits
from core.d3m.methods import D3M, DetectGPT
from core.d3m.perturbing import perturb
from core.d3m.quality import gains, mean_losses
from core.detection.settings import PRESETS, Settings
from core.models.filler import Filler
from core.models.scorer import Scorer
from core.settings import layered
from mithridate import Detector
from orchestration.react.demo import demo_examples
from tests.support.zero_shot import END, SENTENCES, TEXT


def settings(preset="cpu", count=3, **changes):
    return layered(Settings, PRESETS[preset], {"perturbations": {"count": count}}, changes)


@pytest.fixture(scope="module")
def filler(t5):
    return Filler(t5, 50, 1.0, "auto")


@pytest.fixture(scope="module")
def scorer(scorers):
    return Scorer(scorers["scorer"], 1024, "fp32")


@pytest.fixture(scope="module")
def logits(scorers):
    """For each token but the first, by transformers alone. A token is a byte."""
    network = transformers.AutoModelForCausalLM.from_pretrained(scorers["scorer"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(scorers["scorer"])

    def read(text):
        ids = torch.tensor(tokenizer(text).input_ids)
        with torch.no_grad():
            return network(ids[None]).logits[0, :-1], ids[1:]

    return read


@pytest.fixture(scope="module")
def methods(scorer, filler):
    return {
        "cpu": D3M(settings(count=2), scorer, filler, ()),
        "paper": D3M(settings("paper", count=2), scorer, filler, ()),
        "detectgpt": DetectGPT(settings(count=2), scorer, filler),
    }


def test_the_paper_s_procedure_step_by_step(scorer, filler, logits):
    text = " ".join(SENTENCES[1:])
    paper = settings("paper")
    method = D3M(paper, scorer, filler, ())
    parts = method.score(text).parts

    every = D3M(settings("paper", d3m={"sentences": 9}), scorer, filler, ()).begin(text)
    assert len(every.passage) == len(text) + 10
    entropy = torch.distributions.Categorical(logits=logits(every.passage)[0]).entropy()
    means, start = {}, 0
    for sentence in (each.text for each in every.weak_sentences):
        end = every.passage.index(sentence) + len(sentence)
        means[sentence], start = entropy[start : end - 1].mean().item(), end - 1
    del means[max(means, key=means.get)]
    weak = parts["weak_sentences"]
    assert {each["text"]: each["entropy"] for each in weak} == pytest.approx(means, abs=1e-4)
    assert [each["text"] for each in weak] == list(means)
    assert all(text[each["start"] : each["end"]] in SENTENCES for each in weak)

    passage = " ".join(means)
    texts = [passage, *(apply_edits(passage, e)[0] for e in perturb(filler, passage, 0, paper))]
    own, *others = (torch.nn.functional.cross_entropy(*logits(t)).exp().item() for t in texts)
    assert [parts["quality"], *parts["perturbed_quality"]] == pytest.approx([own, *others], 1e-4)
    expected = (own - np.mean(others)) / np.std(others, ddof=1)
    assert parts["tau_quality"] == pytest.approx(expected, 1e-2)
    assert parts["preferred"] == pytest.approx(np.mean(np.array(others) < own))


def test_gain_compares_each_fill_with_the_words_that_it_replaces(scorer, logits):
    def cost(before, words):
        rows, ids = (each[-len(words) :] for each in logits(before + words))
        ranks = rows.argsort(descending=True).argsort().gather(1, ids[:, None]) + 1
        return math.log(ranks.float().mean())

    text, fills = "one two three four five six", ["a", "zz", "Q!", "77", "of", "e"]
    edits = [[Edit(4, 7, fill), Edit(14, 23, fill)] for fill in fills]
    gaps = np.array(
        [
            [
                cost(b, w) - cost(b, f" {fill}")
                for b, w in [("one", " two"), (text[:13], text[13:23])]
            ]
            for fill in fills
        ]
    )
    assert gaps.min() < 0 < gaps.max()
    values, preferred = gains(scorer, text, edits)
    assert values.perturbed == pytest.approx(-gaps.clip(0).mean(1), abs=1e-4)
    assert preferred == pytest.approx((gaps > 0).mean(1))


def test_an_edit_past_the_scorer_s_context_counts(scorer):
    text = " ".join([TEXT] * 3)
    edits = [[Edit(len(text) - 9, len(text), fill)] for fill in "abcdefghijkl"]
    assert len(set(mean_losses(scorer, text, edits)[0].perturbed)) == 12
    assert min(gains(scorer, text, edits)[0].perturbed) < 0


@pytest.mark.parametrize("name", ["cpu", "paper", "detectgpt"])
@pytest.mark.parametrize(
    "text",
    [
        "Only three words",
        "There is no comma in this text and it has thirteen words only",
        f"T5 writes <extra_id_0> and </s> where GPT-2 writes {END} at the end of a text.",
    ],
)
def test_awkward_texts_get_a_finite_score(methods, name, text):
    scored = methods[name].score(text)
    assert scored.score is not None, scored.notes
    json.dumps(vars(scored), allow_nan=False)


def test_two_thousand_words_are_perturbed_to_the_end(filler, methods):
    text = " ".join([TEXT] * 40)
    for edits in perturb(filler, text, 0, settings(count=2, perturbations={"masks": 1})):
        assert len(edits) == int(len(text.split()) * 0.3 / 4) >= 150
        assert edits[-1].end > len(text) - 100
    assert math.isfinite(methods["detectgpt"].score(text).score)
    scored = methods["paper"].score(text)
    assert (len(scored.parts["weak_sentences"]), scored.words) == (3, len(text.split()))


def test_one_sentence_of_six_hundred_words(methods):
    text = " ".join((TEXT.replace(".", "").split() * 12)[:600])
    scored = methods["cpu"].score(text)
    assert " ".join(each["text"] for each in scored.parts["weak_sentences"]) == text
    assert math.isfinite(scored.score)


@pytest.mark.parametrize("text", ["a", "two words", "a b " + "c" * 100_000])
def test_too_little_or_too_much_to_perturb_gets_a_note(methods, text):
    for method in [methods["detectgpt"]] if len(text) > 100 else methods.values():
        scored = method.score(text)
        assert (scored.score, scored.failed, len(scored.notes)) == (None, False, 1)


def test_a_fill_changes_only_the_masked_words(filler):
    words = [
        "Zoë",
        "paid",
        "{£5}",
        "for",
        "the",
        "☃",
        "at",
        "the",
        "東京",
        "shop",
        "and",
        "took",
        "it",
        "home",
        "to",
        "<her>",
        "cat",
    ]
    for edits in perturb(filler, " ".join(words), 0, settings(count=12)):
        [edit] = edits
        before = " ".join(words)[: edit.start].split()
        edited = apply_edits(" ".join(words), edits)[0]
        assert edited == " ".join([*before, edit.fill, *words[len(before) + 2 :]])
        assert "<" not in edit.fill


def test_failed_fills_are_asked_for_again_in_smaller_parts(filler, monkeypatch):
    spell = filler._spell
    monkeypatch.setattr(filler, "_spell", lambda answer: spell(answer) if answer.gaps < 2 else None)
    for edits in perturb(filler, TEXT, 0, settings()):
        assert len(edits) == 3
        assert edits[0].end < edits[1].start < edits[2].start


def test_running_out_of_memory_on_one_text_is_only_its_note(scorer, filler, monkeypatch):
    def fill(inputs, seeds):
        raise torch.OutOfMemoryError("no room\nat all")

    monkeypatch.setattr(filler, "fill", fill)
    scored = DetectGPT(settings(), scorer, filler).score(TEXT)
    assert (scored.failed, scored.notes) == (True, ("scoring raised OutOfMemoryError (no room)",))


def test_identical_perturbations_score_zero(scorer, t5):
    same = settings(count=5, perturbations={"masks": 1, "chunk_size": 2})
    scored = DetectGPT(same, scorer, Filler(t5, 1, 1.0, "fp32")).score(SENTENCES[0])
    assert (scored.score, scored.parts["perturbations"]) == (0, 5)


def test_a_filler_that_keeps_dropping_a_sentinel_is_given_up(scorer, filler, monkeypatch):
    monkeypatch.setattr(filler, "_spell", lambda answer: None)
    scored = DetectGPT(settings(), scorer, filler).score(SENTENCES[0])
    assert (scored.score, scored.failed) == (None, True)
    assert "dropped a sentinel 8 times" in scored.notes[0]


def test_layout_changes_no_score_and_the_seed_does(methods, scorer, filler):
    laid_out = "\ufeff " + "\r\n\r\n".join(SENTENCES)
    plain, other = (methods["cpu"].score(text) for text in (TEXT, laid_out))
    assert plain.score == other.score
    assert [laid_out[e["start"] : e["end"]] for e in other.parts["weak_sentences"]] == SENTENCES
    assert D3M(settings(count=2, seed=1), scorer, filler, ()).score(TEXT).score != plain.score


def test_real_models_tell_their_own_text_from_people_s(smol):
    humans = [" ".join(each.text.split()[:50]) for each in demo_examples()[:2]]
    tokenizer = transformers.AutoTokenizer.from_pretrained(smol)
    prompts = torch.tensor([tokenizer(text).input_ids[:8] for text in humans])
    torch.manual_seed(0)
    written = transformers.AutoModelForCausalLM.from_pretrained(smol, dtype=torch.float32).generate(
        prompts, do_sample=True, top_k=10, min_new_tokens=50, max_new_tokens=50
    )
    chosen = {"scorer": {"model": smol}, "perturbations": {"count": 15}}
    for method in ("d3m", "fast-detectgpt"):
        detector = Detector.zero_shot(method, preset="cpu", settings=chosen)
        scores = [each.score for each in detector.detect(humans + tokenizer.batch_decode(written))]
        assert max(scores[:2]) < min(scores[2:]), method
