"""The demo's human texts: paragraphs of the Python reference, which comes with the interpreter."""

import re
from pydoc_data.topics import topics

from core.settings import Overrides
from core.texts.normalise import normalise
from core.texts.records import HUMAN, Example

DEMO_SETTINGS: Overrides = {
    "shots": 32,
    "data": {"max_held_out_twins": 16},
    "training": {"adversarial_epochs": 1},
}
_WORDS = range(36, 81)
_CODE = re.compile(r"[_*|=>{}\[\]\\]|\(\)")
_QUOTED_NAME = re.compile(r'"([\w.-]+)"')


def demo_examples() -> list[Example]:
    examples: dict[str, Example] = {}  # by text, since topics share paragraphs
    for topic, page in sorted(topics.items()):
        for number, paragraph in enumerate(page.split("\n\n")):
            # Quotes stand for the manual's code font. Left in, they would give the author away.
            text = _QUOTED_NAME.sub(r"\1", normalise(paragraph))
            is_prose = text[:1].isupper() and text.endswith(".") and not _CODE.search(text)
            if is_prose and len(text.split()) in _WORDS:
                examples.setdefault(text, Example(f"{topic}-{number}", text, HUMAN, topic))
    return list(examples.values())
