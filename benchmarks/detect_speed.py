"""A trained detector against transformers' fp32 pipeline on the same weights.

python -m benchmarks.detect_speed DETECTOR TEXTS [COUNT]
"""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import transformers

from core.models.hub import quieten
from core.texts.labelled import read_labelled
from core.texts.passages import opening
from core.texts.preparing import prepare
from core.texts.splits import sample_per_label
from mithridate import Detector


def main(folder: Path, file: Path, count: int) -> None:
    quieten()
    # One passage each, since the pipeline would read no more.
    examples = sample_per_label(read_labelled(file).examples, count // 2, 0)
    texts = [opening(prepare(each.text).normalised, 120) for each in examples]
    ours = Detector.load(folder)
    theirs: Any = transformers.pipeline("text-classification", str(folder))
    seconds, found = np.zeros(2), []
    for text in texts:  # in turns, so that both meet the same machine
        began = time.perf_counter()
        [result], between = ours.detect([text]), time.perf_counter()
        [top] = theirs(text, truncation=True)
        seconds += [between - began, time.perf_counter() - between]
        odds = np.log(top["score"] / (1 - top["score"]))
        found.append((result.score, odds if top["label"] == "machine" else -odds))
    scores, rates = np.array(found), len(texts) / seconds
    same = np.sum((scores[:, 0] >= 0) == (scores[:, 1] >= 0))
    print(f"{rates[0]:.1f} texts a second against {rates[1]:.1f}: {rates[0] / rates[1]:.2f}x")
    print(f"Same verdict at 0.5: {same}/{len(texts)}; scores differ by {np.diff(scores).std():.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 400)
