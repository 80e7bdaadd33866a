import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer, pipeline

from core.models import hub
from core.models.classifier import Classifier, length_batches
from core.models.generators.settings import GeneratorSettings
from core.models.generators.transformers_backend import TransformersGenerator
from core.models.loading import load_frozen
from tests.support import tiny


@given(st.lists(st.integers(1, 100), max_size=40))
def test_batches_hold_each_row_once_with_little_padding(lengths):
    batches = list(length_batches(lengths, 200, 0.2))
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    for batch in batches:
        sizes = [lengths[index] for index in batch]
        assert max(sizes) * len(sizes) <= 200
        assert min(sizes) >= 0.8 * max(sizes)


def test_a_long_text_is_the_mean_of_its_windows_whatever_is_beside_it(folders):
    classifier = Classifier(folders["target"], max_tokens=12)
    classifier.network.classifier.out_proj.weight.data *= 1000
    parts = [" ".join([word] * 9) for word in ("oak1", "tin2", "tin3")]
    alone = [classifier.score([part])[0] for part in parts]
    together = classifier.score(["oak4", " ".join(parts), parts[1], "tin4 " * 10])
    assert max(alone) - min(alone) > 1e-3
    assert together[1:3] == pytest.approx([sum(alone) / 3, alone[1]], abs=1e-5)


def test_plain_transformers_reads_text_as_real_roberta_was_trained_to(tmp_path):
    folder = hub.fetch(hub.describe("FacebookAI/roberta-base", "model"), "model")
    classifier = Classifier(folder, max_tokens=64)
    classifier.save(tmp_path)
    messy, clean = " It\u2019s  on\r\ntwo </s> lines.\n", "It's on two </s> lines."
    tokens = AutoTokenizer.from_pretrained(tmp_path)(messy).input_ids
    assert (
        tokens == AutoTokenizer.from_pretrained(folder)(clean, split_special_tokens=True).input_ids
    )
    assert tokens.count(2) == 1
    logits = pipeline("text-classification", str(tmp_path))(
        messy, top_k=2, function_to_apply="none"
    )
    by_label = {each["label"]: each["score"] for each in logits}
    margin = by_label["machine"] - by_label["human"]
    assert margin == pytest.approx(classifier.score([clean])[0], abs=1e-4)


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
@pytest.mark.parametrize("bf16", [False, True])
def test_speeding_up_keeps_the_margins_and_each_text_to_itself(
    folders, tmp_path, monkeypatch, family, bf16
):
    shape = tiny.SHAPE | {"hidden_size": 256, "initializer_range": 0.06}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **shape)
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(folders["target"]).save_pretrained(tmp_path)
    monkeypatch.setattr("core.models.classifier.has_bf16", lambda _: bf16)
    classifier, texts = Classifier(tmp_path, 64), [each.text for each in tiny.examples(10)]
    plain = classifier.score(texts)
    classifier.speed_up()
    fast = classifier.score(texts)
    assert (fast - plain).std() < 0.25 * plain.std()
    assert bf16 or classifier.score(texts[:1]) == pytest.approx(fast[:1], abs=1e-5)


def test_activity_is_each_neurons_mean_over_the_tokens_of_all_windows(folders):
    classifier = Classifier(folders["target"], max_tokens=6)
    network, rows = transformers.AutoModel.from_pretrained(folders["target"]), []
    network.encoder.layer[0].intermediate.register_forward_hook(
        lambda _, __, neurons: rows.append(neurons[0, 1:-1])
    )
    tokenizer = AutoTokenizer.from_pretrained(folders["target"])
    for window in ("oak1 oak2 tin3", "tin4 oak5 tin6", "oak7"):
        network(**tokenizer(window, return_tensors="pt"))
    found = classifier.activity(["oak1 oak2 tin3 tin4 oak5 tin6", "oak7"], depth=1)
    assert found == pytest.approx(torch.cat(rows).mean(0).tolist(), abs=1e-6)


def test_no_network_takes_kernels_from_the_hub(folders):
    networks = [
        Classifier(folders["target"], 64).network,
        load_frozen(transformers.AutoModelForCausalLM, folders["generator"], "fp32"),
        TransformersGenerator(folders["generator"], GeneratorSettings())._model,
    ]
    assert not any(each.use_kernels for each in networks)
