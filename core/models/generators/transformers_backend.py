"""A chat model run by transformers, in this process."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from core.models.generators import decoding
from core.models.generators.protocol import Completion, Request
from core.models.generators.settings import GeneratorSettings
from core.models.half_weights import halve_weights
from core.models.hardware import best_device, has_bf16
from core.models.loading import NO_HUB_CODE


class TransformersGenerator:
    def __init__(self, folder: str, settings: GeneratorSettings) -> None:
        self._settings = settings
        device = best_device()
        dtype = torch.bfloat16 if device.type == "cuda" and has_bf16(device) else torch.float32
        self._tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        model: Any = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, **NO_HUB_CODE)
        self._model = model.to(device)
        stops = model.generation_config.eos_token_id
        stops = stops if isinstance(stops, list) else [stops]
        self._stop_tokens = sorted({*stops, self._tokenizer.eos_token_id} - {None})
        self._shares_prefix = (
            settings.fast_decoding and model.config.model_type in decoding.MODEL_TYPES
        )
        if self._shares_prefix:
            model.set_attn_implementation(decoding.ATTENTION)
        if settings.fast_decoding and device.type == "cpu":
            halve_weights(model)

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def complete(self, requests: Sequence[Request]) -> list[Completion]:
        order = sorted(range(len(requests)), key=lambda index: requests[index].max_tokens)
        batches = -(-len(order) // self._settings.batch_size)
        completions: dict[int, Completion] = {}
        for part in range(batches):
            batch = order[part * len(order) // batches : (part + 1) * len(order) // batches]
            replies = self._sample([requests[index] for index in batch])
            completions.update(zip(batch, map(self._read, replies), strict=True))
        return [completions[index] for index in range(len(requests))]

    def _read(self, tokens: list[int]) -> Completion:
        end = next((at for at, token in enumerate(tokens) if token in self._stop_tokens), None)
        text = self._tokenizer.decode(tokens[:end], skip_special_tokens=True)
        return Completion(text, cut_off=end is None)

    def _sample(self, batch: list[Request]) -> list[list[int]]:
        prompts = [
            self._tokenizer.apply_chat_template(
                request.conversation,
                add_generation_prompt=True,
                return_dict=False,
                # Llama's template would print today's date, and a resumed run would differ.
                date_string="1 Jan 2025",
            )
            for request in batch
        ]
        limits = [request.max_tokens for request in batch]
        seeds = [request.seed for request in batch]
        temperature, top_p = self._settings.temperature, self._settings.top_p
        if self._shares_prefix:
            return decoding.decode(
                self._model, prompts, limits, seeds, self._stop_tokens, temperature, top_p
            )

        width = max(map(len, prompts))
        padding = self._stop_tokens[0]
        tokens = [[padding] * (width - len(prompt)) + prompt for prompt in prompts]
        mask = [[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts]
        torch.manual_seed(sum(seeds))
        rows = self._model.generate(
            torch.tensor(tokens, device=self._model.device),
            attention_mask=torch.tensor(mask, device=self._model.device),
            do_sample=True,
            temperature=temperature,
            top_p=top_p,
            top_k=0,
            repetition_penalty=1.0,
            max_new_tokens=max(limits),
            eos_token_id=self._stop_tokens,
            pad_token_id=padding,
        )
        return [
            row[width : width + limit].tolist() for row, limit in zip(rows, limits, strict=True)
        ]
