"""The command that scores a corpus with no training: `python -m orchestration.d3m_run`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from orchestration import scoring_options as options
from orchestration.commands import explained
from orchestration.outcomes import SOME_FAILED
from orchestration.progress import say
from orchestration.run_folder import RECORD_FILE, claim, default_folder


def score(
    inputs: options.Inputs,
    out: Annotated[Path | None, Option(help="Default: a new folder under runs/.")] = None,
    method: options.Method = None,
    perturbations: options.Perturbations = None,
    workers: Annotated[int | None, Option(min=1, help="Default: every GPU, or core.")] = None,
    preset: options.Preset = None,
    config: options.Config = None,
    scorer: options.Scorer = None,
    performer: options.Performer = None,
    filler: options.Filler = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out.")] = False,
) -> None:
    """Score texts with D3M, or another --method that needs no training, into scores.parquet."""
    # Imported here so that --help needs neither torch nor Ray.
    from core.detection.zero_shot import ZeroShot
    from orchestration import scoring_job
    from orchestration.ledger import LEDGER_FILE, remove_ledger
    from orchestration.scores_file import SCORES_FILE, read_outcomes, write_scores

    choice = options.Choice(None, method, preset, config, scorer, performer, filler, perturbations)
    folder = out or default_folder("d3m", resume)
    scores = folder / SCORES_FILE
    with explained(), scoring_job.resumable(folder), claim(folder, resume):
        if resume and not (folder / RECORD_FILE).exists():
            say(f"{folder} holds no run yet, so this one starts from the beginning.")
        job = scoring_job.prepare(folder, inputs, choice)
        assert isinstance(job.recipe, ZeroShot)
        for problem in job.problems:
            say(problem)
        if (folder / LEDGER_FILE).exists() or not scores.exists():
            with scoring_job.scored(job, workers) as ledger:
                write_scores(scores, ledger.results(), job.recipe)
        outcomes = read_outcomes(scores)
        print(f"Scored {outcomes.scored:,} of {outcomes.texts:,} texts, into {scores}.")
        outcomes.check_finished()  # which keeps the ledger, for another try at the failures
        remove_ledger(folder)
    if outcomes.scored < outcomes.texts:
        say("The column named notes says why the others have no score.")
    if job.problems or outcomes.scored < outcomes.texts:
        raise typer.Exit(SOME_FAILED)


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(score)
    app()
