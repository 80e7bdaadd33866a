"""Every operation's answers so far, so that work is done once and a stopped run goes on.

Files are small and never change, so they can be copied or shared while a run writes more.
"""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from core.evaluation.operation import Operation
from core.storage import FORMAT_VERSION, check_format, write_text


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def identity(operation: Operation) -> str:
    return operation.key or operation.title


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._answers: dict[str, dict[str, Any]] = {}

    def missing(self, operation: Operation, texts: Sequence[str]) -> list[str]:
        known = self._known(operation)
        return [text for text in dict.fromkeys(texts) if digest(text) not in known]

    def get(self, operation: Operation, texts: Sequence[str]) -> list[Any]:
        known = self._known(operation)
        return [known[digest(text)] for text in texts]

    def put(self, operation: Operation, texts: Sequence[str], answers: Sequence[Any]) -> None:
        new = dict(zip(map(digest, texts), answers, strict=True))
        self._known(operation).update(new)
        if operation.key:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds attacked texts
            (folder := self._folder / operation.key).mkdir(exist_ok=True)
            made_by = {"title": operation.title} | operation.provenance()
            stored = {"format_version": FORMAT_VERSION, **made_by, "answers": new}
            write_text(folder / f"{uuid4().hex}.json", json.dumps(stored))

    def _known(self, operation: Operation) -> dict[str, Any]:
        if (name := identity(operation)) not in self._answers:
            self._answers[name] = known = {}
            files = (self._folder / name).glob("[!.]*.json") if operation.key else ()
            for path in sorted(files):
                with suppress(ValueError, KeyError, TypeError):  # what is damaged is done again
                    stored = json.loads(path.read_bytes())
                    check_format(stored["format_version"], path)
                    known.update(stored["answers"])
        return self._answers[name]
