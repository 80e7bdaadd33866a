"""The command that scores a corpus with no training: `python -m orchestration.d3m_run`."""

from typing import Annotated

import typer
from typer import Option

from core.texts.options import ReadOptions
from orchestration import run_options as shared
from orchestration.commands import explained
from orchestration.progress import say
from orchestration.run_files import SCORES_FILE
from orchestration.scoring import options
from orchestration.scoring.outcomes import SOME_FAILED


def score(
    inputs: options.Inputs,
    out: shared.Out = None,
    method: options.Method = None,
    perturbations: options.Perturbations = None,
    workers: Annotated[int | None, Option(min=1, help="Default: every GPU, or core.")] = None,
    preset: shared.Preset = None,
    config: shared.Config = None,
    scorer: options.Scorer = None,
    performer: options.Performer = None,
    filler: options.Filler = None,
    cluster: shared.ClusterFile = None,
    local: shared.Local = False,
    resume: shared.Resume = False,
    text_column: shared.TextColumn = None,
    label_column: shared.LabelColumn = None,
    id_column: shared.IdColumn = None,
    encoding: shared.Encoding = None,
) -> None:
    """Score texts with D3M, or another --method that needs no training, into scores.parquet."""
    # Imported here so that --help needs neither torch nor Ray.
    from orchestration.run_folder import default_folder, note_if_new
    from orchestration.site_choice import chosen_site, run_at

    choice = options.Choice(
        None, method, preset, config, scorer, performer, filler, perturbations, "d3m"
    )
    with explained(), chosen_site(cluster, local) as site:
        from orchestration.scoring import job as scoring_job
        from orchestration.scoring.scores_file import read_outcomes
        from orchestration.scoring.work import remove_progress

        reading = ReadOptions(text_column, label_column, id_column, encoding)
        with (
            run_at(site, out or default_folder("d3m", resume), resume) as folder,
            scoring_job.resumable(folder.path),
        ):
            note_if_new(folder, resume)
            job = scoring_job.prepare(folder, site, inputs, choice, reading)
            for remark in job.remarks.messages:
                say(remark)
            if not job.is_finished:
                scoring_job.score(job, workers, as_table=True)
            outcomes = read_outcomes(folder.path / SCORES_FILE)
            counts = f"Scored {outcomes.scored:,} of {outcomes.texts:,} texts"
            if outcomes.mostly_failed:  # and the ledger is kept, for another try at them
                say(f"{counts}.")
                outcomes.check_finished()
            remove_progress(folder.path)
    print(f"{counts}, into {folder.name_of(SCORES_FILE)}.")
    if outcomes.scored < outcomes.texts:
        say("The column named notes says why the others have no score.")
    if job.remarks.problems or outcomes.scored < outcomes.texts:
        raise typer.Exit(SOME_FAILED)


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(score)
    app()
