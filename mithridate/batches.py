"""The two ways that `detect` scores its inputs: in its own process, or on Ray."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.detection.results import Scored
from core.errors import InputError
from core.texts.records import Document
from orchestration.janitor import watched_folder
from orchestration.progress import progress
from orchestration.run_folder import RECORD_FILE, claim
from orchestration.scoring_options import Choice


@dataclass(frozen=True)
class Batch:
    scores: Iterable[tuple[str, Scored]]  # with their ids, in the input's order
    provenance: Callable[[], dict[str, Any]]  # which may have to read all of the weights
    problems: list[str]  # with files that were left out


@contextmanager
def in_process(inputs: Sequence[Path], choice: Choice) -> Iterator[Batch]:
    from core.texts.reading import read_documents, read_each

    documents: list[Document] = []
    problems = read_each(inputs, lambda path: documents.extend(list(read_documents(path))))
    recipe = choice.recipe()
    method, scores = recipe.open(), []
    with progress("Scoring", len(documents)) as advance:
        for document in documents:
            scores.append((document.id, method.score(document.text)))
            advance(1)
    yield Batch(scores, recipe.provenance, problems)


@contextmanager
def on_ray(
    inputs: Sequence[Path], choice: Choice, workers: int | None, output: Path | None, resume: bool
) -> Iterator[Batch]:
    """Progress is kept beside `output` until the block ends well. With none, it isn't kept."""
    from orchestration import scoring_job

    with ExitStack() as stack:
        if output:
            folder = output.with_name(f"{output.name}.progress")
            if (folder / RECORD_FILE).exists() and not resume:
                raise InputError(
                    f"{folder} holds an unfinished run. Add --resume to go on, or delete it."
                )
        else:
            folder = Path(stack.enter_context(watched_folder(None)))
        stack.enter_context(scoring_job.resumable(folder if output else None))
        stack.enter_context(claim(folder, resume))
        job = scoring_job.prepare(folder, inputs, choice)
        with scoring_job.scored(job, workers, impatient=bool(output)) as ledger:
            yield Batch(ledger.results(), job.recipe.provenance, job.problems)
        scoring_job.discard(folder)
    if output:
        shutil.rmtree(folder, ignore_errors=True)
