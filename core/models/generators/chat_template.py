"""Whether a model can be asked to rewrite."""

from typing import Any

import transformers
from jinja2 import TemplateError

from core.errors import InputError
from core.models.generators.protocol import Request


def check_chat_template(folder: str, name: str) -> None:
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    try:
        tokenizer.apply_chat_template(Request("System.", "User.", 1, 0).conversation)
    except (ValueError, TemplateError):
        raise InputError(
            f"The model {name} has no chat template that takes a system turn, so it can't be "
            "asked to rewrite. Set generator.model to another instruction-tuned model."
        ) from None
