"""A model that answers one text with another: a translator, or a paraphraser."""

import warnings
from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from core.errors import InputError, in_brief
from core.models.batching import BatchLimit
from core.models.half_weights import halve_weights
from core.models.loading import load_frozen
from core.settings import Precision

_MAX_TOKENS = 512
_ROW_BYTES = 256 << 20


class Seq2Seq:
    def __init__(self, folder: str, precision: Precision, tokenizer: str = "") -> None:
        self._network = load_frozen(AutoModelForSeq2SeqLM, folder, precision)
        if precision == "auto":
            halve_weights(self._network)
        try:
            with warnings.catch_warnings(action="ignore"):  # Marian's advice on punctuation
                self._tokenizer: Any = AutoTokenizer.from_pretrained(
                    tokenizer or folder, trust_remote_code=False, split_special_tokens=True
                )
            if self._tokenizer.pad_token_id is None:
                raise ValueError("it has no padding token")
        except (OSError, ValueError, TypeError, ImportError) as error:
            raise InputError(
                f"The tokenizer in {tokenizer or folder} can't be loaded: {in_brief(error)}. "
                "Choose another model."
            ) from None
        self._limit = BatchLimit(self._network.device, _ROW_BYTES, on_cpu=32, most=128)

    def answer(self, prompts: Sequence[str], top_p: float = 0, seed: int = 0) -> list[str]:
        """Sampled if there is a `top_p`, and otherwise searched for as the model's makers set."""
        order = sorted(range(len(prompts)), key=lambda at: len(prompts[at]))
        sampling = {"do_sample": True, "top_p": top_p, "top_k": 0} if top_p else {}

        def in_batches(size: int) -> list[str]:
            torch.manual_seed(seed)
            answers: dict[int, str] = {}
            for first in range(0, len(order), size):
                batch = order[first : first + size]
                inputs = self._tokenizer(
                    [prompts[at] for at in batch],
                    padding=True,
                    truncation=True,
                    max_length=_MAX_TOKENS,
                    return_tensors="pt",
                ).to(self._network.device)
                rows = self._network.generate(
                    input_ids=inputs.input_ids,
                    attention_mask=inputs.attention_mask,
                    max_new_tokens=min(2 * inputs.input_ids.shape[1] + 16, _MAX_TOKENS - 1),
                    **sampling,
                )
                texts = self._tokenizer.batch_decode(rows, skip_special_tokens=True)
                answers.update(zip(batch, texts, strict=True))
            return [answers[at].strip() for at in range(len(prompts))]

        return self._limit.run(in_batches)
