"""What an evaluation leaves in its folder: metrics.json, the scores, tables and plots."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from core.evaluation.attacks.catalogue import PAPERS_FOUR
from core.evaluation.figures import TITLES, Figure, Summary, summarise, summarise_by
from core.evaluation.metrics import length_auroc
from core.evaluation.rows import Outcome
from core.storage import FORMAT_VERSION, remove, write_text
from core.texts.records import HUMAN, LABEL_NAMES
from orchestration.evaluation import plots
from orchestration.evaluation.tables import ABSENT, as_text, table, with_interval
from orchestration.parquet_rows import stamped, write_table
from orchestration.run_files import METRICS_FILE, SCORES_FILE

UNINFORMATIVE_ACCURACY = 0.75  # up to which the React paper leaves attack success out
ATTACK_FIGURES = ("attack_success", "miss_rate", "false_positive_rate", "auroc")
_PART_FIGURES = ("accuracy", "auroc", "tpr_at_1_fpr", "false_positive_rate", "attack_success")
_VERDICTS = {
    "humans_flagged": "Human texts flagged",
    "machines_caught": "Machine texts caught",
    "undecided": "Texts undecided",
}
_SCORES = pa.schema(
    dict.fromkeys(("id", "attack", "source_id", "label"), pa.string())
    | dict.fromkeys(("score", "probability"), pa.float64())
    | dict.fromkeys(("verdict", "note"), pa.string())
)


def write(
    folder: Path, outcome: Outcome, columns: Sequence[str], provenance: Mapping[str, Any]
) -> tuple[dict[str, Any], str]:
    """Returns the metrics and the tables."""
    summary = summarise(outcome)
    parts = {column: summarise_by(outcome, column) for column in columns}
    stamp = {"format_version": FORMAT_VERSION, **provenance}
    metrics = as_json(outcome, summary) | stamp
    metrics["by"] = {
        column: {value: _summary_json(each) for value, each in summaries.items()}
        for column, summaries in parts.items()
    }
    tables = "\n\n".join(_tables(outcome, summary, parts))

    remove(folder / METRICS_FILE)  # it is written last, so it never stands beside newer files
    _write_scores(folder / SCORES_FILE, outcome, stamp)
    plots.plot_roc(outcome, folder / "roc.png")
    plots.plot_scores(outcome, folder / "scores.png")
    remove(folder / "attacks.png")
    if summary.attacks:
        plots.plot_figures(summary.attacks, ATTACK_FIGURES, folder / "attacks.png")
    write_text(folder / "tables.md", tables + "\n")
    write_text(folder / METRICS_FILE, json.dumps(metrics, indent=2, allow_nan=False))
    return metrics, tables


def _figures_json(figures: Mapping[str, Figure], names: Iterable[str]) -> dict[str, Any]:
    found = {name: figures.get(name) for name in names}
    return {name: each.value if each else None for name, each in found.items()} | {
        "intervals": {name: [each.low, each.high] for name, each in found.items() if each},
        "counts": {name: each.count for name, each in found.items() if each},
    }


def _summary_json(summary: Summary) -> dict[str, Any]:
    return _figures_json(summary.clean, TITLES) | {
        "attack_success_over": summary.headline,
        "attacks": {name: _figures_json(x, ATTACK_FIGURES) for name, x in summary.attacks.items()},
        "verdicts": _figures_json(summary.verdicts, _VERDICTS) if summary.verdicts else None,
    }


def as_json(outcome: Outcome, summary: Summary) -> dict[str, Any]:
    figures = _summary_json(summary)
    for name, rows in outcome.attacked.items():
        figures["attacks"][name] |= {
            "texts": len(rows),
            "without_twin": sum(not row.case.twin for row in rows),
            "unchanged": outcome.unchanged.get(name, 0),
        }
    return figures | {
        "test_texts": len(outcome.clean),
        "unscored": sum(row.score is None for row in outcome.rows),
        "length_auroc": length_auroc([row.case for row in outcome.clean]),
        "regression": outcome.regression,
        "warnings": warnings(outcome, summary),
    }


def warnings(outcome: Outcome, summary: Summary) -> list[str]:
    found = []
    if unscored := [row for row in outcome.rows if row.score is None]:
        found.append(
            f"{len(unscored):,} texts have no score, and count as not flagged. "
            f"The last: {unscored[-1].note}."
        )
    if outcome.regression and outcome.regression["slope"] < 0:
        found.append(
            "In the training texts people score higher, so the regression flags low scores."
        )
    if summary.headline and summary.clean["accuracy"].value <= UNINFORMATIVE_ACCURACY:
        found.append("With an accuracy of 75% or less, attack success says little.")
    for name, rows in outcome.attacked.items():
        if rows and not any(row.case.twin for row in rows):
            found.append(f"No source_id of {name} is a test text's id, so see its miss rate.")
    for name, count in outcome.unchanged.items():
        if count:
            found.append(f"{name} failed to change {count:,} texts, which are left out of it.")
    return found


def _cell(figure: Figure | None) -> str:
    return with_interval(figure.value, figure.low, figure.high) if figure else ABSENT


def _tables(
    outcome: Outcome, summary: Summary, parts: Mapping[str, Mapping[str, Summary]]
) -> Iterable[str]:
    humans = sum(row.case.label == HUMAN for row in outcome.clean)
    yield (
        f"On {humans:,} human and {len(outcome.clean) - humans:,} machine texts. Percentages, with "
        f"95% intervals{', at probability 0.5' * outcome.decides}."
    )
    over = f", mean of {len(summary.headline)} of the paper's {len(PAPERS_FOUR)} attacks"
    titles = TITLES | {"attack_success": TITLES["attack_success"] + over}
    rows = [[title, _cell(summary.clean[x])] for x, title in titles.items() if x in summary.clean]
    rows += [[f"{_VERDICTS[x]} at --fpr 0.01", _cell(own)] for x, own in summary.verdicts.items()]
    yield table(["Figure", "Value"], rows)
    if humans < 100:
        yield "With under 100 human texts, a rate of 1% allows no false positive at all."
    if not outcome.decides:
        yield "This is a raw statistic. For accuracy, F1 and attack success, add --train."
    if summary.attacks:
        yield table(
            ["Attack", "Texts", *(TITLES[name] for name in ATTACK_FIGURES)],
            (
                [as_text(name), f"{len(outcome.attacked[name]):,}"]
                + [_cell(figures.get(each)) for each in ATTACK_FIGURES]
                for name, figures in summary.attacks.items()
            ),
        )
    for column, summaries in parts.items():
        values = [row.case.columns.get(column, "") for row in outcome.clean]
        yield table(
            [as_text(column), "Texts", *(TITLES[name] for name in _PART_FIGURES)],
            (
                [as_text(value[:60]), f"{values.count(value):,}"]
                + [_cell(part.clean.get(name)) for name in _PART_FIGURES]
                for value, part in summaries.items()
            ),
        )
    for warning in warnings(outcome, summary):
        yield f"Warning: {as_text(warning)}"


def _write_scores(path: Path, outcome: Outcome, stamp: Mapping[str, Any]) -> None:
    rows = (
        {
            "id": row.case.id,
            "attack": attack,
            "source_id": row.case.twin or None,
            "label": LABEL_NAMES[row.case.label],
            "score": row.score,
            "probability": row.probability,
            "verdict": row.verdict,
            "note": row.note or None,
        }
        for attack, own in [(None, outcome.clean), *outcome.attacked.items()]
        for row in own
    )
    write_table(path, stamped(_SCORES, stamp), rows)
