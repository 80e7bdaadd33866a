"""What all of a grid's cells are waiting for, as one queue in which nothing stands twice."""

from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from core.errors import MithridateError, in_brief
from core.evaluation.operation import Operation
from orchestration.evaluation.store import Store, identity
from orchestration.evaluation.trial import Asking, Need

ATTEMPTS = 3
R = TypeVar("R")


@dataclass(frozen=True)
class Task:
    operation: Operation
    texts: list[str]
    attempt: int = 1


@dataclass
class _Waiting(Generic[R]):
    asking: Asking[R]
    needs: list[Need]
    lacks: dict[str, set[str]]  # texts, by operation


class Agenda(Generic[R]):
    def __init__(self, store: Store, cells: Mapping[int, Asking[R]]) -> None:
        self.queue: deque[Task] = deque()
        self.results: dict[int, R] = {}
        self.failures: dict[int, str] = {}
        self._store = store
        self._waiting: dict[int, _Waiting[R]] = {}
        self._ordered: dict[str, set[str]] = defaultdict(set)
        self._broken: dict[str, str] = {}
        for number, asking in cells.items():
            self._advance(number, asking, None)

    @property
    def is_over(self) -> bool:
        return not self._waiting

    def has_more(self, operation: Operation) -> bool:
        return bool(self._ordered[identity(operation)])

    def finish(self, task: Task, answers: list[Any]) -> None:
        name = identity(task.operation)
        self._store.put(task.operation, task.texts, answers)
        self._ordered[name].difference_update(task.texts)
        for number, cell in list(self._waiting.items()):
            if name in cell.lacks:
                cell.lacks[name].difference_update(task.texts)
                if not any(cell.lacks.values()):
                    del self._waiting[number]
                    self._advance(number, cell.asking, cell.needs)

    def retry(self, task: Task, cause: str, is_blameless: bool = False) -> None:
        if not is_blameless and task.attempt == ATTEMPTS:
            self.fail(task, f"Given up after {ATTEMPTS} attempts: {cause}.")
        elif identity(task.operation) not in self._broken:
            self.queue.appendleft(replace(task, attempt=task.attempt + (not is_blameless)))

    def fail(self, task: Task, cause: str) -> None:
        """With every cell that waits for its operation. What only those needed is dropped."""
        name = identity(task.operation)
        self._broken[name] = cause
        for number, cell in list(self._waiting.items()):
            if cell.lacks.get(name):
                del self._waiting[number]
                self.failures[number] = cause
        wanted = {x for cell in self._waiting.values() for x, own in cell.lacks.items() if own}
        for each in self.queue:
            if identity(each.operation) not in wanted:
                self._ordered[identity(each.operation)].difference_update(each.texts)
        self.queue = deque(each for each in self.queue if identity(each.operation) in wanted)

    def _advance(self, number: int, asking: Asking[R], met: list[Need] | None) -> None:
        """As far as the store allows."""
        try:
            while True:
                answers = [self._store.get(each.operation, each.texts) for each in met or ()]
                met = next(asking) if met is None else asking.send(answers)
                if lacks := self._order(met):
                    self._waiting[number] = _Waiting(asking, met, lacks)
                    return
        except StopIteration as ended:
            self.results[number] = ended.value
        except MithridateError as error:
            self.failures[number] = str(error)
        except (ArithmeticError, ValueError) as error:  # as from scores that are out of all range
            self.failures[number] = f"Working out its figures raised {in_brief(error)}."

    def _order(self, needs: list[Need]) -> dict[str, set[str]]:
        missing = [(x.operation, self._store.missing(x.operation, x.texts)) for x in needs]
        missing = [(operation, texts) for operation, texts in missing if texts]
        for operation, _ in missing:
            if identity(operation) in self._broken:
                raise MithridateError(self._broken[identity(operation)])
        lacks: dict[str, set[str]] = {}
        for operation, texts in missing:
            ordered = self._ordered[identity(operation)]
            new = [text for text in texts if text not in ordered]
            self.queue += (Task(operation, batch) for batch in operation.batches(new))
            ordered.update(new)
            lacks.setdefault(identity(operation), set()).update(texts)
        return lacks
