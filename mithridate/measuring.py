"""The `evaluate` and `experiment` commands."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from core.errors import InputError
from core.texts.options import ReadOptions
from orchestration import run_options as shared
from orchestration.commands import explained
from orchestration.progress import say
from orchestration.scoring import options
from orchestration.scoring.outcomes import SOME_FAILED

Resume = Annotated[bool, Option("--resume", help="The default: finished work is never repeated.")]


def evaluate(
    test: Annotated[Path, Option(help="Labelled texts, as a table or a folder.")],
    out: Annotated[str, Option(help="A folder for metrics.json, the tables and the plots.")],
    model: Annotated[
        Path | None,
        Option(help="A detector's folder, or any transformers classifier. Default: the built-in."),
    ] = None,
    method: Annotated[
        str | None, Option(help="A method, as for `detect`, or your own as module:object.")
    ] = None,
    machine_label: Annotated[
        str | None, Option(help="Which class of a classifier is machine, if its names don't say.")
    ] = None,
    train: Annotated[
        Path | None, Option(help="Labelled texts that give a raw statistic its probabilities.")
    ] = None,
    shots: Annotated[int, Option(min=0, help="Take a balanced sample of --train.")] = 0,
    seed: Annotated[int, Option(min=0, help="Of that sample.")] = 66,
    attack: Annotated[
        list[str] | None,
        Option(help="A name such as mask-fill, a FILE, NAME=FILE or module:object. May repeat."),
    ] = None,
    by: Annotated[
        list[str] | None, Option(help="A column to report by. Default: domain and generator.")
    ] = None,
    test_texts: Annotated[int, Option(min=0, help="Take a balanced sample of --test.")] = 0,
    attacked_texts: Annotated[int, Option(min=0, help="Attack this many of each label.")] = 0,
    attack_config: Annotated[Path | None, Option(help="A TOML file of attacks' settings.")] = None,
    cache: Annotated[
        Path | None, Option(help="For attacked texts. Default: beside the downloaded models.")
    ] = None,
    resume: Resume = False,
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
    """Measure a detector on labelled texts, clean and under attack."""
    from orchestration.evaluation import evaluate_job
    from orchestration.mirror import is_uri

    choice = options.Choice(model, method, preset, config, scorer, performer, filler, perturbations)
    with explained():
        if is_uri(out):
            raise InputError("evaluate writes to this machine. Give --out a folder, not a URI.")
        if test_texts % 2:
            raise InputError("--test-texts counts both labels together, so it must be even.")
        metrics, tables = evaluate_job.evaluate(
            evaluate_job.Options(
                test=test,
                out=Path(out),
                choice=choice,
                machine_label=machine_label,
                train=train,
                shots=shots,
                seed=seed,
                attacks=attack or (),
                attack_config=attack_config,
                by=by or (),
                test_texts=test_texts,
                attacked_texts=attacked_texts,
                cache=cache,
                reading=ReadOptions(text_column, label_column, id_column, encoding),
            )
        )
        print(tables)
    say(f"The figures, scores and plots are in {out}.")
    if metrics["unscored"]:
        raise typer.Exit(SOME_FAILED)


def experiment(
    grid: Annotated[Path, Argument(help="A TOML file, or a shipped grid such as react-main.")],
    out: Annotated[
        str | None, Option(help="A folder or a URI. Grids with the same one share their work.")
    ] = None,
    data: Annotated[
        Path | None, Option(help="Where its files are. Default: beside it; if shipped, in data/.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List what it needs and would substitute, and stop.")
    ] = False,
    preset: shared.Preset = None,
    config: Annotated[Path | None, Option(help="A TOML file of changes to the grid.")] = None,
    workers: Annotated[int | None, Option(min=1, help="Default: one to a core or a GPU.")] = None,
    cluster: shared.ClusterFile = None,
    local: shared.Local = False,
    resume: Resume = False,
) -> None:
    """Run a grid of sets, shots, seeds and detectors on Ray, and write its tables."""
    from orchestration.site_choice import chosen_site

    with explained():
        if not (out or dry_run):
            raise InputError("Name a folder for the results with --out, or add --dry-run.")
        with chosen_site(cluster, local) as site:
            from orchestration.evaluation import experiment_job
            from orchestration.evaluation.dry_run import dry_run as list_needs

            chosen = experiment_job.Options(grid, data, preset, config, workers)
            if dry_run or not out:
                print(list_needs(chosen, site.survey()))
                return
            tables, failed = experiment_job.run(chosen, out, site)
        print(tables, end="")
    if failed:
        raise typer.Exit(SOME_FAILED)
