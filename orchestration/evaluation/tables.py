"""Tables that read well in a terminal and as Markdown. Every figure is a percentage."""

import re
from collections.abc import Iterable, Sequence

from orchestration.progress import printable

ABSENT = "-"


def percent(value: float, sign: str = "") -> str:
    return f"{round(100 * value, 1) + 0:{sign}.1f}"  # adding 0 turns -0.0 into 0.0


def with_interval(value: float, low: float, high: float, sign: str = "") -> str:
    return f"{percent(value, sign)} ({percent(low)} to {percent(high)})"


def as_text(name: str) -> str:
    """A user's words, which can steer neither a terminal nor Markdown."""
    return re.sub(r"[\\|<\[`*]", r"\\\g<0>", printable(name))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A column with nothing in it is left out."""
    body = list(rows)
    kept = [at for at in range(len(header)) if any(row[at] != ABSENT for row in body)]
    lines = [[line[at] for at in kept] for line in (header, *body)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
