"""The most that one driver can do: python -m benchmarks.cluster_ceiling [TEXTS].

A whole D3M run at k = 100, from the input file to scores.parquet, on two nodes. Only the models'
work is left out: every text gets the values that the real models once gave for one.
"""

import json
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import psutil

from benchmarks.support.loopback import loopback_nodes
from benchmarks.support.pools import ready_pool
from benchmarks.support.stand_ins import Replaying
from core.d3m.score import Chunk, Subject
from core.detection.zero_shot import ZeroShot
from orchestration.cluster.sites import AttachedCluster, ThisMachine
from orchestration.react.demo import demo_examples
from orchestration.run_files import SCORES_FILE
from orchestration.run_folder import RunFolder
from orchestration.scoring.fan_out import fan_out
from orchestration.scoring.job import prepare
from orchestration.scoring.options import Choice
from orchestration.scoring.scores_file import write_scores
from orchestration.scoring.segments import Segments
from orchestration.scoring.work import open_ledger

_PARTS = 5


def _recorded(recipe: ZeroShot, text: str) -> Replaying:
    method = recipe.open()
    subject = method.begin(text)
    assert isinstance(subject, Subject)
    chunks = [method.chunk(subject, n) for n in range(recipe.count_chunks())]
    return Replaying(subject, [each for each in chunks if isinstance(each, Chunk)])


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_utime + usage.ru_stime


def main(count: int, path: Path, workers: int = 8) -> None:
    text = " ".join(each.text for each in demo_examples()[:3])
    (corpus := path / "corpus.jsonl").write_text((json.dumps({"text": text}) + "\n") * count)
    folder = RunFolder(path, "run", is_copied=True)
    job = prepare(folder, ThisMachine(), [corpus], Choice(method="d3m", preset="cpu"))
    recipe = job.recipe
    assert isinstance(recipe, ZeroShot)
    chunks, memory = recipe.count_chunks(), []
    with ProcessPoolExecutor(1, get_context("spawn")) as apart:  # or the models would stay here
        replaying = replace(apart.submit(_recorded, recipe, text).result(), ballast=recipe)
    with loopback_nodes() as nodes, ExitStack() as stack, open_ledger(path) as ledger:
        nodes.add(0)
        for _ in range(2):
            nodes.add(workers // 2)
        with ready_pool(replaying, workers, AttachedCluster(nodes.address, stack)) as pool:
            segments, began, spent = Segments(folder), time.monotonic(), _processor_seconds()
            results = fan_out(ledger.pending(), pool, recipe.settings.tasks, count, 1 + chunks)
            for done, result in enumerate(results, 1):
                segments.add(ledger.record(*result))
                if done % (count // _PARTS) == 0:
                    memory.append(psutil.Process().memory_info().rss >> 20)
        segments.save()
        write_scores(path / SCORES_FILE, ledger.results(), recipe)
        seconds, spent = time.monotonic() - began, _processor_seconds() - spent
    print(f"{len(text.split())} words a text; {count / seconds:.0f} texts a second")
    print(f"The driver's own processor time: {1000 * spent / count:.1f} ms a text")
    print(f"Its memory after each {count // _PARTS:,} texts, in MiB: {memory}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 20_000, Path(scratch))
