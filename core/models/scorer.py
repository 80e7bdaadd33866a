"""A causal language model, asked how likely it finds each token."""

import inspect
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, DynamicCache

from core.arrays import Floats
from core.errors import InputError
from core.models.batching import BatchLimit
from core.models.half_weights import halve_weights
from core.models.loading import load_frozen, load_tokenizer
from core.models.token_tree import TokenTree, common_length
from core.settings import Precision

# Families that take any attention mask and positions, and whose logits are one linear layer.
# Each is tested against transformers' own pass, which all other families use.
TREE_FAMILIES = frozenset({"gpt2", "gpt_neox", "gptj", "llama", "opt", "qwen2", "qwen3"})
_CPU_SLICE = 48  # rows of logits at a time, which then stay in the processor's cache
_GPU_SLICE = 512

LOSS, LOG_RANK = 0, 1  # the columns of token scores: -log p, and the log of the rank from 1


@dataclass(frozen=True)
class Tokens:
    ids: list[int]
    ends: list[int]  # where each token ends in the text

    def covering(self, start: int, end: int) -> tuple[int, int]:
        """The first token of some words and the one past their last, with the space before them.

        That space is part of most words' first token, but a token by itself before a digit.
        """
        return bisect_right(self.ends, max(start - 1, 0)), bisect_right(self.ends, end)


@dataclass(frozen=True)
class Window:
    """Tokens `begin` to `end` are read. Those before `first` are only context."""

    begin: int
    first: int
    end: int


@dataclass
class _Stem:
    ids: list[int]
    states: Tensor  # [tokens, width]
    keys_and_values: list[tuple[Tensor, Tensor]]
    scores: Floats | None = None


def windows(count: int, size: int) -> Iterator[Window]:
    """Windows that score every token but the first once, a quarter of each being context."""
    first = 1
    while first < count:
        begin = max(first - max(size // 4, 1), 0)
        end = min(begin + size, count)
        yield Window(begin, first, end)
        first = end


def ranks(logits: Tensor, chosen: Tensor) -> Tensor:
    """From 1. `chosen` is [rows, 1]: the logit of each row's token."""
    return (logits > chosen).sum(-1, dtype=torch.int32) + 1


class Scorer:
    def __init__(self, folder: str, max_tokens: int, precision: Precision) -> None:
        self._tokenizer = load_tokenizer(folder)
        network = load_frozen(AutoModelForCausalLM, folder, precision)
        config = network.config.get_text_config()
        self._device: torch.device = network.device
        self._dtype: torch.dtype = network.dtype
        self._slice = _GPU_SLICE if self._device.type == "cuda" else _CPU_SLICE
        self._vocabulary = self._tokenizer.get_vocab_size()
        self.longest: int = getattr(config, "max_position_embeddings", None) or max_tokens
        self.window = min(max_tokens, self.longest)
        self.shares_prefixes = config.model_type in TREE_FAMILIES and not getattr(
            config, "sliding_window", None
        )
        self._parts = nn.ModuleDict({"body": network, "head": nn.Identity()})
        token_bytes = 12 * config.vocab_size
        if self.shares_prefixes:
            self._parts.update({"body": network.base_model, "head": _centred_head(network)})
            token_bytes = 4 * config.hidden_size * (2 * config.num_hidden_layers + 16)
        if precision == "auto" and self.shares_prefixes:
            halve_weights(self._parts)
        self._limit = BatchLimit(self._device, token_bytes, on_cpu=192, most=4096)
        self._stem: _Stem | None = None
        # transformers renamed this argument within the releases that we support.
        arguments = inspect.signature(self._parts["body"].forward).parameters
        self._cache_name = "cache" if "cache" in arguments else "past_key_values"
        if not self.shares_prefixes:
            self._check_causal(folder)

    def tokenise(self, text: str) -> Tokens:
        """With the start token if the model has one, but no end token: a text may be an excerpt."""
        plain = self._tokenizer.encode(text, add_special_tokens=False)
        wrapped = self._tokenizer.post_process(plain)
        start = len(list(takewhile(bool, wrapped.special_tokens_mask))) if len(plain) else 0
        ends = [end for _, end in plain.offsets]
        return Tokens(wrapped.ids[:start] + plain.ids, [0] * start + ends)

    @torch.inference_mode()
    def logits(self, ids: list[int], size: int | None = None) -> Iterator[tuple[Tensor, Tensor]]:
        """For every token but the first, in slices: the logits that predict it, and the token."""
        for window in windows(len(ids), size or self.window):
            piece = ids[window.begin : window.end]
            states = self._read(piece).states if self.shares_prefixes else self._whole([piece])[0]
            targets = self._tensor(piece)
            for at in range(window.first - window.begin, len(piece), self._slice):
                end = min(at + self._slice, len(piece))
                yield self._logits(states[at - 1 : end - 1]), targets[at:end]

    @torch.inference_mode()
    def states(self, ids: list[int]) -> Floats:
        """The last layer's, for every token but the first. Free, after `logits` of one window."""
        rows = [
            self._read(ids[window.begin : window.end]).states[window.first - window.begin :]
            for window in windows(len(ids), self.window)
        ]
        return torch.cat(rows).float().cpu().numpy()

    @torch.inference_mode()
    def score(self, stem: list[int], variants: Sequence[list[int]]) -> list[Floats]:
        """Each variant's token scores, as [tokens - 1, 2]. All must fit the model's context.

        What a variant shares with the start of `stem`, or with another variant, is computed once.
        """
        distinct = sorted({tuple(variant) for variant in variants})
        if self.shares_prefixes:
            scores = self._limit.run(lambda size: list(self._by_trees(stem, distinct, size)))
        else:
            scores = self._limit.run(lambda size: list(self._by_rows(distinct, size)))
        found = dict(zip(distinct, scores, strict=True))
        return [found[tuple(variant)] for variant in variants]

    def _by_trees(
        self, ids: list[int], variants: list[tuple[int, ...]], size: int
    ) -> Iterator[Floats]:
        stem = self._read(ids)
        if stem.scores is None:
            stem.scores = self._token_scores(stem.states, range(len(ids) - 1), ids[1:])
        done = 0
        while done < len(variants):
            tree = TokenTree(len(ids))
            nodes: list[int] = []
            targets: list[int] = []
            cuts = []
            while done < len(variants) and len(tree.tokens) < size:
                variant = variants[done]
                shared = common_length(ids, variant)
                start = len(nodes)
                if shared < len(variant):
                    nodes += tree.add(variant, shared)
                    targets += variant[max(shared, 1) :]
                cuts.append((max(shared - 1, 0), start, len(nodes)))
                done += 1
            scores = self._token_scores(self._grow(stem, tree), nodes, targets)
            for known, start, end in cuts:
                yield np.concatenate([stem.scores[:known], scores[start:end]])

    def _by_rows(self, variants: list[tuple[int, ...]], size: int) -> Iterator[Floats]:
        count = max(size // max(map(len, variants)), 1)
        for at in range(0, len(variants), count):
            batch = variants[at : at + count]
            for variant, logits in zip(batch, self._whole(batch), strict=True):
                yield self._token_scores(logits, range(len(variant) - 1), variant[1:])

    def _read(self, ids: list[int]) -> _Stem:
        """The last stem is kept: a text's chunks follow one another. It is always read alone."""
        if self._stem is None or self._stem.ids != ids:
            cache: Any = DynamicCache()
            states = self._states(ids, cache)
            layers = [(layer.keys, layer.values) for layer in cache.layers]
            self._stem = _Stem(list(ids), states, layers)
        return self._stem

    def _grow(self, stem: _Stem, tree: TokenTree) -> Tensor:
        """The states of all of the tree's nodes."""
        if not tree.tokens:
            return stem.states
        hidden = torch.from_numpy(~tree.visible()).to(self._device)
        mask = torch.zeros_like(hidden, dtype=self._dtype)
        states = self._states(
            tree.tokens,
            DynamicCache(stem.keys_and_values),
            position_ids=self._tensor([tree.positions]),
            attention_mask=mask.masked_fill_(hidden, torch.finfo(self._dtype).min)[None, None],
        )
        return torch.cat([stem.states, states])

    def _states(self, ids: list[int], cache: DynamicCache, **options: Tensor) -> Tensor:
        states: Tensor = self._parts["body"](
            input_ids=self._tensor([ids]), use_cache=True, **{self._cache_name: cache}, **options
        ).last_hidden_state
        return states[0]

    def _whole(self, rows: Sequence[Sequence[int]]) -> Tensor:
        """Logits by the model's own pass. No token sees padding on its right, so any will do."""
        width = max(map(len, rows))
        ids = self._tensor([[*row, *[0] * (width - len(row))] for row in rows])
        logits: Tensor = self._parts["body"](
            input_ids=ids, attention_mask=torch.ones_like(ids), use_cache=False
        ).logits
        return logits

    def _logits(self, states: Tensor) -> Tensor:
        # Some models pad their last layer past their vocabulary.
        logits: Tensor = self._parts["head"](states)[:, : self._vocabulary].float()
        return logits

    def _token_scores(self, states: Tensor, nodes: Sequence[int], targets: Sequence[int]) -> Floats:
        """The scores of each target, as predicted by its node's row of `states`."""
        needed, rows = torch.unique(self._tensor(list(nodes)), return_inverse=True)
        tokens = self._tensor(list(targets))
        scores = torch.empty(len(tokens), 2, device=self._device)
        for at in range(0, len(needed), self._slice):
            logits = self._logits(states[needed[at : at + self._slice]])
            totals = logits.logsumexp(-1)
            for here in ((rows >= at) & (rows < at + self._slice)).nonzero()[:, 0].split(64):
                own = logits[rows[here] - at]
                chosen = own.gather(-1, tokens[here, None])
                scores[here, LOSS] = totals[rows[here] - at] - chosen[:, 0]
                scores[here, LOG_RANK] = ranks(own, chosen).float().log()
        return scores.cpu().numpy()

    @torch.inference_mode()
    def _check_causal(self, folder: str) -> None:
        """transformers loads BERT as a causal model too, and it would see each answer."""
        first, second = self._whole([[3, 4, 5, 6], [3, 4, 7, 8]])[:, :2].float()
        if not torch.allclose(first, second, atol=1e-4, rtol=1e-2 * (self._dtype != torch.float32)):
            raise InputError(
                f"The model in {folder} reads in both directions, so it can't be a scorer. "
                "Choose a causal model, such as openai-community/gpt2, in a --config file."
            )

    def _tensor(self, ids: list[Any]) -> Tensor:
        return torch.tensor(ids, dtype=torch.long, device=self._device)


def _centred_head(network: Any) -> nn.Linear:
    """The same distributions from logits near 0. GPT-2's are near -100, where bf16 steps by 0.5."""
    head = network.get_output_embeddings()
    centred = nn.Linear(head.in_features, head.out_features, bias=False, device="meta")
    weight = head.weight.float()
    centred.weight = nn.Parameter((weight - weight.mean(0)).to(head.weight), requires_grad=False)
    centred.bias = head.bias
    return centred
