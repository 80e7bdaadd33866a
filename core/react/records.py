"""What passes between the parties. Every actor imports this, so it imports nothing heavy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Anchors:
    """A style to write in, and one to avoid."""

    human: str
    machine: str


@dataclass(frozen=True)
class Rewrite:
    text: str | None  # None if the gate refused it
    refusals: tuple[str, ...] = ()  # the reason for each refused attempt at a passage
