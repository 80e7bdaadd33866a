"""A file's bytes or lines, from the disk, standard input or memory, and within a limit of size."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any, BinaryIO

from core.errors import InputError
from core.texts.options import USUAL, ReadOptions

MAX_BYTES = 1 << 30  # unpacked, of what is held in memory: a file, or one row of a stream
MAX_STREAM_BYTES = 256 << 30
STANDARD_INPUT = "-"
_PIECE = 1 << 20

Row = dict[str, Any]
Rows = Iterator[tuple[str, Row]]  # each with its place in the file, such as "line 3"


def format_of(name: PurePath | str) -> str:
    return PurePath(PurePath(name).name.lower().removesuffix(".gz")).suffix


def check_size(size: int, limit: int, name: str) -> None:
    if size > limit:
        raise InputError(f"{name} holds more than {limit >> 20:,} MiB. Split it.")


@dataclass(frozen=True)
class Source:
    name: str
    options: ReadOptions = USUAL
    limit: int = MAX_BYTES
    content: bytes | None = None  # or else `name` is a path
    notes: list[str] = field(default_factory=list)  # what was left out, as it is read
    has_options: bool = True  # whether the user can give --encoding and the others here
    kept: tuple[str, ...] = ()  # a table's other columns that are wanted, by `column_key`

    @property
    def format(self) -> str:
        return format_of(self.name)

    @property
    def memory_limit(self) -> int:
        return min(self.limit, MAX_BYTES)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        try:
            with ExitStack() as stack:
                file: Any
                if self.content is not None:
                    file = io.BytesIO(self.content)
                elif self.name == STANDARD_INPUT:
                    file = sys.stdin.buffer
                else:
                    file = stack.enter_context(Path(self.name).open("rb"))
                if self.name.lower().endswith(".gz"):
                    file = stack.enter_context(gzip.open(file))
                yield file
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(
                f"{self.name} can't be read ({cause}). Check the name and the file."
            ) from None

    @contextmanager
    def open_seekable(self, limit: int = MAX_BYTES) -> Iterator[BinaryIO]:
        """A gzip is unpacked into memory, up to `limit`."""
        with self.open() as file:
            if isinstance(file, gzip.GzipFile):
                unpacked = io.BytesIO()
                while piece := file.read(_PIECE):
                    unpacked.write(piece)
                    check_size(unpacked.tell(), min(limit, self.limit), self.name)
                unpacked.seek(0)
                yield unpacked
            else:
                yield file

    def pieces(self) -> Iterator[str]:
        """The lines with their endings, but a very long one in parts."""
        encoding, size, line = self.options.encoding or "utf-8", 0, 1
        flaw = ""
        may_be_utf8 = "é".encode(encoding, "replace") != "é".encode()
        with self.open() as file:
            # Bad bytes are let through, to be reported with their line.
            text = io.TextIOWrapper(file, encoding, "surrogateescape", newline="")
            try:
                while piece := text.readline(_PIECE):
                    if "\0" in piece:  # UTF-16 without a byte-order mark is valid UTF-8
                        flaw = " has a null byte"
                        raise UnicodeError
                    if may_be_utf8 and not piece.isascii():
                        self._refuse_utf8(piece, encoding)
                        may_be_utf8 = False
                    is_first, size = not size, size + len(piece.encode())
                    check_size(size, self.limit, self.name)
                    yield piece.removeprefix("\ufeff") if is_first else piece
                    line += piece.endswith(("\n", "\r"))
            except UnicodeError:
                cure = "Save it as UTF-8 (in Excel, CSV UTF-8)"
                if self.has_options:
                    cure += ", or name its --encoding, such as cp1252 or utf-16"
                raise InputError(
                    f"{self.name} is not {encoding.upper()} text (line {line}{flaw}). {cure}."
                ) from None
            finally:
                with suppress(ValueError):  # closed already, at exit
                    text.detach()  # or it would close standard input

    def _refuse_utf8(self, piece: str, encoding: str) -> None:
        """One --encoding covers a whole folder, and would garble the UTF-8 files in it."""
        with suppress(UnicodeError):
            raw = piece.encode(encoding.lower().removesuffix("-sig"), "surrogateescape")
            if raw.decode() != piece and b"\0" not in raw:
                raise InputError(f"{self.name} is UTF-8. Give it apart, with no --encoding.")

    def lines(self) -> Iterator[str]:
        parts: list[str] = []
        for piece in self.pieces():
            parts.append(piece)
            if piece.endswith(("\n", "\r")):
                yield "".join(parts)
                parts = []
            else:
                check_size(sum(map(len, parts)), MAX_BYTES, f"A line of {self.name}")
        if parts:
            yield "".join(parts)

    def text(self) -> str:
        whole = io.StringIO(newline="")
        for piece in self.pieces():
            whole.write(piece)
            check_size(whole.tell(), MAX_BYTES, self.name)
        return whole.getvalue()


def read_text(path: Path) -> str:
    """A file of settings."""
    return Source(str(path), has_options=False).text()
