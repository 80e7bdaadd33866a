"""The `mithridate` command."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from core.errors import InputError
from core.texts.options import ReadOptions
from mithridate.delivery import deliver
from mithridate.destinations import Format, check_destinations, choose_format
from mithridate.measuring import evaluate, experiment
from mithridate.server.command import serve
from orchestration import run_options as shared
from orchestration.commands import explained, own_command
from orchestration.progress import say
from orchestration.react_run import train
from orchestration.scoring import options
from orchestration.scoring.batches import in_process, on_ray
from orchestration.scoring.outcomes import SOME_FAILED

_WORDS_TO_TAG = 2000  # at a time: spaCy takes no more than a million characters

app = typer.Typer(
    help="Tell machine-written text from human text.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.command()(train)


@app.command()
def detect(
    inputs: options.Inputs,
    model: options.Model = None,
    method: options.Method = None,
    fpr: options.Rate = None,
    threshold: options.Threshold = None,
    format: Annotated[
        Format | None, Option(help="Default: by --output's suffix, or table.")
    ] = None,
    output: Annotated[Path | None, Option(help="Default: standard output.")] = None,
    report: Annotated[
        Path | None, Option(help="Also write a page to read, as one HTML file.")
    ] = None,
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
    text_column: shared.TextColumn = None,
    label_column: shared.LabelColumn = None,
    id_column: shared.IdColumn = None,
    encoding: shared.Encoding = None,
) -> None:
    """Say whether texts are machine-written, and which of their sentences."""
    choice = options.Choice(model, method, preset, config, scorer, performer, filler, perturbations)
    with explained():
        cutoff = options.cutoff(fpr, threshold)
        if resume and not output:
            raise InputError("--resume needs the --output of the command that was stopped.")
        reading = ReadOptions(text_column, label_column, id_column, encoding)
        format = choose_format(format, output)
        read = [*inputs, *filter(None, [config, cluster]), *(model.glob("*") if model else [])]
        check_destinations({"--output": output, "--report": report}, read)
        scoring = (
            on_ray(inputs, reading, choice, cutoff, workers, cluster, local, output, resume)
            if workers or cluster or resume
            else in_process(inputs, reading, choice, cutoff)
        )
        # The output is complete before the progress that could make it again is removed.
        with scoring as batch:
            outcomes = deliver(batch, format, output, report)
            outcomes.check_finished()
    if batch.remarks.problems or outcomes.scored < outcomes.texts:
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
    text_column: shared.TextColumn = None,
    label_column: shared.LabelColumn = None,
    id_column: shared.IdColumn = None,
    encoding: shared.Encoding = None,
) -> None:
    """Fit a detector's verdicts to human texts of your own: 99 or more of each length."""
    from orchestration.calibration_run import calibrate_into

    choice = options.Choice(model, method, preset, config, scorer, performer, filler, perturbations)
    with explained():
        reading = ReadOptions(text_column, label_column, id_column, encoding)
        calibration, has_read_all = calibrate_into(out, inputs, choice, reading)
    print(calibration.table())
    say(f"Next: {own_command()} detect essay.txt --model {shlex.quote(str(out))}")
    if not has_read_all:
        raise typer.Exit(SOME_FAILED)


app.command()(evaluate)
app.command()(experiment)
app.command()(serve)


@app.command()
def keywords(
    inputs: options.Inputs, text_column: shared.TextColumn = None, encoding: shared.Encoding = None
) -> None:
    """Print the commonest nouns and verbs of reference texts, for D3M's d3m.keywords."""
    from core.d3m.density import fit_keywords
    from core.models.tagger import Tagger
    from core.texts.normalise import normalise
    from core.texts.passages import split_passages
    from core.texts.reading import read_all

    with explained():
        documents = read_all(inputs, say, ReadOptions(text_column, encoding=encoding))
        texts = (normalise(each.text) for each in documents if not each.doubt)
        passages = (each for text in texts for each in split_passages(text, _WORDS_TO_TAG))
        if not (words := fit_keywords(Tagger(parts_of_speech=True).tag(passages))):
            raise InputError("These texts have no nouns or verbs. Give English prose.")
        sys.stdout.buffer.write("".join(f"{word}\n" for word in words).encode())
