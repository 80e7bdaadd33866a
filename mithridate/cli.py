"""The `mithridate` command."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TextIO

import typer
from typer import Argument, Option

from core.errors import InputError
from core.storage import atomically
from core.texts.records import Document
from mithridate.output import write_jsonl, write_table
from orchestration.commands import explained
from orchestration.progress import progress, say
from orchestration.react_run import train

_SOME_FAILED = 3

app = typer.Typer(
    help="Tell machine-written text from human text.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.command()(train)


class Format(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"


@app.command()
def detect(
    inputs: Annotated[list[Path], Argument(help="Text files, tables, or - for standard input.")],
    model: Annotated[Path, Option(help="The detector folder of a training run.")],
    threshold: Annotated[
        float | None, Option(help="Say machine from this probability up. Default: undecided.")
    ] = None,
    format: Format = Format.TABLE,
    output: Annotated[Path | None, Option(help="Default: standard output.")] = None,
) -> None:
    """Score texts with a trained detector."""
    with explained(), _destination(output, inputs) as file:
        documents, problems = _read(inputs)

        from core.detection.detector import Detector
        from core.models.hub import quieten

        quieten()
        detector = Detector.load(model)
        results = []
        with progress("Scoring", len(documents)) as advance:
            for each in documents:
                results += detector.detect([each.text], ids=[each.id], threshold=threshold)
                advance(1)
        if format is Format.JSONL:
            write_jsonl(results, detector.fingerprint, file)
        else:
            write_table(results, file)
    for problem in problems:
        say(problem)
    if problems or any(result.score is None for result in results):
        raise typer.Exit(_SOME_FAILED)


def _read(inputs: list[Path]) -> tuple[list[Document], list[str]]:
    """The documents, and why any file couldn't be read."""
    from core.texts.reading import read_documents

    documents, problems = [], []
    for path in inputs:
        try:
            documents += read_documents(path)
        except InputError as error:
            problems.append(str(error))
    if not documents:
        raise InputError("\n".join(problems))
    return documents, problems


@contextmanager
def _destination(output: Path | None, inputs: list[Path]) -> Iterator[TextIO]:
    if output is None:
        yield sys.stdout
        return
    if output.exists() and not output.is_file():
        raise InputError(f"{output} is not a file. Name a file for --output.")
    if output.exists() and any(path.exists() and path.samefile(output) for path in inputs):
        raise InputError(f"{output} is one of the inputs. Choose another --output.")
    try:
        with atomically(output) as draft, draft.open("w", encoding="utf-8") as file:
            yield file
    except OSError as error:
        raise InputError(f"{output} can't be written ({error.strerror}). Check --output.") from None
