"""A transformers classifier of human and machine text."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer, normalizers
from torch import Tensor, nn
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedTokenizerFast,
)

from core.arrays import Floats
from core.models.hardware import best_device, has_bf16, has_packed_kernels, uses_bf16
from core.models.int8 import quantise
from core.models.loading import NO_HUB_CODE, plain_tokenizer, token_windows
from core.models.trunks import Trunk
from core.settings import Precision
from core.texts.normalise import NORMALISER
from core.texts.records import HUMAN, LABEL_NAMES, MACHINE

# Each is tested against its plain pass. Their heads read the first token alone.
_FAST_FAMILIES = ("bert", "roberta", "xlm-roberta")
_FAST_WIDTH = 256  # narrower layers gain nothing
_SAMPLE = (
    'On 14 March 1987, the council met again. "Why should we pay for it?" asked Mrs. Okafor, who '
    "ran the ferry; nobody answered. However, the results (see Table 2) suggest that a simple "
    "model can't explain everything: it is important to consider several factors, and I think "
    "that students learn best when they help each other. She smiled, and walked home in the rain!"
)


@dataclass(frozen=True)
class Encoding:
    logits: Tensor  # [texts, 2]
    first_token: Tensor  # [texts, width], from the last layer
    features: Tensor  # [texts, width], which the last linear layer turns into the logits


def length_batches(lengths: Sequence[int], max_tokens: int, slack: float) -> Iterator[list[int]]:
    """Indices in batches of at most `max_tokens`, no row padded by more than `slack` of it."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        width = lengths[batch[0]] if batch else 0
        if batch and (
            width * (len(batch) + 1) > max_tokens or lengths[index] < width * (1 - slack)
        ):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


class Classifier:
    def __init__(self, folder: str | Path, max_tokens: int, precision: Precision = "fp32") -> None:
        """Load a classifier. A bare encoder gets a new head, from torch's random state."""
        self._device = best_device()
        self._bf16 = uses_bf16(precision)
        self._tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self.max_tokens = min(max_tokens, self._tokenizer.model_max_length)
        network, loading = AutoModelForSequenceClassification.from_pretrained(
            folder,
            dtype=torch.float32,
            use_safetensors=True,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
            id2label=dict(enumerate(LABEL_NAMES)),
            label2id={name: label for label, name in enumerate(LABEL_NAMES)},
            **NO_HUB_CODE,
        )
        self.network: Any = network.to(self._device)
        self.has_new_weights = bool(loading["missing_keys"] or loading["mismatched_keys"])
        self._head = [each for each in self.network.modules() if isinstance(each, nn.Linear)][-1]
        self._head.register_forward_pre_hook(self._keep_features)
        self._features = torch.empty(0)
        self._frozen: list[nn.Module] = []
        self._trunk: Trunk | None = None
        # A GPU is idle on small batches; a CPU pays for every padded token.
        self._batch_limits = (16384, 0.5) if self._device.type == "cuda" else (1024, 0.15)

        self._splitter = plain_tokenizer(self._tokenizer)

    def _keep_features(self, _: nn.Module, inputs: tuple[Tensor]) -> None:
        self._features = inputs[0]

    def speed_up(self) -> None:
        """For scoring only, at the cost of about 0.1 in a margin."""
        config, base = self.network.config, self.network.base_model
        if config.model_type not in _FAST_FAMILIES or config.hidden_size < _FAST_WIDTH:
            return
        if has_bf16(self._device):
            self.network.requires_grad_(False)
            self._bf16 = True
            for layer in base.encoder.modules():  # or autocast would convert them at every pass
                if isinstance(layer, nn.Linear):
                    layer.to(torch.bfloat16)
        elif self._device.type == "cpu" and has_packed_kernels():
            quantise(base.encoder, lambda: self.score([_SAMPLE]))
            self._batch_limits = (1, 0)
        base.encoder.layer[-1].attention.output.register_forward_pre_hook(
            lambda _, inputs: tuple(each[:, :1] for each in inputs)
        )

    def share_trunk(self, origin: str, trained_layers: int) -> None:
        """For scoring only. Others trained from `origin` have the same layers below their top."""
        if self.network.config.model_type in _FAST_FAMILIES and self._device.type == "cpu":
            encoder = self.network.base_model.encoder
            if 0 < trained_layers < len(encoder.layer):
                self._trunk = Trunk(encoder.layer[:-trained_layers], origin)
                encoder.layer = nn.ModuleList([self._trunk, *encoder.layer[-trained_layers:]])

    def trunk_digest(self, depth: int) -> str:
        """Tells the lowest layers from any others, and from themselves once trained."""
        if self.network.config.model_type not in _FAST_FAMILIES:
            return ""
        layers = self.network.base_model.encoder.layer[:depth]
        biases = torch.cat([each.intermediate.dense.bias for each in layers])
        return hashlib.sha256(biases.detach().cpu().numpy().tobytes()).hexdigest()

    def train_only_top(self, layers: int) -> None:
        """Freeze all but the top `layers`. With 0, or shared layers as in ALBERT, all train."""
        depth = self.network.config.num_hidden_layers
        lists = [each for each in self.network.modules() if isinstance(each, nn.ModuleList)]
        stack = next((list(each) for each in lists if len(each) == depth), [])
        if 0 < layers < len(stack):
            self._frozen = [self.network.base_model.embeddings, *stack[:-layers]]
            for module in self._frozen:
                module.requires_grad_(False)

    def train(self) -> None:
        """Turn dropout on, except in frozen layers, which have nothing to regularise."""
        self.network.train()
        for module in self._frozen:
            module.eval()

    def encode(self, texts: Sequence[str]) -> Encoding:
        """Encode the first `max_tokens` of each text, with gradients if they are on."""
        return self._forward([self._windows(text, even=False)[0] for text in texts])

    @torch.inference_mode()
    def inspect(self, texts: Sequence[str]) -> tuple[Floats, Floats]:
        """The margin (the log-odds of machine) and the features of each text's first window."""
        self.network.eval()
        encoding = self.encode(texts)
        return _margins(encoding), encoding.features.cpu().numpy()

    @torch.inference_mode()
    def score(self, texts: Sequence[str]) -> Floats:
        """The margin of each whole text: the mean over even windows of at most `max_tokens`."""
        self.network.eval()
        windows = [self._windows(text, even=True) for text in texts]
        margins = _margins(self._forward([window for each in windows for window in each]))
        parts = np.split(margins, np.cumsum([len(each) for each in windows])[:-1])
        return np.array([part.mean() for part in parts], dtype=np.float32)

    @torch.inference_mode()
    def activity(self, passages: Sequence[str], depth: int) -> Floats:
        """Each neuron's mean over all of the tokens, in the lowest `depth` layers at least."""
        base = self.network.eval().base_model
        trunk = self._trunk or Trunk(base.encoder.layer[:depth])
        total, count = torch.zeros((), device=self._device), 0
        for row in (window for each in passages for window in self._windows(each, even=True)):
            with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bf16):
                states = base.embeddings(input_ids=torch.tensor([row], device=self._device))
                total = total + trunk.read(states).activity * (len(row) - 2)
            count += len(row) - 2
        return (total / count).cpu().numpy()

    def direction(self) -> Floats:
        """The w of margin = w · features + b."""
        weight = self._head.weight.detach()
        return (weight[MACHINE] - weight[HUMAN]).cpu().numpy()

    def shift(self, amount: float) -> None:
        """Add `amount` to every margin."""
        self._head.bias.data[MACHINE] += amount

    def save(self, folder: Path) -> None:
        """Write a folder for plain transformers, whose tokenizer normalises as training did."""
        self.network.save_pretrained(folder)
        backend = Tokenizer.from_str(self._splitter.to_str())
        steps = [NORMALISER, backend.normalizer] if backend.normalizer else [NORMALISER]
        backend.normalizer = normalizers.Sequence(steps)
        # A model's own tokenizer class would rebuild itself on loading, without the normaliser.
        tokenizer: Any = PreTrainedTokenizerFast(  # type: ignore[no-untyped-call]
            tokenizer_object=backend,
            model_max_length=self.max_tokens,
            split_special_tokens=True,
            **self._tokenizer.special_tokens_map,
        )
        tokenizer.save_pretrained(folder)

    def _windows(self, text: str, even: bool) -> list[list[int]]:
        return token_windows(self._splitter, text, self.max_tokens, even)

    def _forward(self, rows: list[list[int]]) -> Encoding:
        order: list[int] = []
        parts = []
        for batch in length_batches([len(row) for row in rows], *self._batch_limits):
            tokens = torch.full((len(batch), len(rows[batch[0]])), self._tokenizer.pad_token_id)
            mask = torch.zeros_like(tokens)
            for at, index in enumerate(batch):
                tokens[at, : len(rows[index])] = torch.tensor(rows[index])
                mask[at, : len(rows[index])] = 1
            with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bf16):
                output = self.network(
                    input_ids=tokens.to(self._device),
                    attention_mask=mask.to(self._device),
                    output_hidden_states=True,
                )
            order += batch
            # A view would keep every token's state alive.
            first_token = output.hidden_states[-1][:, 0].clone()
            parts.append((output.logits, first_token, self._features))
        back = torch.tensor(order).argsort()
        return Encoding(*(torch.cat(column).float()[back] for column in zip(*parts, strict=True)))


def _margins(encoding: Encoding) -> Floats:
    return (encoding.logits[:, MACHINE] - encoding.logits[:, HUMAN]).cpu().numpy()
