"""A method with no models, whose texts say how their tasks are to go wrong."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.support.stand_ins import Counting
from core.d3m.score import Chunk, Subject, Values
from core.detection.settings import Settings
from core.errors import InputError
from core.seeds import derive_seed


@dataclass
class Unruly(Counting):
    folder: Path  # where each load and each task leaves a line
    settings: Settings
    slow_seconds: float = 0.5

    def open(self, locate=str):
        self._log(f"load {os.getppid()} gpu={os.environ['CUDA_VISIBLE_DEVICES']}")
        if (self.folder / f"broken-{os.getppid()}").exists():
            raise InputError("This node has no model.")
        return self

    def lines(self, opening):
        (log := self.folder / "log").touch()
        lines = log.read_text().splitlines()
        return [line for line in lines if line.startswith(opening)]

    def _log(self, line):
        with (self.folder / "log").open("a") as file:
            print(line, os.getpid(), file=file)

    def _act(self, text, step):
        """A text such as "die 2 once" dies the first time that its chunk 2 is tried."""
        self._log(f"{text} at {step}:")
        fault, when, *once = [*text.split(), "never"]
        if when != step or ("once" in once and len(self.lines(f"{text} at {step}:")) > 1):
            return
        if fault == "raise":
            raise ValueError("no good")
        if fault == "stick":
            from core.models import hardware

            hardware.gpu_is_stuck = lambda: True
            raise RuntimeError("CUDA error")
        if fault == "refuse":
            raise InputError("The model is damaged.")
        if fault in ("hang", "slow"):
            time.sleep(1000 if fault == "hang" else self.slow_seconds)
        else:
            os.kill(os.getpid(), signal.SIGKILL if fault == "die" else signal.SIGSTOP)

    def _begin(self, text, normalised):
        self._act(text, "begin")
        return Subject(text, 1, self.settings)

    def _chunk(self, subject, index):
        self._act(subject.passage, str(index))
        numbers = self.settings.perturbations.chunks()[index]
        values = [derive_seed(subject.passage, n) / 2**31 for n in numbers]
        return Chunk(Values(0.5, values), None, [0.0] * len(values))
