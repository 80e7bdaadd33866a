"""The `mithridate` command."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TextIO

import typer
from typer import Option

from core.detection.calibration import DEFAULT_RATE
from core.errors import InputError
from core.storage import atomically
from mithridate.batches import in_process, on_ray
from mithridate.output import write_jsonl, write_table
from mithridate.tally import Tally
from orchestration import run_options as shared
from orchestration import scoring_options as options
from orchestration.commands import explained, own_command
from orchestration.outcomes import SOME_FAILED, Outcomes
from orchestration.progress import say
from orchestration.react_run import train

_WORDS_TO_TAG = 2000  # at a time: spaCy takes no more than a million characters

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
    inputs: options.Inputs,
    model: options.Model = None,
    method: options.Method = None,
    fpr: Annotated[
        float | None, Option(help="The share of human texts that may be flagged. Default: 0.01.")
    ] = None,
    threshold: Annotated[
        float | None, Option(help="In place of --fpr: say machine from this probability up.")
    ] = None,
    format: Format = Format.TABLE,
    output: Annotated[Path | None, Option(help="Default: standard output.")] = None,
    workers: Annotated[int | None, Option(min=1, help="Score a large input on Ray.")] = None,
    cluster: shared.ClusterFile = None,
    local: Annotated[bool, Option("--local", help="The default.")] = False,
    resume: Annotated[bool, Option("--resume", help="Continue on Ray, for --output.")] = False,
    preset: shared.Preset = None,
    config: shared.Config = None,
    scorer: options.Scorer = None,
    performer: options.Performer = None,
    filler: options.Filler = None,
    perturbations: options.Perturbations = None,
) -> None:
    """Say whether texts are machine-written, and which of their sentences."""
    choice = options.Choice(model, method, preset, config, scorer, performer, filler, perturbations)
    outcomes = Outcomes()
    with explained():
        if fpr is not None and threshold is not None:
            raise InputError("--fpr and --threshold don't go together. Drop one.")
        limits = (DEFAULT_RATE if fpr is None else fpr, threshold)
        if resume and not output:
            raise InputError("--resume needs the --output of the command that was stopped.")
        _check_output(output, inputs)
        scoring = (
            on_ray(inputs, choice, limits, workers, cluster, local, output, resume)
            if workers or cluster or resume
            else in_process(inputs, choice, limits)
        )
        # The output is complete before the progress that could make it again is removed.
        with scoring as batch:
            tally = Tally(batch.rule)
            results = (
                tally.add(batch.rule.judge(id_, outcomes.add(scored)))
                for id_, scored in batch.scores
            )
            with _destination(output) as file:
                if format is Format.JSONL:
                    write_jsonl(results, batch.provenance(), file)
                else:
                    write_table(results, file)
            for problem in batch.problems:
                say(problem)
            say(str(tally))
            outcomes.check_finished()
    if batch.problems or outcomes.scored < outcomes.texts:
        raise typer.Exit(SOME_FAILED)


@app.command()
def calibrate(
    inputs: options.Inputs,
    out: Annotated[Path, Option(help="A new folder, to give to `detect --model`.")],
    model: options.Model = None,
    method: options.Method = None,
    preset: shared.Preset = None,
    config: shared.Config = None,
    scorer: options.Scorer = None,
    performer: options.Performer = None,
    filler: options.Filler = None,
    perturbations: options.Perturbations = None,
) -> None:
    """Fit a detector's verdicts to human texts of your own: 99 or more of each length."""
    from orchestration.calibration_run import calibrate_into

    choice = options.Choice(model, method, preset, config, scorer, performer, filler, perturbations)
    with explained():
        print(calibrate_into(out, inputs, choice).table())
    say(f"Next: {own_command()} detect essay.txt --model {shlex.quote(str(out))}")


@app.command()
def keywords(inputs: options.Inputs) -> None:
    """Print the commonest nouns and verbs of reference texts, for D3M's d3m.keywords."""
    from core.d3m.density import fit_keywords
    from core.models.tagger import Tagger
    from core.texts.normalise import normalise
    from core.texts.passages import split_passages
    from core.texts.reading import read_documents

    with explained():
        texts = (normalise(each.text) for path in inputs for each in read_documents(path, True))
        passages = (each for text in texts for each in split_passages(text, _WORDS_TO_TAG))
        if not (words := fit_keywords(Tagger(parts_of_speech=True).tag(passages))):
            raise InputError("These texts have no nouns or verbs. Give English prose.")
        sys.stdout.buffer.write("".join(f"{word}\n" for word in words).encode())


def _check_output(output: Path | None, inputs: list[Path]) -> None:
    if output is None:
        return
    if output.exists() and not output.is_file():
        raise InputError(f"{output} is not a file. Name a file for --output.")
    if output.exists() and any(path.exists() and path.samefile(output) for path in inputs):
        raise InputError(f"{output} is one of the inputs. Choose another --output.")
    if not os.access(output.parent, os.W_OK):
        raise InputError(f"{output} can't be written. Check --output, and that its folder exists.")


@contextmanager
def _destination(output: Path | None) -> Iterator[TextIO]:
    if output is None:
        yield sys.stdout
        return
    try:
        with atomically(output) as draft, draft.open("w", encoding="utf-8") as file:
            yield file
    except OSError as error:
        raise InputError(f"{output} can't be written ({error.strerror}). Check --output.") from None
