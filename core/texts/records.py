"""The texts that move through the program."""

from dataclasses import dataclass

HUMAN = 0
MACHINE = 1
LABEL_NAMES = ("human", "machine")
MAX_CHARACTERS = 10_000_000  # of one text; a long novel has a third of that
MAX_DOCUMENT_BYTES = 256 << 20  # of a docx or a PDF, unpacked


@dataclass(frozen=True)
class Document:
    """A text as it was given, or as it was drawn from a file."""

    id: str
    text: str
    notes: tuple[str, ...] = ()  # on what was left out of the file
    doubt: str = ""  # why it can have no verdict, whatever its score


@dataclass(frozen=True)
class Example:
    """A normalised, labelled text. A group is never split between training and testing."""

    id: str
    text: str
    label: int
    group: str
