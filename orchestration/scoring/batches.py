"""The two ways that `detect` scores its inputs: in its own process, or on Ray."""

import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from core.detection.results import Scored
from core.detection.verdicts import Rule
from core.errors import InputError, MithridateError
from core.texts.options import ReadOptions
from core.texts.records import Document
from orchestration.janitor import watched_folder
from orchestration.progress import progress
from orchestration.run_files import RECORD_FILE
from orchestration.scoring.ledger import Ledger
from orchestration.scoring.options import Choice, Cutoff

if TYPE_CHECKING:
    from core.texts.reading import Remarks


@dataclass(frozen=True)
class Batch:
    scores: Iterable[tuple[Document, Scored]]  # in the input's order
    rule: Rule
    provenance: Callable[[], dict[str, Any]]  # which may have to read all of the weights
    remarks: "Remarks"


@contextmanager
def in_process(
    inputs: Sequence[Path], reading: ReadOptions, choice: Choice, cutoff: Cutoff
) -> Iterator[Batch]:
    from core.texts.reading import read_each

    try:
        with closing(Ledger(None)) as ledger:
            remarks = read_each(inputs, lambda read: ledger.add(x.document for x in read), reading)

            from core.detection.loading import rule_for  # and torch, which bad input needn't await

            recipe = choice.recipe()
            rule = rule_for(recipe, *cutoff)
            method = recipe.open()
            with progress("Scoring", ledger.count()[1]) as advance:
                for position, text in ledger.pending():
                    ledger.record(position, method.score(text))
                    advance(1)
            yield Batch(ledger.results(), rule, recipe.provenance, remarks)
    except sqlite3.OperationalError as error:
        raise MithridateError(
            f"The texts can't be kept in a temporary file ({error}). Is the disk full?"
        ) from None


@contextmanager
def on_ray(
    inputs: Sequence[Path],
    reading: ReadOptions,
    choice: Choice,
    cutoff: Cutoff,
    workers: int | None,
    cluster: Path | None,
    local: bool,
    output: Path | None,
    resume: bool,
) -> Iterator[Batch]:
    """Progress is kept beside `output` until the block ends well. With none, it isn't kept."""
    from orchestration.run_folder import open_run
    from orchestration.site_choice import chosen_site

    with ExitStack() as stack:
        site = stack.enter_context(chosen_site(cluster, local or not cluster))

        from core.detection.loading import rule_for
        from orchestration.scoring import job as scoring_job
        from orchestration.scoring.work import open_ledger

        # Before anything is written. A method has no calibration, so it needs no looking up.
        rule = Rule(None, False, *cutoff) if choice.method else rule_for(choice.recipe(), *cutoff)
        if output:
            path = output.with_name(f"{output.name}.progress")
            if (path / RECORD_FILE).exists() and not resume:
                raise InputError(
                    f"{path} holds an unfinished run. Add --resume to go on, or delete it."
                )
        else:
            path = Path(stack.enter_context(watched_folder(None)))
        stack.enter_context(scoring_job.resumable(path if output else None))
        folder = stack.enter_context(open_run(path, resume))
        job = scoring_job.prepare(folder, site, inputs, choice, reading)
        scoring_job.score(job, workers, as_table=False, impatient=bool(output))
        with open_ledger(path) as ledger:
            yield Batch(ledger.results(), rule, job.recipe.provenance, job.remarks)
        scoring_job.discard(path)
    if output:
        shutil.rmtree(path, ignore_errors=True)
