"""Two one-thread workers against one: python -m benchmarks.d3m_workers DATA."""

import sys
import time
from pathlib import Path

from benchmarks.d3m_data import reported_sets
from benchmarks.support.pools import ready_pool
from core.detection.zero_shot import ZeroShot
from orchestration.scoring.fan_out import fan_out


def main(data: Path) -> None:
    recipe = ZeroShot.choose("d3m", "cpu", None, {})
    corpus = [each.text for own in reported_sets(data, 1) for each in own][:4]
    seconds, scores = {}, {}
    for workers in (1, 2):
        with ready_pool(recipe, workers) as pool:
            for texts in (corpus, corpus[:1]):
                began = time.monotonic()
                scores[len(texts), workers] = dict(
                    fan_out(enumerate(texts), pool, recipe.settings.tasks)
                )
                seconds[len(texts), workers] = time.monotonic() - began
    for count in (len(corpus), 1):
        one, two = seconds[count, 1], seconds[count, 2]
        same = scores[count, 1] == scores[count, 2]
        print(f"{count} texts: {one:.1f} s, {two:.1f} s, {one / two:.2f}x; same results: {same}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
