"""Someone else's transformers classifier, such as RADAR."""

import re
from collections.abc import Sequence

import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from core.errors import InputError
from core.models.loading import load_frozen, load_tokenizer, token_windows

_HUMAN = {"human", "real"}
_MACHINE = {"machine", "ai", "llm", "fake", "chatgpt", "gpt", "synthetic"}
_NEGATIONS = {"no", "non", "not"}
_USUAL_TOKENS = 512  # for a model that states no limit


def machine_classes(folder: str, named: str | None) -> list[int]:
    """By their names. A bare LABEL_0 is machine in RADAR and human in most, so none is guessed."""
    names = AutoConfig.from_pretrained(folder, trust_remote_code=False).id2label
    listed = ", ".join(f"{number} ({str(name)[:40]})" for number, name in names.items())
    if named is not None:
        wanted = named.casefold()
        found = [n for n, name in names.items() if wanted in (str(n), str(name).casefold())]
        if len(found) != 1:
            raise InputError(f"--machine-label {named} isn't one of the classes: {listed}.")
        return found
    words = {n: set(re.findall(r"[a-z]+", str(name).lower())) for n, name in names.items()}
    plain = {n: each for n, each in words.items() if not each & _NEGATIONS}
    humans = {n for n, each in plain.items() if each & _HUMAN and not each & _MACHINE}
    machines = {n for n, each in plain.items() if each & _MACHINE and not each & _HUMAN}
    if len(humans) == 1 and len(names) > 1:
        return sorted(names.keys() - humans)
    if len(machines) == 1 and len(names) <= 2:
        return sorted(machines)
    raise InputError(
        f"The classifier's classes don't say which is machine text: {listed}. Name it with "
        "--machine-label, or in a grid with machine_label. RADAR's is 0."
    )


class ForeignClassifier:
    def __init__(self, folder: str, machine: Sequence[int]) -> None:
        self._network = load_frozen(AutoModelForSequenceClassification, folder, "fp32")
        self._tokenizer = load_tokenizer(folder)
        config = self._network.config
        stated = AutoTokenizer.from_pretrained(folder, trust_remote_code=False).model_max_length
        positions = getattr(config, "max_position_embeddings", None) or 0
        if not 0 < stated <= (positions if positions > 0 else 1 << 20):
            # RoBERTa's first two positions can't be used.
            stated = positions - 2 if positions > 0 else _USUAL_TOKENS
        self._max_tokens = stated
        self._is_machine = torch.tensor([n in machine for n in range(config.num_labels)])

    @torch.inference_mode()
    def score(self, text: str) -> float | None:
        """The log-odds of machine: a mean over even windows, so that nothing is cut off."""
        margins = []
        for window in filter(None, token_windows(self._tokenizer, text, self._max_tokens, True)):
            tokens = torch.tensor([window], device=self._network.device)
            logits = self._network(input_ids=tokens).logits[0].float().cpu()
            others = logits[~self._is_machine].logsumexp(0) if len(logits) > 1 else 0
            margins.append(logits[self._is_machine].logsumexp(0) - others)
        return float(torch.stack(margins).mean()) if margins else None
