"""Scoring a corpus on Ray from end to end, in a folder from which it can be resumed."""

import hashlib
import json
import sqlite3
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from core.detection.settings import TaskSettings
from core.detection.trained import Trained
from core.detection.zero_shot import ZeroShot
from core.errors import InputError, MithridateError
from core.models.hardware import gpu_memory
from core.settings import differences
from core.storage import FORMAT_VERSION, write_text
from core.texts.reading import read_documents, read_each
from core.texts.records import Document
from orchestration import resources
from orchestration.commands import as_failure
from orchestration.fan_out import Task, fan_out
from orchestration.ledger import LEDGER_FILE, Ledger, remove_ledger
from orchestration.outcomes import Outcomes
from orchestration.placement import GIB, count_workers
from orchestration.progress import progress, say
from orchestration.run_folder import RECORD_FILE, read_record, refuse_changes
from orchestration.scoring_options import Choice
from orchestration.task_pool import TaskPool, local_pool


class Record(BaseModel):
    format_version: int = FORMAT_VERSION
    fingerprint: str
    zero_shot: ZeroShot | None  # None for a trained detector
    input_digest: str | None = None  # until the ledger has all of the texts


@dataclass(frozen=True)
class Job:
    folder: Path
    recipe: ZeroShot | Trained
    problems: list[str]  # with files that were left out


def prepare(folder: Path, inputs: Sequence[Path], choice: Choice) -> Job:
    """Copy the texts into a claimed folder's ledger, or check that they are those already there."""
    before = read_record(Record, folder)
    recipe = choice.recipe(before.zero_shot if before else None)
    if before and before.input_digest:
        if recipe.fingerprint != before.fingerprint:
            refuse_changes(_changes(before.zero_shot, recipe))
        digest, problems = _read(inputs, lambda documents: deque(documents, maxlen=0))
        if digest != before.input_digest:
            refuse_changes(["the texts, their ids or their order have changed", *problems])
        return Job(folder, recipe, problems)

    zero_shot = recipe if isinstance(recipe, ZeroShot) else None
    record = Record(fingerprint=recipe.fingerprint, zero_shot=zero_shot)
    _write(folder, record)
    remove_ledger(folder)
    try:
        with closing(Ledger(folder)) as ledger:
            record.input_digest, problems = _read(inputs, ledger.add)
    except InputError:
        discard(folder)
        raise
    _write(folder, record)
    return Job(folder, recipe, problems)


def discard(folder: Path) -> None:
    """In an order that leaves, if it is cut short, a run that --resume can begin again."""
    _write(folder, Record(fingerprint="", zero_shot=None))
    remove_ledger(folder)
    (folder / RECORD_FILE).unlink()


def _write(folder: Path, record: Record) -> None:
    write_text(folder / RECORD_FILE, record.model_dump_json(indent=2))


@contextmanager
def resumable(folder: Path | None) -> Iterator[None]:
    """Explain whatever stops a run, and how to go on if its folder is kept."""
    try:
        yield
    except BrokenPipeError:  # as after `| head`, which the command line takes quietly
        raise
    except (MithridateError, KeyboardInterrupt, OSError, sqlite3.OperationalError) as error:
        failure = as_failure(error)
        if folder and not isinstance(error, InputError) and (folder / LEDGER_FILE).exists():
            failure.add_note("To continue, repeat the command with --resume.")
        raise failure from None
    except sqlite3.DatabaseError:
        raise InputError(f"The run's {LEDGER_FILE} is damaged. Start a new run.") from None


@contextmanager
def scored(job: Job, workers: int | None, impatient: bool = True) -> Iterator[Ledger]:
    """The job's ledger, once every text has a result. Earlier failures get another chance.

    An `impatient` run stops if it begins with nothing but failures.
    """
    with closing(Ledger(job.folder)) as ledger:
        impatient &= not ledger.count()[0]  # whoever resumes has seen them
        ledger.forget_failures()
        done, total = ledger.count()
        if not total:
            raise InputError(f"{job.folder} has lost its {LEDGER_FILE}. Start a new run.")
        try:
            if done < total:
                pool, limits = _plan(job.recipe, workers, done, total)
                outcomes = Outcomes()
                with pool as tasks, progress("Scoring", total, done) as advance:
                    for position, result in fan_out(ledger.pending(), tasks, limits):
                        ledger.record(position, outcomes.add(result))
                        advance(1)
                        if impatient and outcomes.texts < total:
                            outcomes.check_going()
        except MithridateError:
            if not ledger.count()[0]:  # so that the command can be put right and repeated
                ledger.close()
                discard(job.folder)
            raise
        yield ledger


def _plan(
    recipe: ZeroShot | Trained, wanted: int | None, done: int, total: int
) -> tuple[AbstractContextManager[TaskPool[Task]], TaskSettings]:
    limits, most = TaskSettings(), total - done  # the most tasks that there can be at once
    if isinstance(recipe, ZeroShot):
        limits = recipe.settings.tasks
        most *= len(recipe.settings.perturbations.chunks()) if "filler" in recipe.models else 1
    gpus, weights = gpu_memory()[:most], recipe.weight_bytes()
    cores, free = min(resources.cores(), most), resources.free_memory()
    workers = count_workers(wanted and min(wanted, most), cores, free, gpus, weights)
    if not gpus:  # where time grows with the models
        limits = limits.model_copy(update={"seconds": limits.seconds * max(weights / GIB, 1)})
    on = f"this machine's {'GPUs' if gpus else 'cores'} ({workers} at a time)"
    say(f"Scoring {total - done:,} of {total:,} texts on {on}.")
    if isinstance(recipe, ZeroShot):
        recipe.fetch()  # once, with progress bars, and not in every worker
    return local_pool(recipe, workers, min(len(gpus), workers)), limits


def _read(
    inputs: Sequence[Path], keep: Callable[[Iterator[Document]], object]
) -> tuple[str, list[str]]:
    """A digest of the files that could be read to their ends, and the others' problems."""
    whole = hashlib.sha256()

    def take(path: Path) -> None:
        digest = hashlib.sha256()

        def documents() -> Iterator[Document]:
            for document in read_documents(path, streamed=True):
                digest.update(json.dumps([document.id, document.text]).encode())
                yield document

        keep(documents())
        whole.update(digest.digest())

    problems = read_each(inputs, take)
    return whole.hexdigest(), problems


def _changes(before: ZeroShot | None, now: ZeroShot | Trained) -> list[str]:
    if before and isinstance(now, ZeroShot) and before.method == now.method:
        return differences(before.identity(), now.identity()) or ["the method has changed"]
    return ["it began with another method or detector"]
