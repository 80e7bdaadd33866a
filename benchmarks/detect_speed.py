"""A trained detector against transformers' fp32 pipeline on its classifier.

python -m benchmarks.detect_speed DETECTOR TEXTS [COUNT]
"""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import transformers

from core.detection.description import read_description
from core.detection.probe import Probe
from core.models.classifier import Classifier
from core.models.files import PROBE_FILE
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
    probe = Probe.read(folder / PROBE_FILE) if (folder / PROBE_FILE).exists() else None
    exact = Classifier(folder, read_description(folder).max_tokens)
    for text in texts:  # in turns, so that both meet the same machine
        began = time.perf_counter()
        [result], between = ours.detect([text]), time.perf_counter()
        theirs(text, truncation=True)
        seconds += [between - began, time.perf_counter() - between]
        odds = probe.score(exact.activity([text], probe.depth)) if probe else exact.score([text])[0]
        found.append((result.score, odds))
    scores, rates = np.array(found), len(texts) / seconds
    same = np.sum((scores[:, 0] >= 0) == (scores[:, 1] >= 0))
    print(f"{rates[0]:.1f} texts a second against {rates[1]:.1f}: {rates[0] / rates[1]:.2f}x")
    print(f"Same side as fp32: {same}/{len(texts)}; scores differ by {np.diff(scores).std():.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 400)
