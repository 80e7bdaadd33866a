"""Batched sampling that reads the prompts' common opening once and stores it once.

transformers' own loop would copy the opening's keys and values into every row, copy the whole
cache at every token, and carry finished rows to the end. On a CPU those cost more than the network.
"""

from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

ATTENTION = "shared_prefix"
# Families whose attention is plain causal softmax, with no window or cap.
MODEL_TYPES = frozenset({"llama"})


class PrefixCache:
    """Keys and values: one copy of the common opening, and each row's own continuation."""

    def __init__(self, rows: int, capacity: int) -> None:
        self.lengths = torch.zeros(rows, dtype=torch.long)
        self.reading: int | None = None  # the row whose prompt is being read; -1 is the opening
        self._capacity = capacity
        self._prefix: dict[int, Tensor] = {}  # layer -> [2, kv heads, tokens, width]
        self._own: dict[int, Tensor] = {}  # layer -> [2, rows, kv heads, capacity, width]

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """Store the new tokens, and return their attention as [rows, heads, tokens, width]."""
        rows, kv_heads, tokens, width = key.shape
        new = torch.stack([key, value])
        if self.reading == -1:
            self._prefix[layer] = new[:, 0]
            return torch.nn.functional.scaled_dot_product_attention(
                query, key, value, is_causal=True, scale=1.0, enable_gqa=True
            )
        if layer not in self._own:
            self._own[layer] = key.new_zeros(2, len(self.lengths), kv_heads, self._capacity, width)
        own = self._own[layer]
        if self.reading is None:
            own[:, torch.arange(rows), :, self.lengths] = new[:, :, :, 0].transpose(0, 1)
            seen = own[:, :rows, :, : int(self.lengths.max()) + 1]
            hidden = torch.arange(seen.shape[3]) > self.lengths[:, None, None, None]
        else:
            own[:, self.reading, :, :tokens] = new[:, 0]
            seen = new
            hidden = torch.ones(tokens, tokens, dtype=torch.bool).triu(1)
            hidden = hidden.repeat(query.shape[1] // kv_heads, 1)

        grouped = query.reshape(rows, kv_heads, -1, width)  # heads that share keys, side by side
        prefix_keys, prefix_values = self._prefix[layer]
        to_prefix = torch.einsum("rhqw,hpw->rhqp", grouped, prefix_keys)
        to_own = (grouped @ seen[0].mT).masked_fill_(hidden.to(key.device), -torch.inf)
        weights = torch.cat([to_prefix, to_own], -1).softmax(-1, dtype=torch.float32).to(key.dtype)
        split = prefix_keys.shape[1]
        mixed = torch.einsum("rhqp,hpw->rhqw", weights[..., :split], prefix_values)
        return (mixed + weights[..., split:] @ seen[1]).reshape(query.shape)

    def drop(self, row: int) -> None:
        """Forget a finished row. The last row takes its place, so live rows stay contiguous."""
        last = len(self.lengths) - 1
        used = int(self.lengths[last])
        for own in self._own.values():
            own[:, row, :, :used] = own[:, last, :, :used]
        self.lengths[row] = used
        self.lengths = self.lengths[:last]


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, **kwargs: Any
) -> tuple[Tensor, None]:
    cache: PrefixCache = kwargs["prefix_cache"]
    mixed = cache.attend(module.layer_idx, query * kwargs["scaling"], key, value)
    return mixed.transpose(1, 2), None


AttentionInterface.register(ATTENTION, _attention)


def nucleus_sample(logits: Tensor, draws: Tensor, temperature: float, top_p: float) -> Tensor:
    """One token a row from the smallest set holding `top_p`, chosen by uniform `draws`."""
    probabilities = (logits.float() / temperature).softmax(-1)
    vocabulary = probabilities.shape[-1]
    # Sorting a whole vocabulary is slow, and the nucleus is nearly always within the first few.
    top, tokens = probabilities.topk(min(256, vocabulary))
    if top.sum(-1).min() < top_p:
        top, tokens = probabilities.topk(vocabulary)
    top = top.masked_fill(top.cumsum(-1) - top >= top_p, 0)
    mass = top.cumsum(-1)
    chosen = (mass < draws.to(mass)[:, None] * mass[:, -1:]).sum(-1, keepdim=True)
    return tokens.gather(-1, chosen)[:, 0]


@torch.inference_mode()
def decode(
    model: Any,
    prompts: Sequence[list[int]],
    limits: Sequence[int],
    seeds: Sequence[int],
    stop_tokens: Collection[int],
    temperature: float,
    top_p: float,
) -> list[list[int]]:
    """Each prompt's sampled tokens, with the stop token. All must open with the same token."""
    last = min(map(len, prompts)) - 1  # each row reads a token of its own, for its first logits
    shared = next((at for at in range(last) if len({each[at] for each in prompts}) > 1), last)
    longest = max(len(prompt) + limit for prompt, limit in zip(prompts, limits, strict=True))
    cache = PrefixCache(len(prompts), longest - shared)

    def forward(tokens: Tensor, positions: Tensor) -> Tensor:
        logits: Tensor = model(
            tokens.to(model.device),
            position_ids=positions.to(model.device),
            use_cache=False,
            logits_to_keep=1,
            prefix_cache=cache,
        ).logits
        return logits[:, -1]

    def read(row: int, tokens: list[int], start: int) -> Tensor:
        cache.reading = row
        return forward(torch.tensor([tokens]), torch.arange(start, start + len(tokens))[None])

    read(-1, prompts[0][:shared], 0)
    logits = torch.cat([read(row, prompt[shared:], shared) for row, prompt in enumerate(prompts)])
    cache.reading = None
    cache.lengths = torch.tensor([len(prompt) - shared for prompt in prompts])

    randoms = [torch.Generator().manual_seed(seed) for seed in seeds]
    replies: list[list[int]] = [[] for _ in prompts]
    live = list(range(len(prompts)))
    while True:
        draws = torch.stack([torch.rand((), generator=randoms[index]) for index in live])
        tokens = nucleus_sample(logits, draws, temperature, top_p).tolist()
        for row in reversed(range(len(live))):
            reply = replies[live[row]]
            reply.append(tokens[row])
            if tokens[row] in stop_tokens or len(reply) >= limits[live[row]]:
                cache.drop(row)
                live[row] = live[-1]
                live.pop()
        if not live:
            return replies
        latest = torch.tensor([replies[index][-1:] for index in live])
        logits = forward(latest, shared + cache.lengths[:, None])
        cache.lengths += 1
