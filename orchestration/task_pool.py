"""Ray tasks, one to a worker at a time, each with a deadline."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from actors import scoring
from core.detection.method import Recipe
from core.errors import InputError, MithridateError
from orchestration.session import ray

_LOAD_SECONDS = 3600
_Tag = TypeVar("_Tag")


@dataclass(frozen=True)
class Lost:
    """A task that gave no answer."""

    cause: str
    timed_out: bool = False


class TaskPool(Generic[_Tag]):
    """Nothing waits in Ray's queue, so a task's time is its own, as is the blame for a crash."""

    def __init__(self, recipe: Recipe, workers: int, gpus_each: float) -> None:
        """Returns once the workers have loaded their models."""
        _ = recipe.fingerprint  # worked out here once, not in every task
        self._recipe, self._workers = ray.put(recipe), workers
        # Retries are ours, to count them. Without max_calls, a GPU task's worker exits after it.
        remote: Any = ray.remote(num_cpus=1, num_gpus=gpus_each, max_retries=0, max_calls=0)
        self._tasks = {each: remote(each) for each in (scoring.load, scoring.begin, scoring.chunk)}
        self._running: dict[Any, tuple[_Tag, float]] = {}
        began = time.monotonic()
        loading = [self._tasks[scoring.load].remote(self._recipe) for _ in range(workers)]
        for each in loading:
            if isinstance(lost := _outcome(each, _LOAD_SECONDS), Lost):
                raise MithridateError(
                    f"The models can't be loaded: {lost.cause}. If memory is short, use fewer "
                    "--workers or smaller models."
                )
        # Any task may land on a new worker, which has to load them again.
        self._grace = 2 * (time.monotonic() - began)

    @property
    def has_room(self) -> bool:
        return len(self._running) < self._workers

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    def start(self, tag: _Tag, seconds: float, task: Callable[..., Any], *arguments: Any) -> None:
        running = self._tasks[task].remote(self._recipe, *arguments)
        self._running[running] = (tag, seconds + self._grace)

    def finished(self) -> Iterator[tuple[_Tag, Any]]:
        """Wait a moment, and yield the tasks that have ended, with their answers or `Lost`."""
        began = time.monotonic()
        ready, _ = ray.wait(list(self._running), timeout=1)
        # Time for which the whole job was suspended counts against no task.
        waited = min(time.monotonic() - began, 2)
        for running, (tag, left) in list(self._running.items()):
            if running in ready:
                del self._running[running]
                yield tag, _outcome(running, None)
            elif left < waited and not ray.wait([running], timeout=0)[0]:
                del self._running[running]
                ray.cancel(running, force=True)
                yield tag, Lost("its worker hung", timed_out=True)
            else:
                self._running[running] = (tag, left - waited)


def _outcome(running: Any, timeout: float | None) -> Any:
    try:
        return ray.get(running, timeout=timeout)
    except ray.exceptions.RayTaskError as error:
        cause = error.cause
        if isinstance(cause, InputError):  # about the models, so no other text would fare better
            raise InputError(str(cause)) from None
        first_line = str(cause).partition("\n")[0][:200]
        return Lost(f"its worker raised {type(cause).__name__} ({first_line})")
    except ray.exceptions.GetTimeoutError:
        return Lost("its worker hung", timed_out=True)
    except ray.exceptions.OutOfMemoryError:
        return Lost("its worker ran out of memory")
    except ray.exceptions.WorkerCrashedError:
        return Lost("its worker died")
    except ray.exceptions.RayError as error:
        raise MithridateError(f"Ray has stopped working ({type(error).__name__}).") from None
