"""Everything that the driver can say to an actor. `Message[R]` is answered with an R.

Actors hold no handles to one another, so this is all that any of them can learn.
"""

from dataclasses import dataclass, field
from typing import ClassVar, Generic, TypeVar
from uuid import UUID, uuid4

from core.arrays import Floats, State
from core.react.records import Anchors, Rewrite

R = TypeVar("R")


@dataclass(frozen=True, eq=False)
class Message(Generic[R]):
    step: int
    token: UUID = field(default_factory=uuid4, kw_only=True)  # tells a repeat from an impostor

    # Its place among one actor's messages in a step. None: it changes nothing, and may recur.
    stage: ClassVar[int | None] = None
    # Whether it runs beside the other learner's step, on half of the cores.
    shares_cores: ClassVar[bool] = False


@dataclass(frozen=True, eq=False)
class Start(Message[None]):
    """Load the party, and take up `state` if there is one."""

    state: State | None
    stage = 0


@dataclass(frozen=True, eq=False)
class Snapshot(Message[State]):
    """The party's state before `step`."""


@dataclass(frozen=True, eq=False)
class Fit(Message[float]):
    texts: list[str]
    labels: list[int]
    stage = 2
    shares_cores = True


# To the target.


@dataclass(frozen=True, eq=False)
class Label(Message[list[int]]):
    rewrites: list[str]
    stage = 1


@dataclass(frozen=True, eq=False)
class Harden(Message[tuple[float, float]]):
    texts: list[str]
    labels: list[int]
    rewrites: list[str | None]
    stage = 2
    shares_cores = True


# To the surrogate.


@dataclass(frozen=True, eq=False)
class Direction(Message[Floats]):
    pass


@dataclass(frozen=True, eq=False)
class Rate(Message[tuple[Floats, Floats]]):
    texts: list[str]


@dataclass(frozen=True, eq=False)
class Imitate(Message[tuple[float | None, Floats]]):
    rewrites: list[str]
    labels: list[int]
    stage = 2
    shares_cores = True


# To the pool.


@dataclass(frozen=True, eq=False)
class Shortlist(Message[dict[int, str]]):
    direction: Floats


@dataclass(frozen=True, eq=False)
class ChooseAnchors(Message[Anchors]):
    entries: list[int]
    margins: Floats
    features: Floats
    stage = 1


@dataclass(frozen=True, eq=False)
class AddRewrites(Message[None]):
    rewrites: list[str]
    features: Floats
    stage = 2


# To the generator.


@dataclass(frozen=True, eq=False)
class WriteTwins(Message[list[Rewrite]]):
    texts: list[str]
    seed: int


@dataclass(frozen=True, eq=False)
class RewriteTexts(Message[list[Rewrite]]):
    texts: list[str]
    anchors: list[Anchors]
    seed: int
    stage = 1
