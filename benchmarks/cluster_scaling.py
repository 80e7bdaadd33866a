"""D3M on two one-core nodes against one: python -m benchmarks.cluster_scaling DATA."""

import sys
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.d3m_data import reported_sets
from benchmarks.support.loopback import loopback_nodes
from benchmarks.support.pools import ready_pool
from core.detection.zero_shot import ZeroShot
from orchestration.cluster.sites import AttachedCluster
from orchestration.scoring.fan_out import fan_out


def main(data: Path) -> None:
    recipe = ZeroShot.choose("d3m", "cpu", None, {})
    texts = [each.text for own in reported_sets(data, 2) for each in own]
    limits, steps = recipe.settings.tasks, 1 + recipe.count_chunks()
    seconds, scores = {}, {}
    with loopback_nodes() as nodes:
        for count in (1, 2):
            nodes.add(1)
            with (
                ExitStack() as stack,
                ready_pool(recipe, count, AttachedCluster(nodes.address, stack)) as pool,
            ):
                began = time.monotonic()
                scores[count] = dict(fan_out(enumerate(texts), pool, limits, len(texts), steps))
                seconds[count] = time.monotonic() - began
            print(f"{len(texts)} texts on {count} nodes: {seconds[count]:.1f} s", flush=True)
    print(f"{seconds[1] / seconds[2]:.2f}x; same results: {scores[1] == scores[2]}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
