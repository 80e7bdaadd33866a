"""The command that trains a detector: `python -m orchestration.react_run`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from orchestration.commands import explained, own_command

_FIGURES = {"accuracy": "Accuracy", "f1": "F1", "auroc": "AUROC", "tpr_at_1_fpr": "TPR at 1% FPR"}
_FEW_TEST_TEXTS = 100


def train(
    train: Annotated[Path | None, Option(help="Texts with the columns text and label.")] = None,
    test: Annotated[Path | None, Option(help="Default: a held-out part of --train.")] = None,
    shots: Annotated[int | None, Option(help="Train on a balanced sample of this many.")] = None,
    seed: Annotated[int | None, Option(help="Default: 66.")] = None,
    out: Annotated[Path | None, Option(help="Default: a new folder under runs/.")] = None,
    preset: Annotated[str | None, Option(help="cpu, gpu or paper. Default: by hardware.")] = None,
    config: Annotated[Path | None, Option(help="A TOML file that overrides the preset.")] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out.")] = False,
) -> None:
    """Train a detector against a rewriting LLM. With no --train, run a small demo."""
    # Imported here so that --help needs neither torch nor Ray.
    from orchestration.react_job import run
    from orchestration.react_plan import Options

    given = {
        name: value for name, value in {"shots": shots, "seed": seed}.items() if value is not None
    }
    with explained():
        outcome = run(Options(train, test, out, preset, config, given, resume))
    print(_summary(outcome.folder, outcome.metrics))


def _summary(folder: Path, metrics: dict[str, Any]) -> str:
    rough = " (too few for more than a rough figure)" * (metrics["test_texts"] < _FEW_TEST_TEXTS)
    lines = [
        f"On {metrics['test_texts']} test texts{rough}:",
        *(f"  {name:<14}{metrics[key]:.3f}" for key, name in _FIGURES.items()),
        f"The gate refused {metrics['rewrites_refused']} of {metrics['rewrites']} rewrites.",
        *(f"Warning: {warning}" for warning in metrics["warnings"]),
        "Next, score a text of your own:",
        f"  {own_command()} detect essay.txt --model {shlex.quote(str(folder / 'detector'))}",
    ]
    return "\n".join(lines)


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(train)
    app()
