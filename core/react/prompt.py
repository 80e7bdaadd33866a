"""What the generator is asked.

Small models retell whatever stands beside the request. So the samples go in the system turn,
which a whole round shares, and the user's turn holds one line and the text.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence

from core.errors import HopelessRunError
from core.react.records import Anchors
from core.texts.words import content_words

REWRITER = (
    "Your job is text re-writing. "
    "Reword the user's text in plain, everyday language, keeping its meaning."
)
# One for each attempt: a model that copied a passage once will copy it again if asked alike.
REQUESTS = (
    "Reword this, keeping the meaning:",
    "Say this more simply, in your own words:",
    "Paraphrase this in different words:",
)
WRITER = "You are a writer. You answer in plain paragraphs, with no title, list or code."
_KEYWORDS = 8
_TEMPLATE_TOKENS = 64  # room for a chat template's markup, and for the longest request
_CONTROL_TOKEN = re.compile(r"<(?=[^\s<>]{1,40}>)|\[(?=/?[A-Z_]{3,40}\])")


def defuse(text: str) -> str:
    """Break up anything like `<|im_end|>` or `[INST]`, so that a text can't end its own turn."""
    return _CONTROL_TOKEN.sub(r"\g<0> ", text)


def rewrite_request(text: str, attempt: int) -> str:
    return f"{REQUESTS[attempt % len(REQUESTS)]}\n{defuse(text)}"


def twin_request(text: str, attempt: int) -> str:
    """Only key words are shown: enough for the topic, and nothing to copy or paraphrase."""
    keywords = [word[:40] for word, _ in Counter(content_words(text)).most_common(_KEYWORDS)]
    length = "detailed" if attempt % 2 == 0 else "long"
    return f"Write one {length} paragraph on the topic of these words:\n{', '.join(keywords)}"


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
        raise HopelessRunError(
            f"The instruction and one text take {needed} tokens, but generator.max_prompt_tokens "
            f"is {limit}. Start a new run with more, or with fewer prompt.passage_words."
        )
    share = (limit - needed) // max(2 * len(anchors), 1)
    return _system_turn(anchors, lambda text: shorten(text, share, count_tokens))
