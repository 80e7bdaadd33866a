import pytest
import torch
import transformers

from core.errors import InputError
from core.models.filler import Filler, sample
from core.models.t5_decoding import T5Decoder
from tests.support.zero_shot import random_t5

GAPPED = ["The", "cat", None, "on", "the", "mat", "and", None, "asleep."]


@pytest.fixture(scope="module")
def filler(t5):
    return Filler(t5, 50, 1.0, "auto")


@pytest.mark.parametrize(
    "shape", [{}, {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}]
)
@torch.inference_mode()
def test_our_decoder_gives_transformers_logits_as_rows_finish(shape, tmp_path):
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(random_t5(tmp_path, **shape))
    inputs, owners = [[5, 6, 7, 8, 9, 256], [9, 256]], [0, 0, 1, 1, 1]
    answers = torch.randint(256, (5, 40), generator=torch.Generator().manual_seed(0))
    expected = [
        network(torch.tensor([inputs[owner]]), decoder_input_ids=answer[None]).logits[0]
        for owner, answer in zip(owners, answers, strict=True)
    ]
    decoder, live = T5Decoder(network, inputs, [2, 3], 40), [0, 1, 2, 3, 4]
    for step in range(40):
        if step in (3, 20):
            decoder.keep(list(range(1, len(live))))
            live = live[1:]
        for row, logits in zip(live, decoder.next_logits(answers[live, step]), strict=True):
            torch.testing.assert_close(logits, expected[row][step], atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize(
    ("top_k", "temperature", "expected"),
    [(0, 1, [100, 0, 600, 300]), (2, 1, [0, 0, 667, 333]), (0, 0.5, [22, 0, 783, 196])],
)
def test_sampling_follows_the_distribution(top_k, temperature, expected):
    logits = torch.tensor([0.1, 0, 0.6, 0.3]).log().expand(1000, -1)
    tokens = sample(logits, torch.arange(1000) / 1000, top_k, temperature)
    assert tokens.bincount(minlength=4).tolist() == pytest.approx(expected, abs=1)
    assert 1 not in tokens


def test_a_sample_depends_on_its_seed_and_not_on_its_neighbours(filler):
    [alone] = filler.fill([GAPPED], [[1, 2, 3, 4]])
    assert all(len(fills) == 2 for fills in alone)
    assert len(set(alone)) > 1
    assert filler.fill([["A", None] + ["long"] * 90, GAPPED], [[9] * 3, [4, 2]])[1] == alone[:0:-2]


def test_samples_survive_running_out_of_memory(filler, monkeypatch):
    asked = ([GAPPED, GAPPED[1:]], [[1, 2, 3], [4, 5]])
    expected, fill = filler.fill(*asked), filler._fill

    def cramped(inputs, seeds):
        if sum(map(len, seeds)) > 2:
            raise torch.OutOfMemoryError
        return fill(inputs, seeds)

    monkeypatch.setattr(filler, "_fill", cramped)
    assert filler.fill(*asked) == expected


def test_bf16_fills_too(t5):
    filler = Filler(t5, 1, 1.0, "bf16")
    assert filler.fill([["The", "capital", None, "France", "is", "Paris."]], [[0]]) == [[("of",)]]


def test_the_likeliest_fills_are_those_of_transformers(t5):
    tokenizer = transformers.AutoTokenizer.from_pretrained(t5)
    question = tokenizer("The cat <extra_id_0> on the mat and <extra_id_1> asleep.").input_ids
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(t5)
    answer = tokenizer.decode(network.generate(torch.tensor([question]), max_length=20)[0])
    [[(first, second)]] = Filler(t5, 1, 1.0, "fp32").fill([GAPPED], [[0]])
    assert f"<extra_id_0> {first}<extra_id_1> {second}<" in answer


def test_a_sentinel_in_the_text_is_not_a_gap(filler):
    ids = filler.encode(["<extra_id_0>", "a<extra_id_1>", "</s>", None, "<pad>", "x" * 100_000])
    assert [each for each in ids if each >= 32000 or each < 2] == [32099, 1]
    assert len(ids) < 60


def test_gaps_that_t5_would_overlook_or_leave_empty_are_filled(filler):
    ends = ["the", "copy", "first", "before", "sending", "the", "original", "request."]
    questions = [
        [*ends, None],
        [None, *ends],
        ["translate", "English", "to", "German:", None, "no"],
    ]
    assert all(any(samples) for samples in filler.fill(questions, [range(4)] * 3))


@pytest.mark.parametrize(
    ("name", "message"), [("scorer", "no sentinels"), ("broken_filler", "keeps dropping sentinels")]
)
def test_a_model_that_cannot_fill_gaps_is_refused(scorers, name, message):
    with pytest.raises(InputError, match=message):
        Filler(scorers[name], 0, 1.0, "fp32")
