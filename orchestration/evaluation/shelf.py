"""A grid's folder as its cells see it: the store of answers, and the trained detectors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from core.detection.loading import read_saved
from core.errors import InputError
from core.evaluation.operation import Operation
from core.evaluation.scorers import SavedScoring
from core.storage import atomically, remove
from orchestration.evaluation.store import Store
from orchestration.evaluation.training import Training
from orchestration.run_files import CACHE_FOLDER, DETECTORS_FOLDER


class Shelf(Store):
    """A training's answer is the operation that scores with its detector."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder / CACHE_FOLDER)
        self._detectors = folder.resolve() / DETECTORS_FOLDER
        self._trained: dict[str, SavedScoring] = {}

    def missing(self, operation: Operation, texts: Sequence[str]) -> list[str]:
        if not isinstance(operation, Training):
            return super().missing(operation, texts)
        try:
            self.get(operation, texts)
        except InputError:  # it isn't there, or was copied only in part
            return list(texts)
        return []

    def get(self, operation: Operation, texts: Sequence[str]) -> list[Any]:
        if not isinstance(operation, Training):
            return super().get(operation, texts)
        if operation.key not in self._trained:
            saved = read_saved(self._detectors / operation.key)
            title = operation.title.replace("training", "scoring", 1)
            self._trained[operation.key] = SavedScoring.of(title, saved, has_siblings=True)
        return [self._trained[operation.key]]

    def put(self, operation: Operation, texts: Sequence[str], answers: Sequence[Any]) -> None:
        if not isinstance(operation, Training):
            return super().put(operation, texts, answers)
        remove(self._detectors / operation.key)
        with atomically(self._detectors / operation.key) as draft:
            draft.mkdir(parents=True)
            for name, content in answers[0].items():
                (draft / name).write_bytes(content)
        return None
