"""Any detector, as an operation.

An answer has `score`, and may have `probability`, `verdict`, `parts` and a `note`.
"""

import math
import os
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from scipy.special import expit

from core.detection.calibration import DEFAULT_RATE
from core.detection.description import read_description
from core.detection.loading import Saved, read_saved, rule_for
from core.detection.method import Method
from core.detection.settings import SINGLE_PASS
from core.detection.trained import Classifying, Trained
from core.detection.verdicts import Rule
from core.detection.zero_shot import ZeroShot
from core.errors import InputError
from core.evaluation.operation import Apply, Operation, key_of
from core.models import hub
from core.models.files import Locate
from core.models.foreign_classifier import ForeignClassifier, machine_classes
from core.models.trunks import MEMORY_BYTES


def _answer(method: Method, rule: Rule | None, text: str) -> dict[str, Any]:
    scored = method.whole(text)
    if scored.score is None:
        return {"score": None, "note": scored.notes[0]}
    return {
        "score": scored.score,
        "probability": scored.probability,
        "verdict": rule.judge("", scored).verdict if rule else None,
        "parts": {name: scored.parts[name] for name in SINGLE_PASS if name in scored.parts},
    }


class ZeroShotScoring(Operation):
    kind: Literal["zero-shot"] = "zero-shot"
    method: ZeroShot
    batch: ClassVar[int] = 8

    @classmethod
    def of(cls, method: ZeroShot) -> Self:
        key = key_of("zero-shot", method.fingerprint)
        return cls(title=method.method, key=key, models=method.models, method=method)

    def weight_bytes(self, on_gpu: bool, has_bf16: bool) -> int:
        return self.method.weight_bytes(has_bf16)

    def provenance(self) -> dict[str, Any]:
        return self.method.provenance()

    def open(self, locate: Locate = str) -> Apply:
        method = self.method.open(locate)
        return lambda texts: [_answer(method, None, text) for text in texts]


class SavedScoring(Operation):
    """One of our folders, scored as `detect` would."""

    kind: Literal["saved"] = "saved"
    names: list[str]  # the folder, and then its models
    size: int
    origin: dict[str, Any]
    has_siblings: bool = False
    has_probe: bool = False
    alone: bool = False  # a trained classifier, without its probe

    @classmethod
    def of(cls, title: str, saved: Saved, has_siblings: bool = False) -> Self:
        return cls(
            title=title,
            key=key_of("saved", saved.fingerprint),
            names=saved.model_names(),
            size=saved.weight_bytes(has_bf16=False) + MEMORY_BYTES * has_siblings,
            origin=saved.provenance(),
            has_siblings=has_siblings,
            has_probe=isinstance(saved.bare, Trained) and read_description(saved.folder).has_probe,
        )

    def classifier_alone(self) -> Self:
        return self.model_copy(update={"alone": True, "key": key_of("alone", self.key)})

    def model_names(self) -> list[str]:
        return self.names

    def weight_bytes(self, on_gpu: bool, has_bf16: bool) -> int:
        return self.size

    def provenance(self) -> dict[str, Any]:
        return self.origin

    def open(self, locate: Locate = str) -> Apply:
        saved = read_saved(Path(locate(self.names[0])))
        method = Classifying(saved.folder, alone=True) if self.alone else saved.open(locate)
        if self.has_siblings and isinstance(method, Classifying):
            method.share_trunk()
        rule = rule_for(saved, DEFAULT_RATE, None) if saved.calibration else None
        return lambda texts: [_answer(method, rule, text) for text in texts]


def describe_classifier(name: str) -> hub.Model:
    """A mistyped folder is told as one, and isn't asked for on the hub."""
    path = Path(name)
    is_local = path.is_absolute() or len(path.parts) not in (1, 2) or os.path.lexists(path.parts[0])
    if is_local and not (path / "config.json").is_file():
        raise InputError(
            f"{name} is not a detector or a classifier: it has no config.json. Name the detector "
            "folder of a finished run, a classifier's folder, or its name on the hub."
        )
    return hub.describe(path.as_posix(), "--model")


class ForeignScoring(Operation):
    """It gets each text as it was given: our defences aren't part of it."""

    kind: Literal["classifier"] = "classifier"
    machine: list[int]

    @classmethod
    def of(cls, model: hub.Model, machine_label: str | None) -> Self:
        folder = hub.fetch(model, "--model", weights=False, frozen=True)
        machine = machine_classes(folder, machine_label)
        key = key_of("classifier", model.revision, machine)
        return cls(title=model.name, key=key, models={"classifier": model}, machine=machine)

    def provenance(self) -> dict[str, Any]:
        return super().provenance() | {"machine_classes": self.machine}

    def open(self, locate: Locate = str) -> Apply:
        folder = hub.fetch(self.models["classifier"], "--model", locate, frozen=True)
        classifier = ForeignClassifier(folder, self.machine)

        def answer(text: str) -> dict[str, Any]:
            score = classifier.score(text)
            if score is None or not math.isfinite(score):
                return {"score": None, "note": "the classifier gave no finite score"}
            return {"score": score, "probability": float(expit(score))}

        return lambda texts: list(map(answer, texts))
