"""Tells a rewrite from the other things that a generator answers with.

Every rewrite is trained on as machine text, so a copy of a human text would teach the detector
to accuse its author.
"""

import math
import re
from collections import Counter
from dataclasses import dataclass

from core.errors import HopelessRunError
from core.models.generators.protocol import Completion
from core.react.settings import GateSettings
from core.texts.normalise import normalise
from core.texts.passages import sentences, whole_sentences
from core.texts.words import content_words, words_of

_ENOUGH_TO_JUDGE = 16
_TASK = r"(?:paraphras|rewrit|rewrote|rephras|reword|revised|different words|other words)"
_PREAMBLE = re.compile(
    r"(?:(?:sure|certainly|of course|okay|absolutely)(?: thing)?(?:[!.]|,(?= here))\s*)?"
    rf"(?:(?:here(?:'s| is| are)\b[^:.]{{0,120}}|[^:.]{{0,60}}{_TASK}[^:.]{{0,80}}):\s*"
    rf"|here(?:'s| is)\b[^:.]{{0,60}}{_TASK}[^:.]{{0,80}}\.\s*)?",
    re.IGNORECASE,
)
_ABOUT_THE_TASK = re.compile(
    rf"{_TASK}|\b(?:as an ai|language model|i can(?:no|')t (?:help|assist|fulfil|provide)"
    r"|i'm sorry, but|(?:this|the|your) (?:original |given )?(?:sample|text|passage|sentence"
    r"|paragraph|speaker|statement)\b|let me know if|more concise"
    r"|i(?:'ve| have)? (?:made [\w ]{1,20}(?:changes|tweaks)|replaced|simplified|changed \"))",
    re.IGNORECASE,
)
_MARKUP = re.compile(r"\*\*|```\w*|^\s*(?:#+|[-*]|\d+\.)\s", re.MULTILINE)
_MAX_ECHOED = 0.15  # of an answer's 4-grams, from the instruction or the anchors
_MAX_LIFTED = 0.7  # of one sentence's 4-grams, from the source


@dataclass(frozen=True)
class Ruling:
    text: str
    refusal: str | None  # why it was refused


def _phrases(text: str) -> list[tuple[str, ...]]:
    """The text's 4-grams, or the text itself if it is shorter."""
    words = words_of(text)
    return [tuple(words[start : start + 4]) for start in range(max(len(words) - 3, 1))]


def _topic(text: str) -> set[str]:
    # Five letters make a crude stem, which is enough to match "student" with "students".
    return {word[:5] for word in content_words(text)}


def tidy(completion: Completion) -> str:
    """The answer alone: no preamble, markup, enclosing quotes or unfinished last sentence."""
    text = _PREAMBLE.sub("", normalise(_MARKUP.sub("", completion.text)), count=1)
    if text.startswith('"') and '"' not in text[1:-1]:
        text = text.strip('" ')
    return whole_sentences(text) if completion.cut_off else text


def judge(text: str, source: str, instruction: str, settings: GateSettings) -> Ruling:
    """Rule on a tidied answer. `instruction` is the prompt without the source, anchors included."""
    phrases, source_phrases = _phrases(text), set(_phrases(source))
    prompt_phrases = set(_phrases(instruction)) - source_phrases
    topic, source_topic = _topic(text), _topic(source)
    length = len(words_of(text)) / max(len(words_of(source)), 1)
    copied = sum(phrase in source_phrases for phrase in phrases)
    faults = {
        "empty": not length,
        "looping": 1 - len(set(phrases)) / len(phrases) > settings.max_repeated,
        # Against the shorter of the two, so that padding a copy doesn't hide it.
        "copy": copied > settings.max_copied * min(len(phrases), len(_phrases(source))),
        "echo": sum(phrase in prompt_phrases for phrase in phrases) > _MAX_ECHOED * len(phrases),
        "commentary": any(
            remark.lower() not in source.lower() for remark in _ABOUT_THE_TASK.findall(text)
        ),
        "off-topic": len(topic & source_topic)
        < settings.min_shared_topic * math.sqrt(len(topic) * len(source_topic)),
        "length": not settings.min_length <= length <= settings.max_length,
    }
    if refusal := next((name for name, found in faults.items() if found), None):
        return Ruling(text, refusal)
    # An answer that is new as a whole may still hold one of the author's own sentences.
    own = " ".join(each for each in sentences(text) if not _is_lifted(each, source_phrases))
    enough = own and len(words_of(own)) >= settings.min_length * len(words_of(source))
    return Ruling(own, None if enough else "copy")


def _is_lifted(sentence: str, source_phrases: set[tuple[str, ...]]) -> bool:
    phrases = _phrases(sentence)
    return sum(phrase in source_phrases for phrase in phrases) > _MAX_LIFTED * len(phrases)


def check_refusals(
    refused: int, tried: int, planned: int, reasons: Counter[str], limit: float, what: str
) -> None:
    """Fail once the refused share is sure to end above `limit`, or is already far above it."""
    hopeless = tried >= _ENOUGH_TO_JUDGE and refused > (1 + limit) / 2 * tried
    if hopeless or refused > limit * planned:
        causes = ", ".join(f"{reason}: {count}" for reason, count in reasons.most_common())
        raise HopelessRunError(
            f"The gate refused {refused} of {tried} {what} ({causes}). Start a new run with a "
            "stronger generator.model or more gate.attempts, and check that the texts are prose."
        )
