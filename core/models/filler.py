"""A T5 that fills gaps in a text."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor
from transformers import AutoModelForSeq2SeqLM

from core.errors import InputError
from core.models.batching import BatchLimit
from core.models.half_weights import halve_weights
from core.models.loading import load_frozen, load_tokenizer
from core.models.t5_decoding import T5Decoder
from core.settings import Precision

Gapped = Sequence[str | None]  # words, with None for each gap
Fills = tuple[str, ...]  # one for each gap

MAX_GAPS = 99  # T5 has 100 sentinels, and the last one closes its answer
_TOKENS_A_GAP = 10  # on average, before an answer counts as runaway
_TOKENS_A_WORD = 12  # T5 sees only the start of a longer one: an address, or a blob of data
_TOKENS_A_ROW = 512  # for sizing batches
_EASY_QUESTION = ("We went", None, "the shop", None, "some bread and", None, "home again.")
_CURE = "Choose an original T5, such as google-t5/t5-small, with --filler."


@dataclass
class _Answer:
    """T5's answer so far: sentinel 0, its fill, sentinel 1, its fill, and so on."""

    gaps: int
    draws: random.Random  # its own, so that its neighbours in a batch can't change it
    fills: list[list[int]] = field(default_factory=list)
    complete: bool = False

    @property
    def max_tokens(self) -> int:
        return _TOKENS_A_GAP * (self.gaps + 1)


def sample(logits: Tensor, draws: Tensor, top_k: int, temperature: float) -> Tensor:
    """One token a row, chosen by uniform `draws`. A `top_k` of 0 keeps the whole vocabulary."""
    tokens = None
    if 0 < top_k < logits.shape[-1]:
        logits, tokens = logits.topk(top_k)
    mass = (logits / temperature).softmax(-1).cumsum(-1)
    chosen = torch.searchsorted(mass, (1 - draws[:, None]).clamp(min=1e-9) * mass[:, -1:])
    return (chosen if tokens is None else tokens.gather(-1, chosen))[:, 0]


class Filler:
    def __init__(self, folder: str, top_k: int, temperature: float, precision: Precision) -> None:
        self._top_k, self._temperature = top_k, temperature
        self._tokenizer = load_tokenizer(folder)
        vocabulary = self._tokenizer.get_vocab()
        names = [f"<extra_id_{number}>" for number in range(MAX_GAPS + 1)]
        if not vocabulary.keys() >= {*names, "<unk>"}:
            raise InputError(
                f"The model in {folder} has no sentinels such as {names[0]}, so it can't fill "
                f"gaps. {_CURE}"
            )
        self._sentinels = [vocabulary[name] for name in names]
        self._unknown = vocabulary["<unk>"]
        self._network = load_frozen(AutoModelForSeq2SeqLM, folder, precision)
        config = self._network.config
        if config.model_type != "t5":
            raise InputError(f"The model in {folder} is a {config.model_type}, not a T5. {_CURE}")
        self._special = {*self._sentinels, config.eos_token_id, config.pad_token_id}
        self._device = self._network.device
        # Tokens that spell nothing.
        self._banned = [self._unknown, config.pad_token_id]
        self._banned += range(len(vocabulary), config.vocab_size)
        if precision == "auto":
            halve_weights(self._network)
        token_bytes = 4 * config.num_heads * (2 * config.num_decoder_layers * config.d_kv + 512)
        self._limit = BatchLimit(self._device, _TOKENS_A_ROW * token_bytes, on_cpu=32, most=256)
        if not any(self.fill([_EASY_QUESTION], [range(8)])[0]):
            raise InputError(
                f"The model in {folder} keeps dropping sentinels, even in an easy sentence, so it "
                f"can't fill gaps. {_CURE}"
            )

    def fill(
        self, inputs: Sequence[Gapped], seeds: Sequence[Sequence[int]]
    ) -> list[list[Fills | None]]:
        """For each input, a sample for each of its seeds; None where T5 dropped a sentinel."""
        rows = [(at, seed) for at, own in enumerate(seeds) for seed in own]

        def in_batches(size: int) -> list[list[Fills | None]]:
            fills: list[list[Fills | None]] = [[] for _ in inputs]
            for first in range(0, len(rows), size):
                batch = defaultdict(list)
                for at, seed in rows[first : first + size]:
                    batch[at].append(seed)
                answers = self._fill([inputs[at] for at in batch], list(batch.values()))
                for at, own in zip(batch, answers, strict=True):
                    fills[at] += own
            return fills

        return self._limit.run(in_batches)

    def encode(self, gapped: Gapped) -> list[int]:
        words = self._tokenizer.encode_batch(
            [word or "" for word in gapped], add_special_tokens=False
        )
        sentinels = iter(self._sentinels)
        ids = []
        for word, encoding in zip(gapped, words, strict=True):
            if word is None:
                ids.append(next(sentinels))
            else:
                # Sentinels are in T5's own vocabulary, so the text can spell one even as text.
                spelled = encoding.ids[:_TOKENS_A_WORD]
                ids += [self._unknown if each in self._special else each for each in spelled]
        return [*ids, self._network.config.eos_token_id]

    @torch.inference_mode()
    def _fill(
        self, inputs: Sequence[Gapped], seeds: Sequence[Sequence[int]]
    ) -> list[list[Fills | None]]:
        answers = [
            [_Answer(gapped.count(None), random.Random(seed)) for seed in own]
            for gapped, own in zip(inputs, seeds, strict=True)
        ]
        live = [answer for own in answers for answer in own]
        steps = max(answer.max_tokens for answer in live)
        encoded = [self.encode(each) for each in inputs]
        decoder = T5Decoder(self._network, encoded, [len(own) for own in seeds], steps)
        start = self._network.config.decoder_start_token_id
        tokens = torch.full((len(live),), start, device=self._device)
        special = tokens.new_tensor(list(self._special))
        for step in range(1, steps + 1):
            logits = decoder.next_logits(tokens)
            logits[:, self._banned] = -torch.inf
            # Where a text could end without it, T5 would leave the last gap empty every time.
            opening = [row for row, answer in enumerate(live) if answer.fills[-1:] == [[]]]
            logits[tokens.new_tensor(opening)[:, None], special] = -torch.inf
            draws = logits.new_tensor([answer.draws.random() for answer in live])
            tokens = sample(logits, draws, self._top_k, self._temperature)
            if step == 1:  # on some texts T5 would start translating, however often it was asked
                tokens.fill_(self._sentinels[0])
            going = list(range(len(live)))
            for row, token in reversed(list(enumerate(tokens.tolist()))):
                if not self._goes_on(live[row], token) or step == live[row].max_tokens:
                    going[row] = going[-1]
                    going.pop()
            if not going:
                break
            if len(going) < len(live):
                decoder.keep(going)
                live, tokens = [live[row] for row in going], tokens[going]
        return [[self._spell(answer) for answer in own] for own in answers]

    def _goes_on(self, answer: _Answer, token: int) -> bool:
        opened = len(answer.fills)
        if token not in self._special:
            answer.fills[-1].append(token)
        elif token == self._sentinels[opened] and opened < answer.gaps:
            answer.fills.append([])
        else:
            answer.complete = opened == answer.gaps
            return False
        return True

    def _spell(self, answer: _Answer) -> Fills | None:
        fills = tuple(" ".join(self._tokenizer.decode(each).split()) for each in answer.fills)
        return fills if answer.complete and all(fills) else None
