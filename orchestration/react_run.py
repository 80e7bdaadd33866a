"""The command that trains a detector: `python -m orchestration.react_run`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from core.texts.options import ReadOptions
from orchestration import run_options as shared
from orchestration.commands import explained, own_command
from orchestration.run_files import DETECTOR_FOLDER

_FIGURES = {"accuracy": "Accuracy", "f1": "F1", "auroc": "AUROC", "tpr_at_1_fpr": "TPR at 1% FPR"}
_FEW_TEST_TEXTS = 100


def train(
    train: Annotated[
        Path | None,
        Option(help="A table with text and label, a folder of human/ and machine/, hc3 or raid."),
    ] = None,
    test: Annotated[Path | None, Option(help="Default: a held-out part of --train.")] = None,
    human: Annotated[
        Path | None, Option(help="Human texts to calibrate on. Default: spare ones of --train.")
    ] = None,
    shots: Annotated[int | None, Option(help="Train on a balanced sample of this many.")] = None,
    seed: Annotated[int | None, Option(help="Default: 66.")] = None,
    out: shared.Out = None,
    preset: shared.Preset = None,
    config: shared.Config = None,
    cluster: shared.ClusterFile = None,
    local: shared.Local = False,
    resume: shared.Resume = False,
    text_column: shared.TextColumn = None,
    label_column: shared.LabelColumn = None,
    id_column: shared.IdColumn = None,
    encoding: shared.Encoding = None,
) -> None:
    """Train a detector against a rewriting LLM. With no --train, run a small demo."""
    # Imported here so that --help needs neither torch nor Ray.
    from orchestration.site_choice import chosen_site

    given = {
        name: value for name, value in {"shots": shots, "seed": seed}.items() if value is not None
    }
    with explained(), chosen_site(cluster, local) as site:
        from orchestration.react.job import run
        from orchestration.react.plan import Options

        reading = ReadOptions(text_column, label_column, id_column, encoding)
        options = Options(train, test, out, preset, config, given, resume, human, reading)
        outcome = run(options, site)
    print(
        _summary(
            outcome.folder.name_of(DETECTOR_FOLDER), bool(outcome.folder.mirror), outcome.metrics
        )
    )


def _summary(detector: str, is_far: bool, metrics: dict[str, Any]) -> str:
    rough = " (too few for more than a rough figure)" * (metrics["test_texts"] < _FEW_TEST_TEXTS)
    model = shlex.quote(DETECTOR_FOLDER if is_far else detector)
    lines = [
        f"On {metrics['test_texts']} test texts{rough}:",
        *(f"  {name:<14}{metrics[key]:.3f}" for key, name in _FIGURES.items()),
        f"The gate refused {metrics['rewrites_refused']} of {metrics['rewrites']} rewrites.",
        *(f"Warning: {warning}" for warning in metrics["warnings"]),
        f"Next, {f'download {detector}, and ' * is_far}score a text of your own:",
        f"  {own_command()} detect essay.txt --model {model}",
    ]
    return "\n".join(lines)


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(train)
    app()
