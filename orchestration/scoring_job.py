"""Scoring a corpus on Ray from end to end, in a folder from which it can be resumed."""

import hashlib
import json
import sqlite3
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from core.detection.settings import TaskSettings
from core.detection.trained import Trained
from core.detection.zero_shot import ZeroShot
from core.errors import InputError, MithridateError
from core.models import hub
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
from orchestration.placement import place_workers
from orchestration.progress import progress, say
from orchestration.run_folder import RECORD_FILE, read_record, refuse_changes
from orchestration.scoring_options import Choice
from orchestration.session import local_ray
from orchestration.task_pool import TaskPool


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
    write_text(folder / RECORD_FILE, record.model_dump_json(indent=2))
    remove_ledger(folder)
    try:
        with closing(Ledger(folder)) as ledger:
            record.input_digest, problems = _read(inputs, ledger.add)
    except InputError:
        discard(folder)
        raise
    write_text(folder / RECORD_FILE, record.model_dump_json(indent=2))
    return Job(folder, recipe, problems)


def discard(folder: Path) -> None:
    remove_ledger(folder)
    (folder / RECORD_FILE).unlink()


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
def scored(job: Job, workers: int | None) -> Iterator[Ledger]:
    """The job's ledger, once every text in it has a result."""
    with closing(Ledger(job.folder)) as ledger:
        done, total = ledger.count()
        if not total:
            raise InputError(f"{job.folder} has lost its {LEDGER_FILE}. Start a new run.")
        try:
            if done < total:
                _score(job, ledger, workers, done, total)
        except InputError:
            if not ledger.count()[0]:  # so that the command can be put right and repeated
                ledger.close()
                discard(job.folder)
            raise
        yield ledger


def _score(job: Job, ledger: Ledger, wanted: int | None, done: int, total: int) -> None:
    recipe, tasks_a_text = job.recipe, 1
    if isinstance(recipe, ZeroShot):
        models, limits = list(recipe.models.values()), recipe.settings.tasks
        if "filler" in recipe.models:
            tasks_a_text = len(recipe.settings.perturbations.chunks())
    else:
        models, limits = [hub.describe(str(recipe.folder), "--model")], TaskSettings()
    gpus, most = gpu_memory(), (total - done) * tasks_a_text
    parameters = sum(model.parameters for model in models)
    workers, gpus_each = place_workers(
        wanted and min(wanted, most),
        min(resources.cores(), most),
        resources.free_memory(),
        gpus[:most],
        parameters,
    )
    on = "GPUs" if gpus else "cores"
    say(
        f"Scoring {total - done:,} of {total:,} texts on this machine's {on} ({workers} at a time)."
    )
    if isinstance(recipe, ZeroShot):
        recipe.fetch()  # once, with progress bars, and not in every worker
    outcomes = Outcomes()
    # No spare CPUs, or Ray would start more workers, and each would load the models.
    with local_ray(workers, min(len(gpus), workers)):
        pool: TaskPool[Task] = TaskPool(recipe, workers, gpus_each)
        with progress("Scoring", total, done) as advance:
            for position, result in fan_out(ledger.pending(), pool, limits):
                ledger.record(position, result)
                advance(1)
                outcomes.add(result)
                if not done and outcomes.texts < total:  # whoever resumes has seen the failures
                    outcomes.check_going()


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
