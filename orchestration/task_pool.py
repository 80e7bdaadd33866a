"""Ray tasks, one to a worker at a time, each with a deadline."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from actors import scoring
from core.detection.method import Recipe
from core.errors import InputError, MithridateError, in_brief
from orchestration.session import local_ray, ray

_LOAD_SECONDS = 3600
_Tag = TypeVar("_Tag")


@dataclass(frozen=True)
class Lost:
    """A task that gave no answer."""

    cause: str
    timed_out: bool = False


class TaskPool(Generic[_Tag]):
    """Nothing waits in Ray's queue, so a task's time is its own, as is the blame for a crash."""

    def __init__(self, recipe: Recipe, workers: int, gpus: int, folder: Path) -> None:
        """Returns once the workers have loaded their models. `folder` is for their locks."""
        _ = recipe.fingerprint  # worked out here once, not in every task
        seats = {folder / f"seat-{n}": n % gpus for n in range(workers)} if gpus else {}
        self._setup, self._workers = ray.put(scoring.Setup(recipe, Path.cwd(), seats)), workers
        options: dict[str, Any] = {"num_cpus": 1, "max_retries": 0}  # we count retries ourselves
        if gpus:
            options |= {
                "num_gpus": 1000 // -(-workers // gpus) / 1000,
                "max_calls": 0,  # or the worker would exit after each task
                "runtime_env": {"env_vars": {"RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES": "1"}},
            }
        remote: Any = ray.remote(**options)
        self._tasks = {each: remote(each) for each in (scoring.load, scoring.begin, scoring.chunk)}
        self._running: dict[Any, tuple[_Tag, float]] = {}
        began = time.monotonic()
        loading = [self._tasks[scoring.load].remote(self._setup) for _ in range(workers)]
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
        running = self._tasks[task].remote(self._setup, *arguments)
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
                yield tag, Lost("its worker hung, or needs more tasks.seconds", timed_out=True)
            else:
                self._running[running] = (tag, left - waited)


@contextmanager
def local_pool(recipe: Recipe, workers: int, gpus: int = 0) -> Iterator[TaskPool[Any]]:
    # No spare CPUs, or Ray would start more workers, and each would load the models.
    with local_ray(workers, gpus) as folder:
        yield TaskPool(recipe, workers, gpus, folder)


def _outcome(running: Any, timeout: float | None) -> Any:
    try:
        return ray.get(running, timeout=timeout)
    except ray.exceptions.RayTaskError as error:
        cause = error.cause
        if isinstance(cause, InputError):  # about the models, so no other text would fare better
            raise InputError(str(cause)) from None
        return Lost(f"its worker raised {in_brief(cause)}")
    except ray.exceptions.GetTimeoutError:
        return Lost("its worker hung", timed_out=True)
    except ray.exceptions.OutOfMemoryError:
        return Lost("its worker ran out of memory")
    except ray.exceptions.WorkerCrashedError:
        return Lost("its worker died")
    except ray.exceptions.RayError as error:
        raise MithridateError(f"Ray has stopped working ({type(error).__name__}).") from None
