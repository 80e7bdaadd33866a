"""A scoring run's results in small files, for a run that is copied elsewhere as it goes.

The ledger can't be: it is large, it changes under the copy, and it holds the texts.
"""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

from core.storage import FORMAT_VERSION, check_format, write_text
from orchestration.run_folder import RunFolder

SEGMENTS_FOLDER = "progress"
_MOST_SECONDS = 60


class Segments:
    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._rows: list[tuple[int, str]] = []
        self._began = self._saved_at = time.monotonic()

    def add(self, row: tuple[int, str]) -> None:
        if self._folder.is_copied:
            self._rows.append(row)
            now = time.monotonic()
            # A loss costs a twentieth of the run so far, or a minute.
            if now - self._saved_at > min(1 + (now - self._began) / 20, _MOST_SECONDS):
                self.save()
                self._folder.publish()
                self._saved_at = time.monotonic()

    def save(self) -> None:
        if self._rows:
            (folder := self._folder.path / SEGMENTS_FOLDER).mkdir(exist_ok=True)
            stored = {"format_version": FORMAT_VERSION, "results": self._rows}
            write_text(folder / f"{uuid4().hex}.json", json.dumps(stored))
            self._rows = []


def read_segments(folder: Path) -> Iterator[list[tuple[int, str]]]:
    for path in (folder / SEGMENTS_FOLDER).glob("[!.]*.json"):
        try:
            stored = json.loads(path.read_bytes())
            check_format(stored["format_version"], path)
            yield [(position, result) for position, result in stored["results"]]
        except (ValueError, KeyError, TypeError):
            continue  # its texts are scored again
