"""spaCy's English pipeline, for stop words, entities and parts of speech."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import metadata

from core.errors import InputError

PIPELINE = "en_core_web_sm"
_FOR_PARTS_OF_SPEECH = ["tok2vec", "tagger", "attribute_ruler"]  # entities need none of these
_MOST_WORDS = 100_000
_LONGEST_WORD = 100  # spaCy takes quadratic time over a run of punctuation


@dataclass(frozen=True, slots=True)
class Tag:
    word: str  # in lower case
    is_stop: bool
    is_entity: bool
    part_of_speech: str


def pipeline_version() -> str:
    try:
        return metadata.version(PIPELINE)
    except metadata.PackageNotFoundError:
        raise InputError(
            f"D3M needs spaCy's English pipeline. Get it with: python -m spacy download {PIPELINE}"
        ) from None


class Tagger:
    def __init__(self, parts_of_speech: bool = False) -> None:
        import spacy  # slow to import, and only D3M needs it

        pipeline_version()
        unused = ["parser", "lemmatizer", *([] if parts_of_speech else _FOR_PARTS_OF_SPEECH)]
        self._load = partial(spacy.load, PIPELINE, exclude=unused)
        self._pipeline = self._load()

    def tag(self, texts: Iterable[str]) -> Iterator[list[Tag]]:
        for text in texts:
            # spaCy keeps every word that it meets. Its memory zones would double our time.
            if len(self._pipeline.vocab) > _MOST_WORDS:
                self._pipeline = self._load()
            tokens = self._pipeline(" ".join(word[:_LONGEST_WORD] for word in text.split()))
            yield [
                Tag(each.lower_, each.is_stop, bool(each.ent_type), each.pos_) for each in tokens
            ]
