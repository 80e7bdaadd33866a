"""Loading a frozen network, and a tokenizer that takes users' text as text."""

from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from safetensors import SafetensorError
from tokenizers import Tokenizer
from transformers import AutoTokenizer

from core.errors import InputError
from core.models.files import WEIGHTS
from core.models.hardware import best_device, frozen_dtype
from core.settings import Precision

# On a GPU, transformers would otherwise download kernels and run them, or fail if it is offline.
NO_HUB_CODE: dict[str, Any] = {"trust_remote_code": False, "use_kernels": False}


def load_frozen(builder: Any, folder: str, precision: Precision) -> Any:
    try:
        network, loading = builder.from_pretrained(
            folder,
            dtype=frozen_dtype(precision),
            use_safetensors=any(Path(folder).glob(WEIGHTS)),
            weights_only=True,
            output_loading_info=True,
            **NO_HUB_CODE,
        )
        if loading["missing_keys"]:  # transformers would go on with random ones
            raise ValueError("some weights are missing")
        return network.to(best_device()).eval().requires_grad_(False)
    except (OSError, ValueError, RuntimeError, EOFError, SafetensorError, UnpicklingError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"The model in {folder} can't be loaded ({cause}). Choose another in a --config file."
        ) from None


def plain_tokenizer(tokenizer: Any) -> Tokenizer:
    """A copy that neither pads nor cuts, and for which "</s>" in a text is text."""
    plain = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    plain.no_padding()
    plain.no_truncation()
    plain.encode_special_tokens = True
    return plain


def token_windows(tokenizer: Tokenizer, text: str, size: int, even: bool) -> list[list[int]]:
    """All of the text, in rows of at most `size` tokens with the special ones."""
    room = size - tokenizer.num_special_tokens_to_add(False)
    tokens = tokenizer.encode(text, add_special_tokens=False)
    count = max(-(-len(tokens) // room), 1)
    tokens.truncate(max(-(-len(tokens) // count), 1) if even else room)
    wrapped = tokenizer.post_process(tokens)
    return [wrapped.ids, *(window.ids for window in wrapped.overflowing)]


def load_tokenizer(folder: str) -> Tokenizer:
    try:
        plain = plain_tokenizer(AutoTokenizer.from_pretrained(folder, trust_remote_code=False))
        # Without its files, transformers goes on with special tokens alone.
        if plain.get_vocab_size() <= len(plain.get_added_tokens_decoder()) + 1:
            raise ValueError("its vocabulary is empty")
        return plain
    except (OSError, ValueError, AttributeError, ImportError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"The model in {folder} has no usable tokenizer.json ({cause}). "
            "Choose another in a --config file."
        ) from None
