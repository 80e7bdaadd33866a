import pytest
import torch
from transformers import AutoModelForCausalLM

from core.errors import InputError
from core.models.generators import backends, decoding
from core.models.generators.protocol import Request
from core.models.generators.settings import GeneratorSettings
from core.models.generators.transformers_backend import TransformersGenerator

GREEDY = 1e-6  # a nucleus of one token


@pytest.mark.parametrize(
    "prompts",
    [[[0, 9, 8, 7, 20], [0, 9, 8, 30, 31, 32, 33, 34], [0, 9, 8], [0, 9, 8, 7, 20]], [[0, 5, 6]]],
)
def test_shared_prefix_decoding_matches_transformers(folders, prompts):
    plain = AutoModelForCausalLM.from_pretrained(folders["generator"])
    fast = AutoModelForCausalLM.from_pretrained(
        folders["generator"], attn_implementation=decoding.ATTENTION
    )
    limits = [6, 25, 14, 20][: len(prompts)]
    expected = [
        plain.generate(torch.tensor([prompt]), max_new_tokens=limit)[0, len(prompt) :].tolist()
        for prompt, limit in zip(prompts, limits, strict=True)
    ]
    assert decoding.decode(fast, prompts, limits, range(len(prompts)), {2}, 1, GREEDY) == expected


def test_the_nucleus_has_the_right_shares():
    draws = (torch.arange(900) + 0.5) / 900
    logits = torch.tensor([0.1, 0.5, 0.15, 0.25]).log().expand(900, 4)
    assert decoding.nucleus_sample(logits, draws, 1, 0.8).bincount().tolist() == [0, 500, 150, 250]
    assert decoding.nucleus_sample(logits / 2, draws, 0.5, 0.7).bincount().tolist() == [
        0,
        600,
        0,
        300,
    ]
    flat = decoding.nucleus_sample(torch.zeros(900, 600), draws, 1, 0.999)
    assert len(flat.unique()) == 600


@pytest.mark.parametrize("fast", [False, True])
def test_seeds_reproduce_and_limits_hold(folders, fast):
    generator = TransformersGenerator(folders["generator"], GeneratorSettings(fast_decoding=fast))
    requests = [Request("oak1", "tin1 " * n, 12 - n, seed=n) for n in range(1, 6)]
    first = generator.complete(requests)
    assert generator.complete(requests) == first
    assert all(len(each.text.split()) <= 12 - n for n, each in enumerate(first, 1))
    assert generator.complete([Request("oak1", "tin1", 11, seed=99)]) != first[:1]


def test_the_fast_path_says_what_the_plain_one_does_with_a_real_model(smol):
    questions = ["What is the capital of France?", "Name a colour that ripe bananas have."]
    requests = [Request("Answer briefly.", question, 12, 0) for question in questions]
    plain, fast = (
        TransformersGenerator(smol, GeneratorSettings(top_p=GREEDY, fast_decoding=fast)).complete(
            requests
        )
        for fast in (False, True)
    )
    assert "Paris" in fast[0].text
    assert torch.cuda.is_available() or fast == plain  # bf16 may break a tie another way


@pytest.mark.parametrize(
    ("gpu", "vllm", "url", "expected"),
    [
        (True, True, "", "vllm"),
        (True, False, "", "transformers"),
        (False, True, "", "transformers"),
        (True, True, "http://127.0.0.1:1/v1", "server"),
    ],
)
def test_the_default_backend(gpu, vllm, url, expected):
    assert backends.choose_backend(GeneratorSettings(url=url), gpu, vllm) == expected


def test_vllm_without_a_gpu_is_refused():
    with pytest.raises(InputError, match="there is no GPU"):
        backends.choose_backend(GeneratorSettings(backend="vllm"), has_gpu=False, has_vllm=True)
