"""The built-in detector's time and memory by length: python -m benchmarks.detect_length."""

import resource
import time
from itertools import cycle, islice

from mithridate import Detector
from orchestration.react.demo import demo_examples

if __name__ == "__main__":
    detector, words = Detector.load(), " ".join(each.text for each in demo_examples()).split()
    for count in (600, 6000):
        began = time.monotonic()
        detector.detect([" ".join(islice(cycle(words), count))])
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        print(
            f"{count:,} words: {count / (time.monotonic() - began):.0f} a second; peak {peak} MiB"
        )
