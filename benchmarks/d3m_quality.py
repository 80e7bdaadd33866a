"""Every zero-shot method's AUROC, and what stopping early saves.

python -m benchmarks.d3m_quality DATA OUT. Repeat the command to resume it.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from pyarrow import parquet

from benchmarks.d3m_data import SETS, reported_sets, write_texts
from benchmarks.support.auroc import resampled, with_interval
from core.d3m.score import Chunk, Subject, Tally, Values
from core.detection.results import Scored
from core.detection.settings import PRESETS, SINGLE_PASS, Settings
from core.settings import Overrides, layered

PAIRS = 50
FEW = 8  # perturbations, for DetectGPT, which reads every one whole
CPU = layered(Settings, PRESETS["cpu"])
Row = dict[str, Any]


def scores_of(out: Path, texts: Path, method: str, *changes: Overrides) -> list[Row]:
    # Every setting is spelled out, so that a run made under other settings refuses to resume.
    config = out.with_suffix(".toml")
    config.write_text(tomli_w.dumps(layered(Settings, PRESETS["cpu"], *changes).model_dump()))
    command = [sys.executable, "-m", "orchestration.d3m_run", texts, "--out", out, "--resume"]
    command.append("--local")
    arguments = ["--method", method, "--preset", "cpu", "--config", config]
    subprocess.run([str(each) for each in (*command, *arguments)], check=True, stdout=sys.stderr)
    return list(parquet.read_table(out / "scores.parquet").to_pylist())


def replayed(row: Row, changes: Overrides, every: int = 1) -> Scored:
    """The score from a run's stored perturbations, or from one in `every`, under other settings."""
    settings = layered(Settings, PRESETS["cpu"], changes)
    tally = Tally(Subject("", 0, settings))
    for index, numbers in enumerate(settings.perturbations.chunks()):
        quality, density = (
            Values(row[name], [row[f"perturbed_{name}"][n * every] for n in numbers])
            for name in ("quality", "density")
        )
        tally.add(index, Chunk(quality, density, [0.0] * len(numbers)))
    assert tally.result
    return tally.result


def main(data: Path, out: Path) -> None:
    texts = write_texts(out / "texts.jsonl", (e for own in reported_sets(data, PAIRS) for e in own))
    few = {"perturbations": {"count": FEW}}
    d3m = scores_of(out / "d3m", texts, "d3m")
    passes = scores_of(out / "binoculars", texts, "binoculars")
    detectgpt = scores_of(out / "detectgpt", texts, "detectgpt", few)

    columns = {name: [row[name] for row in passes] for name in SINGLE_PASS} | {
        "d3m": [row["score"] for row in d3m],
        "d3m, quality alone": [-row["tau_quality"] for row in d3m],
        "d3m, density alone": [row["tau_density"] for row in d3m],
        f"d3m, k = {FEW}": [
            replayed(row, few, CPU.perturbations.count // FEW).score for row in d3m
        ],
        f"detectgpt, k = {FEW}": [row["score"] for row in detectgpt],
    }
    for error in (0.03, 0.04, 0.06):
        stopped = [replayed(row, {"perturbations": {"stop_error": error}}) for row in d3m]
        used = np.mean([each.parts["perturbations"] for each in stopped])
        columns[f"d3m, stop_error {error}, mean k = {used:.0f}"] = [each.score for each in stopped]
    aurocs = {
        name: resampled(np.reshape(scores, (len(SETS), PAIRS, 2)))
        for name, scores in columns.items()
    }
    for name in list(aurocs):
        if name.startswith("d3m, stop"):
            aurocs[f"{name} minus d3m"] = aurocs[name] - aurocs["d3m"]
    for first, second in (
        ("d3m", f"detectgpt, k = {FEW}"),
        (f"d3m, k = {FEW}", f"detectgpt, k = {FEW}"),
        ("d3m", "fast-detectgpt"),
    ):
        aurocs[f"{first} minus {second}"] = aurocs[first] - aurocs[second]
    print("| Method |", " | ".join(SETS), "| Mean |")
    for name, values in aurocs.items():
        print(f"| {name} |", " | ".join(map(with_interval, [*values.T, values.mean(1)])), "|")
    error = np.median([row["standard_error"] for row in d3m])
    print(f"d3m: median standard error {error:.3f}; deviation {np.std(columns['d3m']):.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
