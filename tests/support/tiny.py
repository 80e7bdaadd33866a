"""Tiny random networks and made-up texts, for mechanics."""

import json
import random

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from core.react.atlas import Atlas
from core.react.presets import PRESETS, resolve
from core.settings import merge
from core.texts.records import HUMAN, LABEL_NAMES, MACHINE, Example

WORDS = {
    label: [f"{stem}{n}" for n in range(20)] for label, stem in ((HUMAN, "oak"), (MACHINE, "tin"))
}
SPECIALS = ["<s>", "<pad>", "</s>", "<unk>"]
VOCABULARY = [*SPECIALS, ".", "!", "?", *WORDS[HUMAN], *WORDS[MACHINE]]
SHAPE = {
    "vocab_size": len(VOCABULARY),
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 64,
    "bos_token_id": 0,
    "pad_token_id": 1,
    "eos_token_id": 2,
}


def build_models(folder):
    backend = Tokenizer(models.WordLevel({w: n for n, w in enumerate(VOCABULARY)}, "<unk>"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    backend.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    names = ("bos_token", "pad_token", "eos_token", "unk_token")
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, model_max_length=512, **dict(zip(names, SPECIALS, strict=True))
    )
    torch.manual_seed(0)
    networks = {
        "target": transformers.RobertaModel(
            transformers.RobertaConfig(**SHAPE, max_position_embeddings=514)
        ),
        "surrogate": transformers.AlbertModel(
            transformers.AlbertConfig(**SHAPE, embedding_size=16)
        ),
        "generator": transformers.LlamaForCausalLM(
            transformers.LlamaConfig(**SHAPE, num_key_value_heads=2, initializer_range=0.2)
        ),
    }
    for role, network in networks.items():
        if role == "generator":
            tokenizer.chat_template = (
                "{% for m in messages %}<s> {{ m.content }} </s> {% endfor %}<s>"
            )
        network.save_pretrained(folder / role)
        tokenizer.save_pretrained(folder / role)
    return {role: str(folder / role) for role in networks}


def overrides(folders, **changes):
    """On top of the cpu preset. A random network writes nonsense, so the gate lets it through."""
    base = {
        "target": {"model": folders["target"], "trained_layers": 1, "learning_rate": 5e-3},
        "surrogate": {"model": folders["surrogate"], "learning_rate": 1e-3},
        "generator": {"model": folders["generator"], "backend": "transformers"},
        "training": {"adversarial_epochs": 3, "round_size": 6, "precision": "fp32"},
        "gate": {
            "min_shared_topic": 0.0,
            "min_length": 0.0,
            "max_length": 9.0,
            "max_repeated": 1.0,
        },
    }
    return merge(base, changes)


def settings(folders, **changes):
    return resolve(PRESETS["cpu"], overrides(folders, **changes))


def atlas(encoder="", neurons=64, spread=1.0):
    """Of the target's lowest layer, whose neurons vary by about `spread`."""
    draw = np.random.default_rng(0)
    return Atlas(
        encoder,
        depth=1,
        gain=1.0,
        neurons=np.arange(neurons, dtype=np.int32),
        centre=np.zeros(neurons, dtype=np.float32),
        scale=np.full(neurons, neurons**-0.5 / spread, dtype=np.float32),
        statistics=draw.normal(0, 0.1, (neurons, 2)).astype(np.float32),
        slope=draw.normal(0, 0.1, neurons + 2).astype(np.float32),
        bias=np.array([0.1], dtype=np.float32),
        landmarks=draw.normal(0, neurons**-0.5, (2, neurons + 2)).astype(np.float16),
        weights=np.array([-1.0, 1.0]),
        drifts=draw.normal(0, neurons**-0.5 / 2, (3, neurons + 2)).astype(np.float16),
        drift_labels=np.array([1.0, -1.0, 1.0]),
    )


def examples(pairs, words=20):
    """Each label has its own words, and each pair is a group."""
    draw = random.Random(pairs)
    return [
        Example(f"{n}-{label}", " ".join(draw.choices(WORDS[label], k=words)) + ".", label, f"g{n}")
        for n in range(pairs)
        for label in (HUMAN, MACHINE)
    ]


def write_examples(path, rows):
    records = [vars(row) | {"label": LABEL_NAMES[row.label]} for row in rows]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path
