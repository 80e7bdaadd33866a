"""Scoring a stream of texts in tasks: one to begin a text, then one for each of its chunks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from actors import scoring
from core.d3m.score import Chunk, Subject, Tally
from core.detection.results import Scored
from core.detection.settings import TaskSettings
from orchestration.task_pool import Lost, TaskPool

_CHARACTERS_A_PERIOD = 2000  # a longer text gets that many times `tasks.seconds`


@dataclass
class _Text:
    position: int
    text: str
    tally: Tally | None = None
    started_chunks: int = 0


@dataclass(frozen=True)
class Task:
    text: _Text
    chunk: int | None  # None begins the text
    attempt: int = 1
    patience: int = 1


def fan_out(
    texts: Iterable[tuple[int, str]], pool: TaskPool[Task], settings: TaskSettings
) -> Iterator[tuple[int, Scored]]:
    """Each text's position and score, as it is finished. Only texts with a task are in memory."""
    waiting = iter(texts)
    perturbing: dict[int, _Text] = {}  # oldest first

    def next_chunk(on_chance: bool) -> Task | None:
        for text in perturbing.values():
            assert text.tally
            if text.started_chunks < (
                text.tally.chunk_count if on_chance else text.tally.sure_to_need
            ):
                text.started_chunks += 1
                return Task(text, text.started_chunks - 1)
        return None

    def next_text() -> Task | None:
        upcoming = next(waiting, None)
        return Task(_Text(*upcoming), None) if upcoming else None

    while True:
        # Chunks that an early stop may spare are started only by workers with nothing else to do.
        while pool.has_room and (task := next_chunk(False) or next_text() or next_chunk(True)):
            _start(task, pool, settings)
        if not pool.is_busy:
            return
        for task, outcome in pool.finished():
            text = task.text
            if text.tally and text.tally.result:
                continue
            if isinstance(outcome, Lost) and task.attempt < settings.attempts:
                patience = task.patience * (2 if outcome.timed_out else 1)
                _start(replace(task, attempt=task.attempt + 1, patience=patience), pool, settings)
            elif result := _take(task, outcome):
                perturbing.pop(text.position, None)
                yield text.position, result
            else:
                perturbing[text.position] = text


def _start(task: Task, pool: TaskPool[Task], settings: TaskSettings) -> None:
    subject = task.text.tally.subject if task.text.tally else None
    size = len(subject.passage if subject else task.text.text)
    seconds = settings.seconds * task.patience * max(size / _CHARACTERS_A_PERIOD, 1)
    if subject:
        pool.start(task, seconds, scoring.chunk, subject, task.chunk)
    else:
        pool.start(task, seconds, scoring.begin, task.text.text)


def _take(task: Task, outcome: Scored | Subject | Chunk | Lost) -> Scored | None:
    """The text's score, if this outcome settles it."""
    text = task.text
    if isinstance(outcome, Lost):
        note = f"given up at attempt {task.attempt}: {outcome.cause}"
        words = text.tally.subject.words if text.tally else len(text.text.split())
        outcome = Scored.failure(words, note)
    if isinstance(outcome, Subject):
        text.tally = Tally(outcome)
        return None
    if text.tally and task.chunk is not None:
        text.tally.add(task.chunk, outcome)
        return text.tally.result
    assert isinstance(outcome, Scored)
    return outcome
