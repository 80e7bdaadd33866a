"""Ray tasks, one to a seat at a time, each with a deadline. Seats come and go with the cluster."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from core.errors import InputError, MithridateError
from orchestration.cluster.placement import TASK, Placement
from orchestration.cluster.reservations import Planner, all_groups, count_rivals, has_training
from orchestration.cluster.seats import NODE_LOST, Lost, Seat, outcome_of
from orchestration.progress import say
from orchestration.session import ray

_LOAD_SECONDS = 3600
_LOAD_ATTEMPTS = 3
_LEAVE_SECONDS = 5
_LOOK_SECONDS = 1
_HUNG = Lost("its worker hung, or needs more tasks.seconds", timed_out=True)
_Tag = TypeVar("_Tag")


@dataclass(frozen=True)
class _Running(Generic[_Tag]):
    seat: Seat
    tag: _Tag | None  # None while it loads the models
    began: float
    seconds: float


class TaskPool(Generic[_Tag]):
    """Nothing waits in Ray's queue, so a task's time is its own, as is the blame for a crash."""

    def __init__(self, planner: Planner, setup: bytes) -> None:
        self._planner, self._setup = planner, setup
        self._seats: set[Seat] = set()
        self._idle: deque[Seat] = deque()
        self._running: dict[Any, _Running[_Tag]] = {}
        self._leaving: dict[Any, tuple[Seat, float]] = {}
        self._broken: dict[Seat, MithridateError] = {}
        self._rivals, self._has_loaded, self._grace = 0, False, 0.0
        # Our own clock, which stands still while the whole job is suspended.
        self._now, self._read_at, self._next_look = 0.0, time.monotonic(), 0.0

    @property
    def size(self) -> int:
        return len(self._seats)

    @property
    def has_room(self) -> bool:
        return bool(self._idle)

    @property
    def is_busy(self) -> bool:
        return any(each.tag is not None for each in self._running.values())

    def start(self, tag: _Tag, seconds: float, task: Callable[..., Any], *arguments: Any) -> None:
        seat = self._idle.popleft()
        running = _Running(seat, tag, self._now, seconds + self._grace)
        self._running[seat.start(task, *arguments)] = running

    def finished(self) -> Iterator[tuple[_Tag, Any]]:
        """Wait a moment, and yield the tasks that have ended, with their answers or `Lost`."""
        ready: list[Any] = []
        if references := list(self._running):
            ready, _ = ray.wait(references, timeout=_LOOK_SECONDS)
            if ready and len(references) > 2:
                ready, _ = ray.wait(references, num_returns=len(references), timeout=0)
        else:
            time.sleep(0.05)
        before, self._read_at = self._read_at, time.monotonic()
        self._now += min(self._read_at - before, 2 * _LOOK_SECONDS)
        for reference in ready:
            yield from self._end(reference, None)
        if self._now >= self._next_look:
            began = time.monotonic()
            ended = list(self._look())
            # Looking takes longer on a large cluster. On a private one, seats come in a moment.
            pause = max(_LOOK_SECONDS, min(20 * (time.monotonic() - began), 30))
            is_near = self._planner.cluster.private and not all(seat.node for seat in self._seats)
            self._next_look = self._now + (0 if is_near else pause)
            yield from ended

    def fill(self) -> None:
        """Before any task, wait until every seat has its models."""
        while not self._seats or len(self._idle) + len(self._broken) < len(self._seats):
            deque(self.finished(), maxlen=0)

    def close(self) -> None:
        if leaving := [seat.leave() for seat in self._idle] + list(self._leaving):
            ray.wait(leaving, num_returns=len(leaving), timeout=_LEAVE_SECONDS)
        for seat in self._seats | {seat for seat, _ in self._leaving.values()}:
            seat.reservation.release()

    def _end(self, reference: Any, loss: Lost | None) -> Iterator[tuple[_Tag, Any]]:
        running = self._running.pop(reference)
        seat = running.seat
        if loss:
            ray.cancel(reference, force=True)
        if running.tag is None:
            self._end_loading(running, reference, loss)
            return
        outcome = loss or outcome_of(reference)
        if seat not in self._seats:  # it was given up as it worked
            self._leave(seat)
        elif isinstance(outcome, Lost):  # so that no retry goes to a dead process or node
            self._load(seat)
        else:
            self._idle.append(seat)
        yield running.tag, outcome

    def _load(self, seat: Seat) -> None:
        self._running[seat.load()] = _Running(seat, None, self._now, _LOAD_SECONDS)

    def _end_loading(self, running: _Running[_Tag], reference: Any, loss: Lost | None) -> None:
        seat = running.seat
        problem: MithridateError
        try:
            loss = loss or outcome_of(reference)
        except InputError as error:
            problem = error
        else:
            if not loss:
                seat.failed_loads, self._has_loaded = 0, True
                # A task may yet land on a new process, which has to load them again.
                self._grace = max(self._grace, min(2 * (self._now - running.began), 600))
                self._idle.append(seat)
                return
            seat.failed_loads += 1
            if seat.failed_loads < _LOAD_ATTEMPTS:
                self._load(seat)
                return
            problem = MithridateError(
                f"The models can't be loaded: {loss.cause}. If memory is short, use fewer "
                "--workers or smaller models."
            )
        self._broken[seat] = problem  # and kept, or the same place would be reserved again
        others = [each for each in self._seats if each.node and each not in self._broken]
        if not others or (self._planner.cluster.private and not self._has_loaded):
            raise problem
        say(f"Going on without one worker. {problem}")

    def _look(self) -> Iterator[tuple[_Tag, Any]]:
        groups = all_groups()
        for seat in list(self._seats):
            was, seat.node = seat.node, seat.reservation.node(groups)
            if was and was != seat.node:
                yield from self._evict(seat)
            elif seat.node and not was:
                self._load(seat)
        for reference, running in list(self._running.items()):
            is_late = self._now > running.began + running.seconds
            if is_late and not ray.wait([reference], timeout=0)[0]:
                yield from self._end(reference, _HUNG)
        for reference, (seat, deadline) in list(self._leaving.items()):
            if self._now > deadline or ray.wait([reference], timeout=0)[0]:
                del self._leaving[reference]
                seat.reservation.release()

        # Only for a run that is seen waiting twice: any reservation waits for a moment.
        before, self._rivals = self._rivals, count_rivals(groups, self._planner.run)
        is_working = any(seat.node for seat in self._seats - self._broken.keys())
        company = {"rivals": min(before, self._rivals), "beside_training": has_training(groups)}
        self._resize(self._planner.update(is_working, **company))
        if self._broken and self._seats <= self._broken.keys():
            raise next(iter(self._broken.values()))
        self._planner.note_waiting(not is_working)

    def _resize(self, placement: Placement) -> None:
        share = placement.shares[TASK]
        for seat in [seat for seat in self._seats if seat.share.gpus != share.gpus]:
            self._give_up(seat)
        while len(self._seats) < placement.workers:
            self._seats.add(Seat(self._planner.run, share, self._setup))
        # Those that are still waited for go first, and then whole nodes.
        order = sorted(
            self._seats, key=lambda seat: (bool(seat.node), seat not in self._broken, seat.node)
        )
        for seat in order[: len(order) - placement.workers]:
            self._give_up(seat)

    def _give_up(self, seat: Seat) -> None:
        """Now, or once its task has ended."""
        self._seats.remove(seat)
        self._broken.pop(seat, None)
        own = {key: each for key, each in self._running.items() if each.seat is seat}
        if seat in self._idle:
            self._idle.remove(seat)
            self._leave(seat)
        elif all(each.tag is None for each in own.values()):
            for reference in own:
                del self._running[reference]
            seat.reservation.release()  # which ends a process that is at work

    def _evict(self, seat: Seat) -> Iterator[tuple[_Tag, Any]]:
        """Its node is lost. Another seat is reserved in its place."""
        self._seats.remove(seat)
        self._broken.pop(seat, None)
        if seat in self._idle:
            self._idle.remove(seat)
        for reference, running in list(self._running.items()):
            if running.seat is seat:
                del self._running[reference]
                if running.tag is not None:
                    yield running.tag, NODE_LOST
        seat.reservation.release()

    def _leave(self, seat: Seat) -> None:
        self._leaving[seat.leave()] = (seat, self._now + _LEAVE_SECONDS)
