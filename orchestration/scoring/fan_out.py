"""Scoring a stream of texts in tasks: one to begin a text, then one for each of its chunks.

While there are texts enough for every worker, those steps go together as one task. The scores are
the same, and the driver has a sixth of the messages.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from actors import scoring
from core.d3m.score import Chunk, Subject, Tally
from core.detection.results import Scored
from core.detection.settings import TaskSettings
from orchestration.cluster.seats import Lost
from orchestration.cluster.task_pool import TaskPool

_CHARACTERS_A_PERIOD = 2000  # a longer text gets that many times `tasks.seconds`
_LAST_TEXTS = 2  # for each worker, which are split so that all finish together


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
    steps: int = 1  # above 1, it scores the whole text


def fan_out(
    texts: Iterable[tuple[int, str]],
    pool: TaskPool[Task],
    settings: TaskSettings,
    count: int = 0,
    steps: int = 1,
) -> Iterator[tuple[int, Scored]]:
    """Each text's position and score, as it is finished. Only texts with a task are in memory.

    There are `count` texts, and each takes `steps`.
    """
    waiting = iter(texts)
    upcoming = next(waiting, None)
    retries: deque[Task] = deque()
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
        nonlocal upcoming, count
        text, upcoming, count = upcoming, next(waiting, None), count - 1
        is_among_last = count < _LAST_TEXTS * pool.size
        return Task(_Text(*text), None, steps=1 if is_among_last else steps) if text else None

    def next_task() -> Task | None:
        # Chunks that an early stop may spare are started only by workers with nothing else to do.
        return (
            retries.popleft() if retries else next_chunk(False) or next_text() or next_chunk(True)
        )

    while upcoming or retries or perturbing or pool.is_busy:
        while pool.has_room and (task := next_task()):
            _start(task, pool, settings)
        for task, outcome in pool.finished():
            text = task.text
            if text.tally and text.tally.result:
                continue
            if isinstance(outcome, Lost) and outcome.blameless:
                retries.append(task)
            elif isinstance(outcome, Lost) and task.attempt < settings.attempts:
                patience = task.patience * (2 if outcome.timed_out else 1)
                retries.append(replace(task, attempt=task.attempt + 1, patience=patience))
            elif result := _take(task, outcome):
                perturbing.pop(text.position, None)
                yield text.position, result
            else:
                perturbing[text.position] = text


def _start(task: Task, pool: TaskPool[Task], settings: TaskSettings) -> None:
    subject = task.text.tally.subject if task.text.tally else None
    size = len(subject.passage if subject else task.text.text)
    seconds = settings.seconds * task.steps * task.patience * max(size / _CHARACTERS_A_PERIOD, 1)
    if subject:
        pool.start(task, seconds, scoring.chunk, subject, task.chunk)
    else:
        pool.start(
            task, seconds, scoring.whole if task.steps > 1 else scoring.begin, task.text.text
        )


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
