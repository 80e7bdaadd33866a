"""JSON and JSON Lines. A list of objects is read one object at a time."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from core.errors import InputError
from core.texts.formats.source import Rows, Source, check_size

_DECODER = json.JSONDecoder(parse_float=str)  # so that the id 1.10 keeps its zero
_SPACE = re.compile(r"[\s\ufeff]*")
_LONGEST_TOKEN = 16  # an error this near the end of what has been read may be for want of more


class _Stream:
    def __init__(self, source: Source) -> None:
        self._source, self._pieces = source, source.pieces()
        self._buffer, self._at = "", 0
        self.line = 1

    def _read_more(self) -> bool:
        """Twice as much each time, so that a large value is parsed only a few times."""
        kept, new, size = self._buffer[self._at :], [], 0
        check_size(len(kept), self._source.memory_limit, f"{self._source.name}, line {self.line},")
        for piece in self._pieces:
            new.append(piece)
            if (size := size + len(piece)) > len(kept):
                break
        self._buffer, self._at = "".join(chain([kept], new)), 0
        return bool(new)

    def _move_to(self, end: int) -> None:
        self.line += self._buffer.count("\n", self._at, end)
        self._at = end

    def peek(self) -> str:
        """The next character that isn't a space, or nothing at the end."""
        while True:
            self._move_to(next(_SPACE.finditer(self._buffer, self._at)).end())
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def take(self, character: str) -> bool:
        is_there = self.peek() == character
        self._at += is_there
        return is_there

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                is_cut = error.pos > len(self._buffer) - _LONGEST_TOKEN
                line = self.line + self._buffer.count("\n", self._at, error.pos)
                if not ((is_cut or "Unterminated" in error.msg) and self._read_more()):
                    raise self.invalid(error.msg, self.line if is_cut else line) from None
            except (RecursionError, ValueError):
                raise InputError(
                    f"{self._source.name}, line {self.line}, can't be read: it is nested too "
                    "deeply, or has a huge number. Save only the texts and their labels."
                ) from None
            else:
                self._move_to(end)
                return value

    def invalid(self, cause: str, line: int) -> InputError:
        return InputError(
            f"{self._source.name}, line {line}, is not valid JSON ({cause}). "
            "The file must be a list of objects, or one object a line."
        )


def _values(stream: _Stream) -> Iterator[tuple[str, Any]]:
    number = 0
    while stream.peek():
        if not stream.take("["):
            yield f"line {stream.line}", stream.value()
            continue
        while not stream.take("]"):
            number += 1
            yield f"record {number}", stream.value()
            if not stream.take(",") and stream.peek() != "]":
                raise stream.invalid("Expecting ',' or ']'", stream.line)


def read_json(source: Source) -> Rows:
    for place, record in _values(_Stream(source)):
        if not isinstance(record, dict):
            raise InputError(
                f'{source.name}, {place}, must be an object, such as {{"text": "..."}}.'
            )
        yield place, record
