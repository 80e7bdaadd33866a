"""spaCy's English pipeline, for stop words, entities and parts of speech."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import metadata

from core.errors import InputError

PIPELINE = "en_core_web_sm"
_FOR_PARTS_OF_SPEECH = ["tok2vec", "tagger", "attribute_ruler"]  # entities need none of these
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
        self._pipeline = spacy.load(PIPELINE, exclude=unused)

    def tag(self, texts: Iterable[str]) -> Iterator[list[Tag]]:
        for text in texts:
            words = " ".join(word[:_LONGEST_WORD] for word in text.split())
            # Or the vocabulary would keep every word of a corpus.
            with self._pipeline.memory_zone():
                tags = [
                    Tag(token.lower_, token.is_stop, bool(token.ent_type), token.pos_)
                    for token in self._pipeline(words)
                ]
            yield tags
