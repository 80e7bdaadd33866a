"""A detector's folder: a trained classifier, the built-in head or a method, and its calibration."""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.detection.built_in import BUILT_IN_FOLDER, HEAD_FILE, BuiltIn
from core.detection.calibrating import text_digest
from core.detection.calibration import CALIBRATION_FILE, Calibration
from core.detection.description import DESCRIPTION_FILE
from core.detection.method import Method, Recipe
from core.detection.trained import Trained
from core.detection.verdicts import Rule
from core.detection.zero_shot import METHOD_FILE, ZeroShot
from core.errors import InputError
from core.models.files import Locate
from core.storage import write_text

_TRAINED_ON_FILE = "trained-on.txt"  # a digest of each text
_CALIBRATED_ON_FILE = "calibrated-on.txt"


@dataclass(frozen=True)
class Saved:
    """A recipe too, which scores a long text in sections that its calibration covers."""

    folder: Path
    bare: Trained | BuiltIn | ZeroShot
    calibration: Calibration | None

    @property
    def fingerprint(self) -> str:
        if not self.calibration:
            return self.bare.fingerprint
        return self.calibration.digest()

    @property
    def has_probability(self) -> bool:
        return self.bare.has_probability

    def provenance(self) -> dict[str, Any]:
        calibration = {"calibration": self.calibration.digest()} if self.calibration else {}
        return self.bare.provenance() | calibration

    def model_names(self) -> list[str]:
        return list(dict.fromkeys([str(self.folder), *self.bare.model_names()]))

    def weight_bytes(self, has_bf16: bool) -> int:
        return self.bare.weight_bytes(has_bf16)

    def open(self, locate: Locate = str) -> Method:
        method = self.bare.open(locate)
        if self.calibration:
            method.section_words = self.calibration.section_words
        return method

    def trained_on(self) -> set[str] | None:
        """None for a trained detector that kept no list."""
        if (path := self.folder / _TRAINED_ON_FILE).exists():
            return set(path.read_text("utf-8").split())
        return None if isinstance(self.bare, Trained) else set()

    def fitted_on(self) -> set[str]:
        """The digests of all the texts that it was trained or calibrated on, as far as it knows."""
        paths = (self.folder / name for name in (_TRAINED_ON_FILE, _CALIBRATED_ON_FILE))
        return {each for path in paths if path.exists() for each in path.read_text("utf-8").split()}


def write_calibrated_on(folder: Path, texts: Iterable[str]) -> None:
    write_text(folder / _CALIBRATED_ON_FILE, "\n".join(sorted(map(text_digest, texts))))


def write_trained_on(folder: Path, digests: Set[str]) -> None:
    (folder / _TRAINED_ON_FILE).write_text("\n".join(sorted(digests)), encoding="utf-8")


def is_detector(folder: Path) -> bool:
    return any((folder / name).exists() for name in (DESCRIPTION_FILE, HEAD_FILE, METHOD_FILE))


def read_saved(folder: Path) -> Saved:
    """Without checking it against its models, which may be on another machine."""
    bare: Trained | BuiltIn | ZeroShot = Trained(folder)
    if (folder / HEAD_FILE).is_file():
        bare = BuiltIn.read(folder)
    elif (folder / METHOD_FILE).is_file():
        bare = ZeroShot.read(folder)
    has_calibration = (folder / CALIBRATION_FILE).exists()
    return Saved(folder, bare, Calibration.read(folder) if has_calibration else None)


def load_saved(folder: Path | None) -> Saved:
    """With no folder, the built-in detector."""
    saved = read_saved(folder or BUILT_IN_FOLDER)
    changed = saved.bare.changed_models() if isinstance(saved.bare, ZeroShot) else []
    if changed or (saved.calibration and saved.calibration.fingerprint != saved.bare.fingerprint):
        what = f"{changed[0]} has changed" if changed else "it is for another model or settings"
        raise InputError(
            f"The calibration in {saved.folder} doesn't hold: {what}. Run `mithridate calibrate` "
            f"again{'' if changed else f', after deleting {CALIBRATION_FILE}'}."
        )
    return saved


def rule_for(recipe: Recipe, rate: float, threshold: float | None) -> Rule:
    calibration = recipe.calibration if isinstance(recipe, Saved) else None
    return Rule(calibration, recipe.has_probability, rate, threshold)
