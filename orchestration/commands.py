"""How every command ends: one message and an exit code, with no traceback."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from core.errors import MithridateError
from orchestration.progress import say


class InterruptedRunError(MithridateError):
    exit_code = 130


@contextmanager
def explained() -> Iterator[None]:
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
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
