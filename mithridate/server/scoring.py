"""One thread scores for every request, in turns."""

import math
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field

from core.detection.method import Method, Pausing
from core.detection.results import Scored

_WAKE_SECONDS = 0.5  # on Windows, Ctrl-C doesn't end a wait


class StoppedError(Exception):
    """The server stopped before the texts were scored."""


@dataclass(eq=False)
class _Job:
    texts: Sequence[str]
    scores: list[Scored] = field(default_factory=list)
    answer: Future[list[Scored]] = field(default_factory=Future)

    @property
    def next_text(self) -> str:
        return self.texts[len(self.scores)]


class ScoringQueue:
    """A batch is the next text of every request, so one with thousands holds up no other."""

    def __init__(self, method: Method) -> None:
        self._method = method
        self._jobs: list[_Job] = []
        self._changed = threading.Condition()
        self._is_closed = False

    def submit(self, texts: Sequence[str]) -> Future[list[Scored]]:
        """One text or more. Cancelling the future drops what is left of the work."""
        job = _Job(texts)
        with self._changed:
            if self._is_closed:
                raise StoppedError
            self._jobs.append(job)
            self._changed.notify()
        job.answer.add_done_callback(lambda _: self._forget(job))
        return job.answer

    def work(self) -> None:
        """Until it is closed."""
        while not self._is_closed:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs or self._is_closed, _WAKE_SECONDS)
            self._score_batch(math.inf)

    def close(self) -> None:
        with self._changed:
            self._is_closed, jobs = True, list(self._jobs)
            self._changed.notify()
        for job in jobs:
            with suppress(InvalidStateError):
                job.answer.set_exception(StoppedError())

    def _forget(self, job: _Job) -> None:
        with self._changed:
            self._jobs.remove(job)

    def _score_batch(self, under: float) -> None:
        """Shortest first. Each is scored apart, as the command line does, for the same answer."""
        with self._changed:
            batch = [job for job in self._jobs if not job.answer.done()]
        for job in sorted(batch, key=lambda job: len(job.next_text)):
            if not job.answer.done() and len(job.next_text) < under:
                with suppress(InvalidStateError):  # its client has just gone
                    self._score_next(job)

    def _score_next(self, job: _Job) -> None:
        text = job.next_text

        def give_way() -> None:
            if job.answer.done():
                raise CancelledError
            self._score_batch(len(text) / 2)  # by halves, so this can't nest deeply

        try:
            job.scores.append(Pausing(self._method, give_way).score(text))
        except Exception as error:  # for its request to report: the others go on
            job.answer.set_exception(error)
        else:
            if len(job.scores) == len(job.texts):
                job.answer.set_result(job.scores)
