"""The texts that move through the program."""

from dataclasses import dataclass

HUMAN = 0
MACHINE = 1
LABEL_NAMES = ("human", "machine")
MAX_CHARACTERS = 10_000_000  # of one text; a long novel has a third of that


@dataclass(frozen=True)
class Document:
    """A text as it was given."""

    id: str
    text: str


@dataclass(frozen=True)
class Example:
    """A normalised, labelled text. A group is never split between training and testing."""

    id: str
    text: str
    label: int
    group: str
