"""A worker's place in a fan-out: a reserved share, and the process that keeps the models there."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from actors import scoring
from core.errors import InputError, MithridateError, in_brief
from orchestration.cluster.placement import TASK, Share
from orchestration.cluster.reservations import Reservation
from orchestration.session import ray

_anchor: list[Any] = []


@dataclass(frozen=True)
class Lost:
    """A task that gave no answer."""

    cause: str
    timed_out: bool = False
    blameless: bool = False  # its node went, so it doesn't count as an attempt


NODE_LOST = Lost("its node was lost", blameless=True)


def _sit(setup: bytes) -> None:
    # Ray ends a worker that idles for a second, unless it owns an object.
    _anchor[:] = [ray.put(None)]
    if setup:  # without one, each task brings its own models
        scoring.load(setup)


def _leave() -> None:
    _anchor.clear()


class Seat:
    def __init__(self, run: str, share: Share, setup: bytes) -> None:
        self.share, self.reservation = share, Reservation(run, {TASK: share})
        self.node = ""  # none until Ray has found room
        self.failed_loads = 0
        self._setup = setup
        # One thread, so that no score depends on how the cores are shared out.
        self._options = self.reservation.options(TASK, threads=1)
        self._options["max_retries"] = 0  # we count them ourselves
        self._options["runtime_env"]["env_vars"]["MKL_NUM_THREADS"] = "1"
        self._tasks: dict[Callable[..., Any], Any] = {}

    def start(self, task: Callable[..., Any], *arguments: Any) -> Any:
        if task not in self._tasks:
            # On a GPU the worker would otherwise exit after each task.
            self._tasks[task] = ray.remote(max_calls=0, **self._options)(task)
        return self._tasks[task].remote(self._setup, *arguments)

    def load(self) -> Any:
        return self.start(_sit)

    def leave(self) -> Any:
        """End the process. Releasing the share alone would leave its models in memory."""
        leaving: Any = ray.remote(max_calls=1, **self._options)(_leave)
        return leaving.remote()


def outcome_of(running: Any) -> Any:
    """An ended task's answer, or `Lost`."""
    try:
        return ray.get(running)
    except ray.exceptions.RayTaskError as error:
        cause = error.cause
        if isinstance(cause, InputError):  # about the models, so no other text would fare better
            raise InputError(str(cause)) from None
        return Lost(f"its worker raised {in_brief(cause)}")
    except ray.exceptions.OutOfMemoryError:
        return Lost("its worker ran out of memory")
    except ray.exceptions.WorkerCrashedError:
        return Lost("its worker died")
    except (
        ray.exceptions.NodeDiedError,
        ray.exceptions.ObjectLostError,
        ray.exceptions.RuntimeEnvSetupError,
        ray.exceptions.TaskUnschedulableError,
    ) as error:
        # Neither is the text's fault. The seat must load again, and fails there if this lasts.
        return Lost(f"its node failed ({type(error).__name__})", blameless=True)
    except ray.exceptions.RayError as error:
        raise MithridateError(f"Ray has stopped working ({type(error).__name__}).") from None
