"""T5's decoder, a token at a time, for several samples of each of several inputs.

transformers' own loop would encode an input, and store its keys and values, once for each sample,
copy its cache at every token, and carry finished rows to the end. On a CPU those cost more than
the decoder does.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention as attend
from torch.nn.utils.rnn import pad_sequence


class T5Decoder:
    def __init__(
        self, network: Any, inputs: Sequence[list[int]], samples: Sequence[int], max_steps: int
    ) -> None:
        """There is a row for each sample of each input, in order."""
        self._network = network
        self._layers = [block.layer for block in network.decoder.block]
        self._heads = (network.config.num_heads, network.config.d_kv)
        self._step = 0
        device = network.shared.weight.device
        encoded = pad_sequence(self._encode(inputs, device), batch_first=True)
        lengths = torch.tensor([len(each) for each in inputs], device=device)
        self._visible = torch.arange(encoded.shape[1], device=device) < lengths[:, None, None, None]
        self._across = [  # each [inputs, heads, tokens, width]
            [self._split(part(encoded)).contiguous() for part in (attention.k, attention.v)]
            for attention in (layer[1].EncDecAttention for layer in self._layers)
        ]
        heads, width = self._heads
        self._own = encoded.new_empty(len(self._layers), 2, sum(samples), heads, max_steps, width)
        self._seated = encoded.new_zeros(len(inputs), max(samples), heads * width)
        seats = [at * max(samples) + n for at, count in enumerate(samples) for n in range(count)]
        self._seats = torch.tensor(seats, device=device)
        # The bias depends on distance alone, so the last query's serves every step.
        attention = self._layers[0][0].SelfAttention
        self._bias = attention.compute_bias(1, max_steps, past_seen_tokens=max_steps - 1)

    def _encode(self, inputs: Sequence[list[int]], device: torch.device) -> list[Tensor]:
        # A GPU is idle on one input; a CPU pays for padding, and for attention too large to cache.
        states = []
        for batch in [inputs] if device.type == "cuda" else [[each] for each in inputs]:
            ids = pad_sequence([torch.tensor(each) for each in batch], True, -1).to(device)
            output = self._network.encoder(input_ids=ids.clamp(min=0), attention_mask=ids >= 0)
            states += list(output.last_hidden_state)
        return states

    def _split(self, states: Tensor) -> Tensor:
        return torch.unflatten(states, -1, self._heads).transpose(1, 2)

    def keep(self, rows: list[int]) -> None:
        """Go on with only these rows, in this order. Those that stay in place cost nothing."""
        self._seats = self._seats[rows]
        moved = [at for at, row in enumerate(rows) if at != row]
        own = self._own[..., : self._step, :]
        own[:, :, moved] = own[:, :, [rows[at] for at in moved]]

    def next_logits(self, tokens: Tensor) -> Tensor:
        """From each row's latest token, its logits."""
        self._step += 1
        step, rows, network = self._step, len(tokens), self._network
        bias = self._bias[..., -step:].contiguous()
        states = network.decoder.embed_tokens(tokens[:, None])
        for (own, across, feed), cache, (keys, values) in zip(
            self._layers, self._own[:, :, :rows, :, :step], self._across, strict=True
        ):
            attention, normed = own.SelfAttention, own.layer_norm(states)
            cache[0, :, :, -1:] = self._split(attention.k(normed))
            cache[1, :, :, -1:] = self._split(attention.v(normed))
            mixed = attend(self._split(attention.q(normed)), cache[0], cache[1], bias, scale=1.0)
            states = states + attention.o(mixed.reshape(rows, 1, -1))

            # An input's samples sit side by side, as if they were positions of one query.
            attention = across.EncDecAttention
            self._seated.flatten(0, 1)[self._seats] = attention.q(across.layer_norm(states))[:, 0]
            mixed = attend(self._split(self._seated), keys, values, self._visible, scale=1.0)
            mixed = mixed.transpose(1, 2).flatten(2).flatten(0, 1)[self._seats, None]
            states = feed(states + attention.o(mixed))
        states = network.decoder.final_layer_norm(states)
        if network.config.scale_decoder_outputs:
            states = states * network.config.d_model**-0.5
        logits: Tensor = network.lm_head(states[:, 0]).float()
        return logits
