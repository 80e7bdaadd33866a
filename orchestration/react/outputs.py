"""What a finished run leaves in its folder."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from core.detection.calibration import band_name
from core.detection.detector import Detector
from core.detection.loading import write_calibrated_on
from core.detection.trained import Trained
from core.errors import MithridateError
from core.evaluation.metrics import classification_metrics, length_auroc
from core.storage import FORMAT_VERSION, atomically
from core.texts.records import LABEL_NAMES, Example
from orchestration.calibration_run import run_calibration
from orchestration.parquet_rows import stamped, write_table
from orchestration.progress import progress, say
from orchestration.react.journal import Journal
from orchestration.react.plots import plot_training
from orchestration.react.record import Record
from orchestration.run_files import DETECTOR_FOLDER

_STEPS = pa.schema(
    {"step": pa.int64(), "epoch": pa.int64(), "phase": pa.string()}
    | dict.fromkeys(("target_loss", "pbc_loss", "surrogate_loss", "seconds"), pa.float64())
    | dict.fromkeys(("rewrites", "fooled"), pa.int64())
)
_REWRITES = pa.schema(
    {"step": pa.int64()}
    | dict.fromkeys(("id", "label", "source", "rewrite", "target_label"), pa.string())
    | dict.fromkeys(("refusals", "human_anchors", "machine_anchors"), pa.list_(pa.string()))
)
_SCORES = pa.schema({"id": pa.string(), "label": pa.string(), "score": pa.float64()})


def calibrate(folder: Path, texts: Sequence[str]) -> dict[str, int]:
    """Returns how many texts each band of length has."""
    calibration = run_calibration(Trained(folder / DETECTOR_FOLDER), texts, Counter())
    if not calibration:
        say("Too few human texts are spare, so the detector isn't calibrated. See --human.")
        return {}
    write_calibrated_on(folder / DETECTOR_FOLDER, texts)
    calibration.write(folder / DETECTOR_FOLDER)
    say(calibration.table())
    return {band_name(band): len(scores) for band, scores in calibration.scores.items()}


def write_journal(record: Record, folder: Path, journal: Journal) -> None:
    rewrites = [
        {"step": step, **row.model_dump()}
        for step, rows in journal.rewrites.items()
        for row in rows
    ]
    _write_table(
        record, folder, "steps.parquet", [row.model_dump() for row in journal.steps], _STEPS
    )
    _write_table(record, folder, "rewrites.parquet", rewrites, _REWRITES)
    with atomically(folder / "training.png") as draft:
        plot_training(journal.steps, draft)


def measure(
    record: Record, folder: Path, test: Sequence[Example], journal: Journal
) -> dict[str, Any]:
    """Test the detector as it was saved, so that the figures are those that a user will get."""
    detector = Detector.load(folder / DETECTOR_FOLDER)
    scores = []
    with progress("Testing", len(test)) as advance:
        for example in test:
            [result] = detector.detect([example.text])
            if result.score is None:
                raise MithridateError(f"Test text {example.id} can't be scored: {result.notes[0]}.")
            scores.append(result.score)
            advance(1)
    rows = [
        {"id": example.id, "label": LABEL_NAMES[example.label], "score": score}
        for example, score in zip(test, scores, strict=True)
    ]
    _write_table(record, folder, "test_scores.parquet", rows, _SCORES)
    rewrites = journal.rewrite_rows()
    return {
        **classification_metrics([example.label for example in test], scores),
        "test_texts": len(test),
        "length_auroc": length_auroc(test),
        "rewrites": len(rewrites),
        "rewrites_refused": sum(row.rewrite is None for row in rewrites),
        "refusals": Counter(reason for row in rewrites for reason in row.refusals),
        "format_version": FORMAT_VERSION,
        "models": record.provenance(),
    }


def _write_table(
    record: Record, folder: Path, name: str, rows: list[dict[str, Any]], schema: pa.Schema
) -> None:
    write_table(folder / name, stamped(schema, {"models": record.provenance()}), iter(rows))
