"""The openly licensed texts behind the built-in detector, split by group."""

import gzip
import json
import random
from dataclasses import dataclass
from pathlib import Path

from core.seeds import derive_seed
from core.texts.passages import sentence_bounds
from core.texts.preparing import prepare
from core.texts.words import words_of

_OPEN_MODELS = ("gpt2-xl", "opt-2.7b", "gpt-neo-2.7b", "gpt-j-6b", "gpt-neox-20b")
_FIT_PERCENT = 35  # of the groups. The others' human texts calibrate
# Each set's files, its human and its machine texts to fit on, and its human texts to calibrate on.
SETS = {
    "outfox": (["outfox/train"], 140, 90, 220),
    "biscope": (["biscope/train"], 100, 170, 130),
    "hc3": (["hc3/train"], 120, 150, 260),
    "raid": (["raid/train"], 50, 125, 80),
    "squad": ([f"d3m/squad-{model}" for model in _OPEN_MODELS], 90, 80, 190),
    "writing": ([f"d3m/writing-{model}" for model in _OPEN_MODELS], 110, 80, 130),
    "writing-chat": (["d3m/writing-gpt-3.5-turbo", "d3m/writing-gpt-4"], 0, 100, 0),
}
_FITTED_WORDS = (70, 150)
_CALIBRATED_WORDS = (160, 319)


@dataclass(frozen=True)
class Sample:
    set: str
    kind: str  # human, or the expert that is to know it
    group: str
    whole: str  # as the detector would read it
    given: str

    def excerpt(self, lengths: tuple[int, int]) -> str:
        """Half of the time its opening, and otherwise from any sentence, as a section is."""
        draw, every = random.Random(derive_seed("excerpt", self.whole)), self.whole.split()
        words = draw.randint(*lengths)
        starts = [first for first, _ in sentence_bounds(every, 60) if first + words <= len(every)]
        first = draw.choice(starts) if starts and draw.random() < 0.5 else 0
        return " ".join(every[first : first + words])

    @property
    def fitted(self) -> str:
        return self.excerpt(_FITTED_WORDS)

    @property
    def calibrated(self) -> str:
        return self.excerpt(_CALIBRATED_WORDS)


def _kind(name: str, file: str, row: dict[str, str]) -> str:
    if row["label"] == "human":
        return "human"
    # OUTFOX sampled at a temperature of 1.3, and RAID's base models from the whole distribution.
    if name == "outfox" or (name == "raid" and "chat" not in row["generator"]):
        return "loose"
    return "truncated" if file.endswith(_OPEN_MODELS) else "chat"


def rows_of(data: Path, name: str) -> list[dict[str, str]]:
    with gzip.open(data / f"{name}.jsonl.gz", "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def samples_of(data: Path, name: str, files: list[str]) -> list[Sample]:
    found: dict[str, Sample] = {}
    for file in files:
        for row in rows_of(data, file):
            text, kind = prepare(row["text"]).normalised, _kind(name, file, row)
            if kind != "human" and file.startswith("d3m"):  # its first 30 tokens are a person's
                words = text.split()
                starts = [first for first, _ in sentence_bounds(words, 60) if first >= 24]
                text = " ".join(words[min([*starts, 60]) :])
            # The d3m files repeat each human text, cut to different lengths.
            key = row["group"] if kind == "human" and file.startswith("d3m") else text
            if len(text.split()) >= 30:
                found.setdefault(
                    key, Sample(name.partition("-")[0], kind, row["group"], text, row["text"])
                )
    return sorted(found.values(), key=lambda each: derive_seed("order", each.whole))


def split_samples(data: Path) -> tuple[list[Sample], list[Sample]]:
    """Those to fit on, and the human texts to calibrate on."""
    fitting: list[Sample] = []
    calibrating: list[Sample] = []
    for name, (files, humans, machines, spare) in SETS.items():
        samples = samples_of(data, name, files)
        people = [each for each in samples if each.kind == "human"]
        fitting += [each for each in people if _is_for_fitting(each)][:humans]
        fitting += [each for each in samples if each.kind != "human"][:machines]
        calibrating += [each for each in people if not _is_for_fitting(each)][:spare]
    # Two of the sets draw their stories from one source.
    seen = {opening_of(each.whole) for each in fitting if each.kind == "human"}
    distinct = {opening_of(each.whole): each for each in calibrating}
    return fitting, [each for opening, each in distinct.items() if opening not in seen]


def opening_of(text: str) -> str:
    return "".join(words_of(text[:1000]))[:150]


def _is_for_fitting(sample: Sample) -> bool:
    return derive_seed("built-in", sample.group) % 100 < _FIT_PERCENT
