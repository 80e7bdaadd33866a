"""Tiny random scorers that read any text, a T5 that can't fill, and texts to score."""

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

END = "<|endoftext|>"
SENTENCES = [
    "The ferry left the harbour at dawn, and the gulls followed it out to sea.",
    "Mr. Okafor counted the crates twice.",
    "Nobody on board had been to Lisbon, so they argued about the weather there.",
    "By noon the wind had dropped.",
    "The cook, who hated boats, made soup for everyone.",
]
TEXT = " ".join(SENTENCES)


def byte_tokenizer(extra=()):
    """A token for each byte, and like GPT-2's, no padding token."""
    alphabet = [*sorted(pre_tokenizers.ByteLevel.alphabet()), END, *extra]
    backend = Tokenizer(models.BPE({each: n for n, each in enumerate(alphabet)}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token=END)


def causal_model(folder, family, seed=0, extra=(), **changes):
    shape = {
        "vocab_size": 257 + len(extra),
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "intermediate_size": 64,
        "max_position_embeddings": 256,
        "initializer_range": 0.3,
        **dict.fromkeys(("bos_token_id", "eos_token_id"), 256),
    }
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(family, **shape | changes)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    byte_tokenizer(extra).save_pretrained(folder)
    return str(folder)


def random_t5(folder, **changes):
    extra = ["<unk>", "<pad>", *(f"<extra_id_{n}>" for n in range(100))]
    shape = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 3}
    tokens = {"eos_token_id": 256, "pad_token_id": 258, "decoder_start_token_id": 258}
    torch.manual_seed(0)
    config = transformers.T5Config(vocab_size=384, **shape, **tokens, **changes)
    transformers.T5ForConditionalGeneration(config).save_pretrained(folder)
    tokenizer = byte_tokenizer(extra)
    tokenizer.pad_token = "<pad>"
    tokenizer.save_pretrained(folder)
    return str(folder)


def overflowing(folder):
    network = transformers.AutoModelForCausalLM.from_pretrained(causal_model(folder, "gpt2"))
    network.transformer.wpe.weight.data[:] = torch.inf
    network.save_pretrained(folder)
    return str(folder)


def build_models(folder):
    return {
        "overflowing": overflowing(folder / "overflowing"),
        "scorer": causal_model(folder / "scorer", "gpt2"),
        "twin": causal_model(folder / "twin", "gpt2", seed=1),
        "stranger": causal_model(folder / "stranger", "gpt2", extra=["ab"]),
        "broken_filler": random_t5(folder / "filler"),
    }
