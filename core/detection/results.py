"""What a detector says about a text."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

from core.texts.records import Document

Verdict = Literal["machine", "human", "undecided"]


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    score: float
    verdict: Verdict


@dataclass(frozen=True)
class Result:
    id: str
    verdict: Verdict
    score: float | None  # higher is more machine-like
    probability: float | None
    p_value: float | None
    words: int
    spans: tuple[Span, ...] = ()
    notes: tuple[str, ...] = ()
    parts: dict[str, Any] = field(default_factory=dict, hash=False)  # what the score is made of


class Sentence(NamedTuple):
    start: int
    end: int
    score: float
    stands_out: bool  # as machine-written, if the text as a whole is found to be


class Section(NamedTuple):
    words: int
    score: float
    doubt: str
    sentences: tuple[Sentence, ...]


@dataclass(frozen=True)
class Scored:
    """A method's answer, before any verdict. With no score, the notes say why."""

    score: float | None
    words: int
    probability: float | None = None
    notes: tuple[str, ...] = ()
    parts: dict[str, Any] = field(default_factory=dict)
    failed: bool = False  # the text had something to score, and the work went wrong
    doubt: str = ""  # why it can have no verdict, whatever its score
    sentences: tuple[Sentence, ...] = ()  # of a text that was scored whole
    sections: tuple[Section, ...] = ()  # of one that wasn't

    def of(self, document: Document) -> Self:
        """With what the reader of its file had to say."""
        notes = (*self.notes, *document.notes)
        return replace(self, notes=notes, doubt=document.doubt or self.doubt)

    @classmethod
    def failure(cls, words: int, note: str) -> Self:
        return cls(None, words, notes=(note,), failed=True)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        """From its `vars`, in which JSON has made every tuple a list."""

        def sentences(rows: list[Any]) -> tuple[Sentence, ...]:
            return tuple(Sentence(*row) for row in rows)

        nested: dict[str, Any] = {
            "notes": tuple(fields["notes"]),
            "sentences": sentences(fields.get("sentences", [])),
            "sections": tuple(
                Section(words, score, doubt, sentences(rows))
                for words, score, doubt, rows in fields.get("sections", [])
            ),
        }
        return cls(**fields | nested)
