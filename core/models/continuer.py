"""A causal language model that goes on from a text's opening."""

from collections.abc import Sequence

import torch
from transformers import AutoModelForCausalLM

from core.models.batching import BatchLimit
from core.models.half_weights import halve_weights
from core.models.loading import load_frozen, load_tokenizer
from core.settings import Precision

_ROW_BYTES = 1 << 30


class Continuer:
    def __init__(self, folder: str, precision: Precision) -> None:
        self._tokenizer = load_tokenizer(folder)
        self._network = load_frozen(AutoModelForCausalLM, folder, precision)
        if precision == "auto":
            halve_weights(self._network)
        self._limit = BatchLimit(self._network.device, _ROW_BYTES, on_cpu=32, most=32)

    def go_on(
        self, texts: Sequence[str], kept: int, added: int, seed: int, **sampling: float
    ) -> list[str | None]:
        """Each text's first `kept` tokens, and `added` more. None if it has no more than those."""
        encoded = self._tokenizer.encode_batch(list(texts), add_special_tokens=False)
        openings = {at: each.ids[:kept] for at, each in enumerate(encoded) if len(each) > kept}
        # Such as OPT's, which it expects before any text.
        start = [
            each
            for each in self._tokenizer.encode("").ids[:1]
            if each == self._network.config.bos_token_id
        ]

        def in_batches(size: int) -> list[list[int]]:
            torch.manual_seed(seed)
            rows, prompts = [], [start + each for each in openings.values()]
            for first in range(0, len(prompts), size):
                tokens = torch.tensor(prompts[first : first + size], device=self._network.device)
                rows += self._network.generate(
                    tokens,
                    attention_mask=torch.ones_like(tokens),
                    do_sample=True,
                    min_new_tokens=added,
                    max_new_tokens=added,
                    repetition_penalty=1.0,
                    pad_token_id=0,  # no row ends early, so none is padded
                    **sampling,
                ).tolist()
            return rows

        decoded = self._tokenizer.decode_batch(self._limit.run(in_batches))
        written = dict(zip(openings, decoded, strict=True))
        return [written.get(at) for at in range(len(texts))]
