"""Our calls against the source in vLLM's wheel, and against vLLM itself where there is a GPU."""

import ast
import os
import sys
import zipfile
from importlib.util import find_spec
from types import SimpleNamespace

import pytest
import torch

from core.models.generators.protocol import Completion, Request
from core.models.generators.settings import GeneratorSettings
from core.models.generators.vllm_backend import VllmGenerator


@pytest.fixture
def source(root):
    wheel = next((root / ".tools").glob("vllm-*.whl"), None)
    if not wheel:
        pytest.skip("vLLM's wheel is missing: `make test` downloads it")
    with zipfile.ZipFile(wheel) as archive:
        yield lambda name: archive.read(f"vllm/{name}.py").decode()


def find(tree, name):
    tree = ast.parse(tree) if isinstance(tree, str) else tree
    return next(node for node in tree.body if getattr(node, "name", None) == name)


def fields(definition):
    return {node.target.id for node in definition.body if isinstance(node, ast.AnnAssign)}


def parameters(function):
    return [each.arg for each in function.args.args[1:] + function.args.kwonlyargs]


def test_our_calls_fit_the_wheel(source, monkeypatch):
    llm = find(source("entrypoints/llm"), "LLM")
    output_fields = fields(find(source("outputs"), "CompletionOutput"))
    result_fields = parameters(find(find(source("outputs"), "RequestOutput"), "__init__"))
    tokenizer = find(source("tokenizers/protocol"), "TokenizerLike")
    variables = {}

    def sampling_params(**keywords):
        assert set(keywords) <= fields(find(source("sampling_params"), "SamplingParams"))
        return keywords

    def encode(text, **keywords):
        assert set(keywords) <= set(parameters(find(tokenizer, "encode")))
        return text.split()

    class Engine:
        def __init__(self, model, **keywords):
            named = parameters(find(llm, "__init__"))
            assert named[0] == "model"
            # The constructor passes any others on to EngineArgs.
            assert set(keywords) <= {
                *named,
                *fields(find(source("engine/arg_utils"), "EngineArgs")),
            }

        def get_tokenizer(self):
            assert not parameters(find(llm, "get_tokenizer"))
            return SimpleNamespace(encode=encode)

        def chat(self, messages, sampling, **keywords):
            named = parameters(find(llm, "chat"))
            assert named[:2] == ["messages", "sampling_params"]
            assert set(keywords) <= set(named)
            values = {
                "text": f"{messages[0][1]['content']} {sampling[0]['seed']}",
                "finish_reason": "length",
            }
            output = SimpleNamespace(**{name: values.get(name) for name in output_fields})
            return [SimpleNamespace(**dict.fromkeys(result_fields, (output,)))]

    monkeypatch.setattr(os, "environ", variables)
    monkeypatch.setitem(
        sys.modules, "vllm", SimpleNamespace(LLM=Engine, SamplingParams=sampling_params)
    )
    generator = VllmGenerator("folder", GeneratorSettings(), 0.5)
    assert generator.complete([Request("system", "user", 8, 7)]) == [Completion("user 7", True)]
    assert generator.count_tokens("a b") == 2
    assert variables["VLLM_NO_USAGE_STATS"] == "1"
    assert all(f'"{name}"' in source("envs") for name in variables if name.startswith("VLLM"))


@pytest.mark.skipif(
    not (torch.cuda.is_available() and find_spec("vllm")), reason="needs a GPU and vLLM"
)
def test_on_a_gpu(smol):
    generator = VllmGenerator(smol, GeneratorSettings(temperature=0.1), 0.3)
    requests = [Request("Answer briefly.", "What is the capital of France?", n, 1) for n in (40, 2)]
    answer, cut = generator.complete(requests)
    assert "Paris" in answer.text
    assert cut.cut_off
    assert generator.complete(requests) == [answer, cut]
