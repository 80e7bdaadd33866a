"""Memory by the size of the corpus: python -m benchmarks.d3m_memory.

The input, the ledger and scores.parquet are real and whole. The models are left out, and only the
first texts go through Ray.
"""

import json
import resource
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

import psutil

from benchmarks.support.pools import ready_pool
from benchmarks.support.stand_ins import Counting
from core.detection.results import Scored
from core.detection.settings import TaskSettings
from core.detection.zero_shot import ZeroShot
from orchestration.cluster.sites import ThisMachine
from orchestration.run_files import SCORES_FILE
from orchestration.run_folder import RunFolder
from orchestration.scoring.fan_out import fan_out
from orchestration.scoring.job import prepare
from orchestration.scoring.options import Choice
from orchestration.scoring.scores_file import write_scores
from orchestration.scoring.work import open_ledger

SIZES, THROUGH_RAY = (100, 1_000_000), 10_000


def run(size: int, folder: Path) -> None:
    corpus = folder / "corpus.jsonl"
    with corpus.open("w") as file:
        for number in range(size):
            print(json.dumps({"id": number, "text": f"{number:09} " * 100}), file=file)
    job = prepare(
        RunFolder(folder, "run"), ThisMachine(), [corpus], Choice(method="log-prob", preset="cpu")
    )
    assert isinstance(job.recipe, ZeroShot)
    with open_ledger(folder) as ledger:
        with ready_pool(Counting(), 1) as pool:
            for each in fan_out(islice(ledger.pending(), THROUGH_RAY), pool, TaskSettings()):
                ledger.record(*each)
            others = sum(each.memory_full_info().pss for each in psutil.Process().children(True))
        for position, text in ledger.pending():
            ledger.record(position, Scored(len(text), 1))
        write_scores(folder / SCORES_FILE, ledger.results(), job.recipe)
    driver = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{size:,} texts: driver {driver >> 10} MiB at its peak; Ray then {others >> 20} MiB")


if __name__ == "__main__":
    if sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            run(int(sys.argv[1]), Path(scratch))
    else:
        for each in SIZES:
            subprocess.run([sys.executable, "-m", "benchmarks.d3m_memory", str(each)], check=True)
