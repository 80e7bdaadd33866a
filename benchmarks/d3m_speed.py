"""Our D3M against the usual loop, on one thread: python -m benchmarks.d3m_speed DATA OUT.json.

Repeat the command to resume it.
"""

import json
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.d3m_data import SETS, reported_sets
from benchmarks.support.auroc import resampled, with_interval
from benchmarks.support.usual_loop import UsualLoop
from core.d3m.score import Subject
from core.detection.settings import PRESETS, Settings
from core.detection.zero_shot import ZeroShot
from core.models.hardware import use_threads
from core.models.hub import quieten
from core.seeds import derive_seed
from core.settings import layered
from core.storage import write_text
from core.texts.records import Example

PAIRS, FEW = 10, 10  # for AUROC, where the usual loop can't afford more
_PRESET = derive_seed(repr(layered(Settings, PRESETS["cpu"])))  # so that no stale figure is resumed


def ways(count: int, methods: Sequence[str]) -> dict[str, Callable[[str], float | None]]:
    def recipe(method: str, **changes: int) -> ZeroShot:
        return ZeroShot.choose(method, "cpu", None, {"perturbations": {"count": count, **changes}})

    ours = {name: recipe(name).open() for name in methods}
    unshared = recipe("d3m", masks=0)
    loop = UsualLoop(unshared)

    def usual(text: str) -> float:
        subject = ours["d3m"].begin(text)  # one pass, as the usual loop would need
        assert isinstance(subject, Subject)
        return loop.score(replace(subject, settings=unshared.settings))

    def scoring(name: str) -> Callable[[str], float | None]:
        return lambda text: ours[name].score(text).score

    return {name: scoring(name) for name in ours} | {"usual": usual}


def measure(
    count: int, methods: Sequence[str], texts: Sequence[Example], out: Path
) -> Mapping[str, np.ndarray]:
    """For each way, [texts, (score, seconds)]. The ways take turns, text by text."""
    saved = json.loads(out.read_bytes()) if out.exists() else {}
    loaded = ways(count, methods)
    for text in texts:
        for name, way in loaded.items():
            if (key := f"{_PRESET} {name} {count} {text.id}") not in saved:
                began = time.process_time()
                saved[key] = [way(text.text), time.process_time() - began]
                write_text(out, json.dumps(saved))
    return {
        name: np.array([saved[f"{_PRESET} {name} {count} {each.id}"] for each in texts])
        for name in loaded
    }


def main(data: Path, out: Path) -> None:
    quieten()
    use_threads(1)
    sets = reported_sets(data, PAIRS)
    timed = measure(100, ["d3m", "detectgpt"], [own[n % 2] for n, own in enumerate(sets)], out)
    for name, rows in timed.items():
        ratio = timed["usual"][:, 1].sum() / rows[:, 1].sum()
        print(f"{name}: {rows[:, 1].mean():.1f} s a text, {ratio:.2f}x; scores {rows[:, 0]}")

    scored = measure(FEW, ["d3m"], [each for own in sets for each in own], out)
    aurocs = {
        name: resampled(rows[:, 0].reshape(len(SETS), PAIRS, 2)).mean(1)
        for name, rows in scored.items()
    }
    aurocs["d3m minus usual"] = aurocs["d3m"] - aurocs["usual"]
    for name, values in aurocs.items():
        print(f"AUROC at k = {FEW}, {name}: {with_interval(values)}")
    print(f"Speed at k = {FEW}: {scored['usual'][:, 1].sum() / scored['d3m'][:, 1].sum():.2f}x")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
