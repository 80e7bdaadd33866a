import random
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from core.errors import InputError
from core.models.batching import BatchLimit
from core.models.scorer import LOG_RANK, LOSS, TREE_FAMILIES, Scorer, windows
from tests.support.zero_shot import END, TEXT, causal_model

SHAPES = {
    "gptj": {"rotary_dim": 4},
    "opt": {"ffn_dim": 64, "word_embed_proj_dim": 16, "init_std": 0.3},
    "qwen3": {"head_dim": 8},
    "gemma2": {"head_dim": 8, "final_logit_softcapping": 2.0, "sliding_window": 8},
}


def plain_scores(network, ids):
    with torch.no_grad():
        log_p = network(torch.tensor([ids])).logits[0, :-1].log_softmax(-1).numpy()
    rows = zip(log_p, ids[1:], strict=True)
    return [(-row[token], np.log(list(np.argsort(-row)).index(token) + 1)) for row, token in rows]


@pytest.mark.parametrize("family", [*sorted(TREE_FAMILIES), "gemma2", "bloom"])
def test_variants_score_as_each_would_alone_in_transformers(family, tmp_path):
    folder = causal_model(tmp_path, family, **SHAPES.get(family, {}))
    scorer = Scorer(folder, 1024, "fp32")
    assert scorer.shares_prefixes == (family in TREE_FAMILIES)
    draw = random.Random(0)
    trunk = draw.choices(range(256), k=200)
    # Short beside long, copies, a new first token, and branches of branches.
    variants = [trunk, trunk[:2], trunk[:50], [*trunk, 1, 2], [7, *trunk[1:30]]]
    for _ in range(12):
        parent = draw.choice(variants)
        variants.append(parent[: draw.randint(1, len(parent))] + draw.choices(range(256), k=25))
    variants = [each[:256] for each in variants] * 2
    network = transformers.AutoModelForCausalLM.from_pretrained(folder)
    for ids, scores in zip(variants, scorer.score(trunk, variants), strict=True):
        expected = np.array(plain_scores(network, ids))
        assert scores[:, LOSS] == pytest.approx(expected[:, 0], abs=2e-4)
        assert scores[:, LOG_RANK] == pytest.approx(expected[:, 1], abs=0.02)  # near ties


def test_faster_numbers_stay_close_on_a_real_model(smol):
    losses = {}
    for precision in ("fp32", "auto", "bf16"):
        scorer = Scorer(smol, 1024, precision)
        ids = scorer.tokenise(TEXT).ids[:24]
        losses[precision] = scorer.score(ids[:10], [ids])[0][:, LOSS].mean()
    assert 2 < losses["fp32"] < 6
    assert list(losses.values()) == pytest.approx([losses["fp32"]] * 3, abs=0.05)


@given(st.integers(0, 500), st.integers(2, 64))
def test_windows_score_each_token_once(count, size):
    cut = list(windows(count, size))
    assert [at for each in cut for at in range(each.first, each.end)] == list(range(1, count))
    assert all(each.begin < each.first and each.end - each.begin <= size for each in cut)


def test_a_special_token_in_a_text_is_text(scorers):
    assert len(Scorer(scorers["scorer"], 64, "fp32").tokenise(END).ids) == len(END)


def test_a_start_token_is_kept_and_an_end_token_is_not(folders):
    tokens = Scorer(folders["generator"], 64, "fp32").tokenise("oak0 oak1")
    assert (tokens.ids, tokens.ends) == ([0, 7, 8], [0, 4, 9])


def test_the_space_before_a_number_belongs_to_it(smol):
    tokens = Scorer(smol, 64, "fp32").tokenise("aged 40 now")
    assert tokens.ends == [4, 5, 6, 7, 11]
    assert tokens.covering(5, 7) == (1, 4)


def test_models_that_are_not_causal_are_refused(tmp_path, scorers, folders):
    for folder in (causal_model(tmp_path, "bert"), scorers["broken_filler"], folders["target"]):
        with pytest.raises(InputError, match="Choose"):
            Scorer(folder, 64, "fp32")


def test_a_batch_is_sized_to_a_gpu_and_halved_when_it_runs_out(monkeypatch):
    gpu = SimpleNamespace(total_memory=16000)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: gpu)
    limit, tried = BatchLimit(torch.device("cuda"), 100, on_cpu=1, most=64), []

    def work(size, room=10):
        tried.append(size)
        if size > room:
            raise torch.OutOfMemoryError
        return size

    assert (limit.run(work), limit.run(work), tried) == (10, 10, [40, 20, 10] * 2)
    with pytest.raises(torch.OutOfMemoryError):
        limit.run(lambda size: work(size, room=0))


def test_scores_survive_running_out_of_memory(scorers, monkeypatch):
    scorer = Scorer(scorers["scorer"], 64, "fp32")
    variants = [[1, 2, n, 4, 5, 6] for n in range(20)]
    expected, grow = scorer.score([1, 2, 3], variants), scorer._grow

    def cramped(trunk, tree):
        if len(tree.tokens) > 10:
            raise torch.OutOfMemoryError
        return grow(trunk, tree)

    monkeypatch.setattr(scorer, "_grow", cramped)
    assert np.allclose(scorer.score([1, 2, 3], variants), expected, atol=1e-4)
