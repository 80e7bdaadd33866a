"""Timing a real run, and comparing two detectors on the same texts."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from pyarrow import parquet
from scipy.stats import binomtest

from orchestration.cluster.placement import GIB


def _memory(driver: psutil.Process) -> int:
    """Over the whole process tree, with shared pages counted once (Linux's PSS)."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for process in [driver, *driver.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss
    return total


def measured_run(out: Path, *arguments: object) -> dict[str, Any]:
    """Run the training command, unless `out` already has its measurements."""
    saved = out.with_suffix(".json")
    if not saved.exists():
        command = [
            sys.executable,
            "-m",
            "orchestration.react_run",
            "--local",
            "--out",
            out,
            *arguments,
        ]
        began, peak = time.time(), 0
        driver = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
        while driver.poll() is None:
            peak = max(peak, _memory(driver))
            time.sleep(2)
        if driver.returncode:
            raise SystemExit(driver.returncode)
        figures = json.loads((out / "metrics.json").read_bytes()) | {
            "seconds": time.time() - began,
            "peak_gib": peak / GIB,
        }
        del figures["models"]
        saved.write_text(json.dumps(figures))
    return dict(json.loads(saved.read_bytes()))


def right_answers(out: Path) -> list[bool]:
    rows = parquet.read_table(out / "test_scores.parquet").to_pylist()
    return [(row["score"] >= 0) == (row["label"] == "machine") for row in rows]


def paired(first: Sequence[bool], second: Sequence[bool]) -> dict[str, float]:
    """How many texts only one of two detectors gets right, and McNemar's exact p-value."""
    gaps = np.subtract(first, second, dtype=int)
    wins, losses = int((gaps > 0).sum()), int((gaps < 0).sum())
    p_value = binomtest(wins, wins + losses).pvalue if wins + losses else 1.0
    return {"only_first_right": wins, "only_second_right": losses, "p_value": float(p_value)}
