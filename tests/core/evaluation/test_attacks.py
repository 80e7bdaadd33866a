import json
import re
from collections import Counter
from difflib import SequenceMatcher

import pytest
import sentencepiece
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from core.errors import InputError
from core.evaluation.attacks import rewriting
from core.evaluation.attacks.catalogue import Attack
from core.evaluation.attacks.cheap import CHEAP
from core.evaluation.continuing import Continuation
from core.evaluation.settings import PRESETS, Settings
from core.models import hub
from core.models.seq2seq import Seq2Seq
from core.settings import layered
from core.texts.preparing import prepare
from core.texts.records import HUMAN, Example
from core.texts.words import content_words
from tests.support import tiny
from tests.support.zero_shot import SENTENCES, TEXT

DONATED = "A stranger wrote this line about owls."
EXAMPLES = [Example("d", DONATED, HUMAN, "d"), *tiny.examples(3)]


def settings(**changes):
    return layered(Settings, PRESETS["cpu"], changes)


def attacked(name, text=TEXT, **changes):
    return Attack.of(name, settings(**changes), EXAMPLES).open()([text])[0]


@pytest.mark.parametrize("name", ["space-infiltration", "look-alikes", "zero-width"])
def test_disguises_change_a_text_and_our_reading_undoes_them(name):
    assert attacked(name) != TEXT
    assert prepare(attacked(name)).normalised == TEXT


def test_each_cheap_attack_does_what_it_says():
    assert len(attacked("space-infiltration@7")) == len(TEXT) + 7
    assert not re.search("[aceo]", attacked("look-alikes@1"))
    assert attacked("case@1", "the Big dog") == "The big Dog"
    assert attacked("dropped-articles@1", "The cat, a theory, an Ana.") == "cat, theory, Ana."
    assert attacked("swapped-sentences@1", "One.\n\nMr. Two? Three") == "Mr. Two?\n\nOne. Three"
    changed = zip(TEXT.split(), attacked("misspellings@0.5").split(), strict=True)
    assert sum(old != new for old, new in changed) == round(len(re.findall(r"\w{4,}", TEXT)) / 2)
    only = Attack.of("inserted-sentences@1", settings(), EXAMPLES[:1]).open()
    assert only(["One. Two.", DONATED]) == [f"One. {DONATED} Two. {DONATED}", DONATED]


@given(st.sampled_from(sorted(CHEAP)), st.text(st.sampled_from("aA the.,?\n\u00e9\u200b")))
def test_cheap_attacks_take_any_text_and_do_not_depend_on_its_neighbours(name, text):
    apply = Attack.of(name, Settings(), EXAMPLES).open()
    assert apply([TEXT, text])[1] == apply([text])[0]
    if name == "swapped-sentences":
        assert Counter(apply([text])[0]) == Counter(text)


@pytest.mark.parametrize("name", ["case@0", "case@nan", "space-infiltration@2.5", "mask-fill@0.3"])
def test_a_strength_that_makes_no_sense(name):
    with pytest.raises(InputError, match="@"):
        Attack.of(name, settings(), EXAMPLES)


def test_an_attacks_key_follows_only_what_it_uses():
    def key(name="case", **changes):
        return Attack.of(name, settings(**changes), EXAMPLES).key

    assert key() == key("CASE@0.1") == key(mask_fill={"rate": 0.3})
    assert len({key(), key(seed=1), key("case@0.2"), key("misspellings")}) == 4


def test_what_is_sampled_in_batches_is_kept_only_for_the_same_texts():
    cheap, sampled = (
        Attack.of(name, settings(generator={"url": "http://x"}), EXAMPLES)
        for name in ("case", "paraphrase")
    )
    assert cheap.on(["a"]).key == cheap.on(["a", "b"]).key
    assert sampled.on(["a"]).key != sampled.on(["a", "b"]).key
    assert "http" not in json.dumps(sampled.provenance())


def test_t5_fills_a_few_words():
    filled = attacked("mask-fill")
    assert 0.6 < SequenceMatcher(None, TEXT.split(), filled.split()).ratio() < 1


def test_a_text_comes_back_from_german_in_other_words():
    text = "The children walked to the old school every morning, because there was no bus."
    back = attacked("back-translation", text, translation={"back_model": "google/flan-t5-small"})
    assert back != text
    assert {"children", "school", "bus"} <= set(content_words(back))


def test_dipper_is_asked_in_its_own_format():
    class Recorder(list):
        def answer(self, prompts, top_p, seed):
            self.extend(prompts)
            return [f"Part {len(self)}."] * len(prompts)

    assert rewriting.dipper(asked := Recorder(), Settings(), [TEXT]) == ["Part 1. Part 2."]
    assert asked == [
        f"lexical = 40, order = 100 <sent> {' '.join(SENTENCES[:3])} </sent>",
        f"lexical = 40, order = 100 Part 1. <sent> {' '.join(SENTENCES[3:])} </sent>",
    ]


def test_a_translator_stored_as_opus_mt_is(tmp_path):
    """Marian, with SentencePiece files and its weights in torch's own format."""
    for name in ("source", "target"):
        with (tmp_path / f"{name}.spm").open("wb") as file:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(SENTENCES), model_writer=file, vocab_size=45, minloglevel=2
            )
    pieces = sentencepiece.SentencePieceProcessor(str(tmp_path / "source.spm"))
    words = ["</s>", "<unk>", *map(pieces.id_to_piece, range(3, 45)), "<pad>"]
    (tmp_path / "vocab.json").write_text(json.dumps({x: n for n, x in enumerate(words)}))
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 8}
    shape = {f"{side}coder_{name}": n for side in ("en", "de") for name, n in sizes.items()}
    config = transformers.MarianConfig(
        vocab_size=45, d_model=8, pad_token_id=44, decoder_start_token_id=44, init_std=1.0, **shape
    )
    config.save_pretrained(tmp_path)
    torch.manual_seed(0)
    torch.save(transformers.MarianMTModel(config).state_dict(), tmp_path / "pytorch_model.bin")

    model = hub.describe(str(tmp_path), "model")
    translator = Seq2Seq(hub.fetch(model, "model", frozen=True), "auto")
    assert len(translator.answer(SENTENCES[:2], top_p=0.9)) == 2
    assert translator.answer(SENTENCES, 0.9, seed=1) != translator.answer(SENTENCES, 0.9, seed=2)

    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    torch.save({"weight": Trap()}, tmp_path / "pytorch_model.bin")
    assert hub.describe(str(tmp_path), "model").revision != model.revision
    with pytest.raises(InputError, match="can't be loaded"):
        Seq2Seq(str(tmp_path), "fp32")
    assert not (tmp_path / "sprung").exists()


def test_humanising_needs_three_pairs():
    assert len(Attack.of("humanize", settings(generator={"url": "http://x"}), EXAMPLES).pairs) == 3
    with pytest.raises(InputError, match="3 human and 3 machine"):
        Attack.of("humanise", settings(), tiny.examples(2))


def test_a_source_continues_the_opening_at_the_human_texts_length(smol):
    own = settings(source={"new_tokens": 24, "min_words": 30})
    apply = Continuation.of(hub.Model(smol, "0" * 64, 0), own).open()
    (human, machine), short = apply([TEXT.replace(" ", "\n", 3), SENTENCES[0]])
    assert short is None
    assert TEXT.startswith(human) and human != machine
    assert len(human.split()) == len(machine.split()) >= 30
    tokenizer = transformers.AutoTokenizer.from_pretrained(smol)
    assert machine.startswith(tokenizer.decode(tokenizer.encode(TEXT)[:30]))
