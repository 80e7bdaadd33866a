"""What the generator is asked.

Small models retell whatever stands beside the request. So the samples go in the system turn,
which a whole round shares, and the user's turn holds one line and the text.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from core.errors import InputError
from core.texts.passages import opening

REWRITER = (
    "Your job is text re-writing. "
    "Reword the user's text in plain, everyday language, keeping its meaning."
)
REWRITE = "Reword this, keeping the meaning:"
WRITER = "You are a writer. You answer in plain paragraphs, with no title, list or code."
_TEMPLATE_TOKENS = 48  # room for a chat template's own markup
_CONTROL_TOKEN = re.compile(r"<(?=[^\s<>]{1,40}>)|\[(?=/?[A-Z_]{3,40}\])")


@dataclass(frozen=True)
class Anchors:
    """A style to write in, and one to avoid."""

    human: str
    machine: str


def defuse(text: str) -> str:
    """Break up anything like `<|im_end|>` or `[INST]`, so that a text can't end its own turn."""
    return _CONTROL_TOKEN.sub(r"\g<0> ", text)


def rewrite_request(text: str) -> str:
    return f"{REWRITE}\n{defuse(text)}"


def twin_request(text: str) -> str:
    """Only the opening is shown: enough for the topic, too little to paraphrase."""
    words = len(text.split())
    topic = defuse(opening(text, min(20, max(words // 2, 1))))
    return f"Write a paragraph of {words + 30} words or more on the subject of this line:\n{topic}"


def shorten(text: str, tokens: int, count_tokens: Callable[[str], int]) -> str:
    """As many of the first words as fit in `tokens`."""
    if count_tokens(text) <= tokens:
        return text
    words = text.split()[:tokens]
    sizes = range(1, len(words) + 1)
    fitting = bisect_right(sizes, tokens, key=lambda size: count_tokens(" ".join(words[:size])))
    return " ".join(words[:fitting]) if fitting else text[: tokens // 4]


def _system_turn(anchors: Sequence[Anchors], cut: Callable[[str], str]) -> str:
    lines = []
    for pair in anchors:
        lines.append(f"Write in the style of this sample: {cut(defuse(pair.human))}")
        lines.append(f"Do not sound like this sample: {cut(defuse(pair.machine))}")
    return "\n".join([*lines, REWRITER])


def system_turn(
    anchors: Sequence[Anchors], user_tokens: int, limit: int, count_tokens: Callable[[str], int]
) -> str:
    """The instruction, with the anchors shortened until the prompt is within `limit` tokens."""
    needed = user_tokens + _TEMPLATE_TOKENS + count_tokens(_system_turn(anchors, lambda _: ""))
    if needed > limit:
        raise InputError(
            f"The instruction and one text take {needed} tokens, but generator.max_prompt_tokens "
            f"is {limit}. Raise it, or lower prompt.passage_words."
        )
    share = (limit - needed) // max(2 * len(anchors), 1)
    return _system_turn(anchors, lambda text: shorten(text, share, count_tokens))
