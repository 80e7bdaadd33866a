"""From a passage's values and its perturbations' to its score."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.d3m.masking import mask_number
from core.detection.results import Scored
from core.detection.settings import Normalisation, Settings

_ROUNDING = 1e-5  # a smaller deviation, as a share of the mean, is the arithmetic's own
_MASKS_TO_STOP = 6  # fewer say too little about the error


@dataclass(frozen=True)
class WeakSentence:
    start: int  # in the text as given
    end: int
    entropy: float | None
    text: str


@dataclass(frozen=True)
class Subject:
    """What is to be perturbed: D3M's weak sentences, or DetectGPT's whole text."""

    passage: str
    words: int  # of the whole text
    settings: Settings
    weak_sentences: tuple[WeakSentence, ...] = ()
    notes: tuple[str, ...] = ()
    doubt: str = ""


@dataclass(frozen=True)
class Values:
    """One measure of a passage, and of some of its perturbations."""

    own: float
    perturbed: list[float]


@dataclass(frozen=True)
class Chunk:
    quality: Values
    density: Values | None  # DetectGPT has none
    preferred: list[float]


def tau(own: float, perturbed: NDArray[np.float64], normalisation: Normalisation) -> float:
    mean = float(perturbed.mean())
    if normalisation == "none":
        return own - mean
    deviation = float(perturbed.std(ddof=1)) if len(perturbed) > 1 else 0.0
    if deviation <= _ROUNDING * abs(mean):
        return 0.0
    return (own - mean) / (deviation if normalisation == "deviation" else deviation**2)


class Tally:
    """A subject's chunks, taken in their own order however they arrive."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.chunk_count = len(subject.settings.perturbations.chunks())
        self.result: Scored | None = None
        self._arrived: dict[int, Chunk | Scored] = {}
        self._taken: list[Chunk] = []

    @property
    def sure_to_need(self) -> int:
        """The chunks before this one can't be spared by stopping early."""
        stops = self.subject.settings.perturbations.stop_error
        return len(self._taken) + 1 if stops else self.chunk_count

    def add(self, index: int, outcome: Chunk | Scored) -> None:
        """A `Scored` outcome is a failure, which counts only if its chunk is needed."""
        self._arrived[index] = outcome
        while self.result is None and len(self._taken) in self._arrived:
            outcome = self._arrived.pop(len(self._taken))
            if isinstance(outcome, Scored):
                self.result = outcome
                return
            self._taken.append(outcome)
            settings = self.subject.settings.perturbations
            if len(self._taken) == self.chunk_count:
                self.result = self._scored()
            elif settings.stop_error and self._masks()[-1] + 1 >= _MASKS_TO_STOP:
                scored = self._scored()
                if scored.parts["standard_error"] <= settings.stop_error:
                    self.result = scored

    def _masks(self) -> NDArray[np.int_]:
        count = sum(len(chunk.preferred) for chunk in self._taken)
        return np.array([mask_number(n, self.subject.settings.perturbations) for n in range(count)])

    def _scored(self) -> Scored:
        settings = self.subject.settings.d3m
        measures = {"quality": [chunk.quality for chunk in self._taken]}
        weights = {"quality": -1.0}
        normalisation: Normalisation = "deviation"
        if densities := [chunk.density for chunk in self._taken if chunk.density]:
            measures["density"] = densities
            weights = {"quality": -settings.alpha, "density": 1 - settings.alpha}
            normalisation = settings.normalisation
        own = {name: each[0].own for name, each in measures.items()}
        perturbed = {
            name: np.concatenate([values.perturbed for values in each])
            for name, each in measures.items()
        }

        def fused(kept: NDArray[np.bool_]) -> float:
            taus = {name: tau(own[name], perturbed[name][kept], normalisation) for name in own}
            return sum(weights[name] * taus[name] for name in own)

        # A jackknife over masks, since fills of one mask aren't independent.
        masks = self._masks()
        others = [fused(masks != mask) for mask in np.unique(masks)] if masks[-1] >= 2 else []
        parts: dict[str, Any] = {
            "perturbations": len(masks),
            "standard_error": float(np.std(others) * (len(others) - 1) ** 0.5) if others else None,
            "preferred": float(np.concatenate([chunk.preferred for chunk in self._taken]).mean()),
        }
        for name in own:
            parts[f"tau_{name}"] = tau(own[name], perturbed[name], normalisation)
            parts[name], parts[f"perturbed_{name}"] = own[name], perturbed[name].tolist()
        if self.subject.weak_sentences:
            parts["weak_sentences"] = [asdict(each) for each in self.subject.weak_sentences]
        subject = self.subject
        return Scored(
            fused(masks >= 0), subject.words, None, subject.notes, parts, doubt=subject.doubt
        )
