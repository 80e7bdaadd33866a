"""How every command ends: one message and an exit code, with no traceback."""

import io
import shlex
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from core.errors import HopelessRunError, MithridateError
from orchestration.progress import say


class InterruptedRunError(MithridateError):
    exit_code = 130


def as_failure(error: BaseException, advice: str = "") -> MithridateError:
    """Ctrl-C, or an error from writing a run's files, in words, with how to go on if one can."""
    if isinstance(error, MithridateError):
        failure = error
    elif isinstance(error, KeyboardInterrupt):
        failure = InterruptedRunError("Stopped.")
    else:
        failure = MithridateError(f"The run can't write its files ({error}). Is the disk full?")
    if advice and not isinstance(error, HopelessRunError):
        failure.add_note(advice)
    return failure


def own_command() -> str:
    """How to call `mithridate`: `make run` uses an environment that isn't on the path."""
    script = Path(sys.executable).with_name("mithridate")
    if shutil.which("mithridate") or not script.exists():
        return "mithridate"
    here = Path.cwd()
    return shlex.quote(str(script.relative_to(here) if script.is_relative_to(here) else script))


@contextmanager
def explained() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):  # an id may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except MithridateError as error:
        say("\n".join([str(error), *getattr(error, "__notes__", [])]))
        raise SystemExit(error.exit_code) from None


@contextmanager
def deferred_interrupts() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C, or request to terminate, into a flag. The second acts at once."""
    asked = threading.Event()

    def on_signal(*_: object) -> None:
        if asked.is_set():
            raise KeyboardInterrupt
        asked.set()
        say("Saving after this step. Press Ctrl-C again to stop without saving.")

    before = {each: signal.signal(each, on_signal) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield asked
    except Exception as error:
        if asked.is_set() and not isinstance(error, MithridateError):  # don't recover and go on
            raise InterruptedRunError(f"Stopped without saving. {error}.") from None
        raise
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
