"""Every setting of the zero-shot methods. The defaults are the D3M paper's."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from core.settings import Overrides, Precision, Section, merge

SINGLE_PASS = ("log-prob", "rank", "log-rank", "entropy", "lrr", "fast-detectgpt", "binoculars")
METHODS = ("d3m", "detectgpt", *SINGLE_PASS)
Normalisation = Literal["deviation", "variance", "none"]


class ScorerSettings(Section):
    model: str = Field(default="openai-community/gpt2-xl", min_length=1)
    performer: str = Field(default="openai-community/gpt2-large", min_length=1)
    max_tokens: int = Field(default=1024, ge=8)
    precision: Precision = "fp32"


class FillerSettings(Section):
    model: str = Field(default="google-t5/t5-3b", min_length=1)
    top_k: int = Field(default=0, ge=0)
    temperature: float = Field(default=1.0, ge=0.01)
    attempts: int = Field(default=8, ge=1, le=100)
    precision: Precision = "fp32"


class PerturbationSettings(Section):
    count: int = Field(default=100, ge=2, le=1000)
    chunk_size: int = Field(default=10, ge=1)
    masks: int = Field(default=0, ge=0)
    rate: float = Field(default=0.15, ge=0.02, le=0.6)
    span_words: int = Field(default=2, ge=1, le=5)
    spans_per_pass: int = Field(default=15, ge=1, le=50)
    stop_error: float = Field(default=0, ge=0)

    def chunks(self) -> list[range]:
        """The numbers of each chunk's perturbations."""
        firsts = range(0, self.count, self.chunk_size)
        return [range(first, min(first + self.chunk_size, self.count)) for first in firsts]


class D3MSettings(Section):
    infiltration: int = Field(default=10, ge=0, le=1000)
    sentences: int = Field(default=3, ge=1)
    quality: Literal["perplexity", "gain"] = "perplexity"
    keywords: str = ""
    normalisation: Normalisation = "deviation"
    alpha: float = Field(default=0.5, ge=0, le=1)


class TaskSettings(Section):
    attempts: int = Field(default=3, ge=1)
    seconds: float = Field(default=120, gt=0)


class Settings(Section):
    seed: int = 66
    scorer: ScorerSettings = ScorerSettings()
    filler: FillerSettings = FillerSettings()
    perturbations: PerturbationSettings = PerturbationSettings()
    d3m: D3MSettings = D3MSettings()
    tasks: TaskSettings = TaskSettings()


_CPU: Overrides = {
    "scorer": {
        "model": "HuggingFaceTB/SmolLM2-135M",
        "performer": "HuggingFaceTB/SmolLM2-135M-Instruct",
        "precision": "auto",
    },
    "filler": {"model": "google-t5/t5-small", "top_k": 50, "precision": "auto"},
    "perturbations": {"chunk_size": 20, "masks": 15},
    "d3m": {"infiltration": 0, "sentences": 20, "quality": "gain", "normalisation": "none"},
}
_GPU: Overrides = {
    "scorer": {
        "model": "HuggingFaceTB/SmolLM2-1.7B",
        "performer": "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    },
    "filler": {"model": "google-t5/t5-3b"},
}
PRESETS: Mapping[str, Overrides] = {"paper": {}, "cpu": _CPU, "gpu": merge(_CPU, _GPU)}
