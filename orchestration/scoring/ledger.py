"""A corpus and its results so far, on disk, so that memory is flat and a crash loses nothing."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

from core.detection.results import Scored
from core.texts.records import Document

LEDGER_FILE = "progress.sqlite"

# Values are JSON, which can hold half a surrogate pair.
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA journal_size_limit = 16000000;
CREATE TABLE IF NOT EXISTS texts (position INTEGER PRIMARY KEY, id TEXT, text TEXT);
CREATE TABLE IF NOT EXISTS results (position INTEGER PRIMARY KEY, result TEXT);
CREATE TABLE IF NOT EXISTS remarks (position INTEGER PRIMARY KEY, remark TEXT);
"""


def remove_ledger(folder: Path) -> None:
    for name in (f".{LEDGER_FILE}.partial", LEDGER_FILE):
        for suffix in ("-wal", "-shm", ""):
            (folder / f"{name}{suffix}").unlink(missing_ok=True)


class Ledger:
    def __init__(self, path: Path | None) -> None:
        """With no path it is in a private file of SQLite's, which goes with the process."""
        if path:
            path.touch(mode=0o600)  # it holds a copy of the texts
        self._database = sqlite3.connect(path or "")
        self._database.executescript(_SCHEMA)

    def close(self) -> None:
        self._database.close()

    def add(self, documents: Iterable[Document]) -> None:
        """All of them, or none if they can't be read to the end."""
        with self._database as database:
            for each in documents:
                row = (json.dumps(each.id), json.dumps(each.text))
                added = database.execute("INSERT INTO texts (id, text) VALUES (?, ?)", row)
                if each.notes or each.doubt:
                    remark = json.dumps([each.notes, each.doubt])
                    database.execute("INSERT INTO remarks VALUES (?, ?)", (added.lastrowid, remark))

    def count(self) -> tuple[int, int]:
        """How many texts have a result, and how many there are."""
        query = "SELECT (SELECT count(*) FROM results), (SELECT count(*) FROM texts)"
        done, total = self._database.execute(query).fetchone()
        return done, total

    def count_pending(self) -> int:
        """How many texts have no result, or a failure."""
        query = "SELECT count(*) FROM results WHERE NOT json_extract(result, '$.failed')"
        return self.count()[1] - int(self._database.execute(query).fetchone()[0])

    def forget_failures(self) -> None:
        with self._database:
            self._database.execute("DELETE FROM results WHERE json_extract(result, '$.failed')")

    def pending(self) -> Iterator[tuple[int, str]]:
        # A query for each, since one left open would keep the log of changes growing.
        query = """
            SELECT position, text FROM texts LEFT JOIN results USING (position)
            WHERE position > ? AND result IS NULL ORDER BY position LIMIT 1
        """
        position = 0
        while rows := self._database.execute(query, [position]).fetchall():
            [(position, text)] = rows
            yield position, json.loads(text)

    def record(self, position: int, scored: Scored) -> tuple[int, str]:
        """Returns the row, which another ledger of the same texts can `merge`."""
        row = (position, json.dumps(vars(scored)))
        with self._database:
            self._database.execute("INSERT INTO results VALUES (?, ?)", row)
        return row

    def merge(self, rows: Iterable[tuple[int, str]]) -> None:
        """In any order, and any number of times: only a failure is ever replaced."""
        query = """
            INSERT INTO results VALUES (?, ?) ON CONFLICT (position)
            DO UPDATE SET result = excluded.result WHERE json_extract(result, '$.failed')
        """
        with self._database:
            self._database.executemany(query, rows)

    def results(self) -> Iterator[tuple[Document, Scored]]:
        """In the input's order."""
        query = """
            SELECT id, text, coalesce(remark, '[[], ""]'), result FROM texts
            JOIN results USING (position) LEFT JOIN remarks USING (position) ORDER BY position
        """
        for row in self._database.execute(query):
            id_, text, (notes, doubt), result = map(json.loads, row)
            document = Document(id_, text, tuple(notes), doubt)
            yield document, Scored.from_json(result).of(document)
