"""A scoring run's results in small files, for a run that is copied elsewhere as it goes.

The ledger can't be: it is large, it changes under the copy, and it holds the texts.
"""

import json
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TextIO
from uuid import uuid4

from core.storage import FORMAT_VERSION, atomically, check_format
from orchestration.run_folder import RunFolder

SEGMENTS_FOLDER = "progress"
_MOST_SECONDS = 60


class Segments:
    """JSON Lines: the format version, and then the ledger's rows."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder, self._stack = folder, ExitStack()
        self._file: TextIO | None = None
        self._began = self._saved_at = time.monotonic()

    def add(self, row: tuple[int, str]) -> None:
        if not self._folder.is_copied:
            return
        if not self._file:
            (folder := self._folder.path / SEGMENTS_FOLDER).mkdir(exist_ok=True)
            draft = self._stack.enter_context(atomically(folder / f"{uuid4().hex}.jsonl"))
            self._file = self._stack.enter_context(draft.open("w", encoding="utf-8"))
            print(json.dumps({"format_version": FORMAT_VERSION}), file=self._file)
        print(json.dumps(row), file=self._file)
        now = time.monotonic()
        # A loss costs a twentieth of the run so far, or a minute.
        if now - self._saved_at > min(1 + (now - self._began) / 20, _MOST_SECONDS):
            self.save()
            self._folder.publish()
            self._saved_at = time.monotonic()

    def save(self) -> None:
        self._file = None
        self._stack.close()


def read_segments(folder: Path) -> Iterator[tuple[int, str]]:
    for path in (folder / SEGMENTS_FOLDER).glob("[!.]*.jsonl"):
        # What is damaged is scored again.
        with suppress(ValueError, KeyError, TypeError), path.open("rb") as file:
            check_format(json.loads(file.readline())["format_version"], path)
            yield from ((position, result) for position, result in map(json.loads, file))
