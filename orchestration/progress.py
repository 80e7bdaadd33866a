"""Progress and remarks, all on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeElapsedColumn,
)

_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_outlets: list[Callable[[str], None]] = [_console.print]
_LOG_SECONDS = 30


def printable(text: str) -> str:
    """Text that can't steer a terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def say(message: str) -> None:
    _outlets[-1]("\n".join(map(printable, message.split("\n"))))


@contextmanager
def redirect_remarks(outlet: Callable[[str], None]) -> Iterator[None]:
    _outlets.append(outlet)
    try:
        yield
    finally:
        _outlets.pop()


@contextmanager
def progress(title: str, total: int, done: int = 0) -> Iterator[Callable[..., None]]:
    """A bar with the time remaining; in a log, a line now and then. Yields `advance(count)`."""
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[left]}"),
    )
    with Progress(*columns, console=_console, disable=not _console.is_terminal) as bar:
        task = bar.add_task(title, total=total, completed=done, left="")
        began, logged, reached = time.monotonic(), -float("inf"), done

        def advance(count: int, ahead: float = 0) -> None:
            """`ahead` is work already done for later counts, which the estimate allows for."""
            nonlocal reached, logged
            reached += count
            now = time.monotonic()
            seconds = (now - began) * (total - reached - ahead) / max(reached + ahead - done, 1)
            left = f"{timedelta(seconds=round(seconds))} left"
            bar.update(task, completed=reached, left=left)
            if bar.disable and (now - logged > _LOG_SECONDS or reached == total):
                logged = now
                say(f"{title}: {reached}/{total}, {left}")

        yield advance
