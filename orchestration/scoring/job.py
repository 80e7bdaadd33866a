"""A corpus from the user's files to its results, in a folder from which it can be resumed."""

import hashlib
import json
import sqlite3
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from core.detection.loading import Saved
from core.detection.zero_shot import ZeroShot
from core.errors import InputError, MithridateError
from core.settings import differences
from core.storage import FORMAT_VERSION, atomically, write_text
from core.texts.options import USUAL, ReadOptions
from core.texts.reading import Entry, Remarks, read_each
from core.texts.records import Document
from orchestration.cluster.placement import place
from orchestration.cluster.sites import Site, ThisMachine
from orchestration.commands import as_failure
from orchestration.run_files import JOB_FILE, RECORD_FILE, SCORES_FILE
from orchestration.run_folder import RunFolder, read_record, refuse_changes
from orchestration.scoring.ledger import LEDGER_FILE, Ledger
from orchestration.scoring.options import Choice
from orchestration.scoring.scores_file import read_outcomes
from orchestration.scoring.work import Work, carry_out, open_ledger, remove_progress
from orchestration.site_choice import AnySite


class Record(BaseModel):
    format_version: int = FORMAT_VERSION
    fingerprint: str
    zero_shot: ZeroShot | None  # None for a trained detector
    input_digest: str | None = None  # until the ledger has all of the texts


@dataclass(frozen=True)
class Job:
    folder: RunFolder
    site: AnySite
    recipe: ZeroShot | Saved
    remarks: Remarks
    is_finished: bool = False  # with a scores.parquet to show for it


def prepare(
    folder: RunFolder,
    site: AnySite,
    inputs: Sequence[Path],
    choice: Choice,
    reading: ReadOptions = USUAL,
) -> Job:
    """Copy the texts into a claimed folder's ledger, or check that they are those already there."""
    site.rejoin(folder)
    path = folder.path
    before = read_record(Record, path)
    recipe = choice.recipe(before.zero_shot if before else None, site.survey())
    if before and before.input_digest:
        if recipe.fingerprint != before.fingerprint:
            refuse_changes(_changes(before.zero_shot, recipe))
        scores = path / SCORES_FILE
        is_finished = scores.exists() and not read_outcomes(scores).mostly_failed
        # A URI keeps results, and never the texts.
        has_texts = is_finished or (path / LEDGER_FILE).exists()
        _, remarks = _read(inputs, reading, None if has_texts else path, before.input_digest)
        return Job(folder, site, recipe, remarks, is_finished)

    zero_shot = recipe if isinstance(recipe, ZeroShot) else None
    record = Record(fingerprint=recipe.fingerprint, zero_shot=zero_shot)
    _write(path, record)
    remove_progress(path)
    try:
        record.input_digest, remarks = _read(inputs, reading, path)
    except InputError:
        discard(path)
        raise
    _write(path, record)
    return Job(folder, site, recipe, remarks)


def discard(folder: Path) -> None:
    """In an order that leaves, if it is cut short, a run that --resume can begin again."""
    _write(folder, Record(fingerprint="", zero_shot=None))
    remove_progress(folder)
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
        can_resume = (
            folder and (folder / RECORD_FILE).exists() and not isinstance(error, InputError)
        )
        advice = "To continue, repeat the command with --resume."
        raise as_failure(error, advice if can_resume else "") from None
    except sqlite3.DatabaseError:
        raise InputError(f"The run's {LEDGER_FILE} is damaged. Start a new run.") from None


def score(job: Job, workers: int | None, as_table: bool, impatient: bool = True) -> None:
    """Give every text a result: in the ledger, or `as_table` in scores.parquet.

    An `impatient` run stops if it begins with nothing but failures.
    """
    folder, site, recipe = job.folder, job.site, job.recipe
    with open_ledger(folder.path) as ledger:
        impatient &= not ledger.count()[0]  # whoever resumes has seen them
        pending = ledger.count_pending()
    work = Work(
        zero_shot=recipe if isinstance(recipe, ZeroShot) else None,
        detector=str(recipe.folder) if isinstance(recipe, Saved) else None,
        workers=workers,
        impatient=impatient,
        as_table=as_table,
    )
    try:
        if pending:
            place(site.survey(), work.request(recipe, site.survey(), pending))  # or it is refused
        folder.publish(must=True)
        if isinstance(site, Site):
            carry_out(work, folder, site)
        elif pending:
            site.run(folder, "scoring", work, recipe.model_names())
        else:
            carry_out(work, folder, ThisMachine())
    except MithridateError:
        with open_ledger(folder.path) as ledger:
            has_begun = ledger.count()[0] or (folder.path / JOB_FILE).exists()
        if not has_begun:  # so that the command can be put right and repeated
            discard(folder.path)
        raise


def _read(
    inputs: Sequence[Path], reading: ReadOptions, folder: Path | None, expected: str | None = None
) -> tuple[str, Remarks]:
    """A digest of the files that could be read to their ends.

    With a `folder`, their texts make a new ledger there.
    """
    whole = hashlib.sha256()
    with ExitStack() as stack:
        keep: Callable[[Iterator[Document]], object] = deque[Document](maxlen=0).extend
        if folder:
            draft = stack.enter_context(atomically(folder / LEDGER_FILE))
            keep = stack.enter_context(closing(Ledger(draft))).add

        def take(entries: Iterator[Entry]) -> None:
            digest = hashlib.sha256()

            def documents() -> Iterator[Document]:
                for document in (each.document for each in entries):
                    digest.update(json.dumps([document.id, document.text]).encode())
                    yield document

            keep(documents())
            whole.update(digest.digest())

        remarks = read_each(inputs, take, reading)
        if expected and whole.hexdigest() != expected:
            refuse_changes(["the texts, their ids or their order have changed", *remarks.problems])
    return whole.hexdigest(), remarks


def _changes(before: ZeroShot | None, now: ZeroShot | Saved) -> list[str]:
    if before and isinstance(now, ZeroShot) and before.method == now.method:
        return differences(before.identity(), now.identity()) or ["the method has changed"]
    return ["it began with another method or detector"]
