"""A detector on one machine."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from core.detection.calibration import DEFAULT_RATE
from core.detection.loading import load_saved, rule_for
from core.detection.method import Recipe
from core.detection.results import Result
from core.detection.zero_shot import ZeroShot
from core.errors import InputError
from core.settings import Overrides


class Detector:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._method = recipe.open()

    @classmethod
    def load(cls, folder: str | Path | None = None) -> Self:
        """The built-in detector, or a React run's `detector` folder, or a calibrated one."""
        return cls(load_saved(None if folder is None else Path(folder)))

    @classmethod
    def zero_shot(
        cls, method: str, *, preset: str | None = None, settings: Overrides | None = None
    ) -> Self:
        """A method that needs no training. `settings` is laid out as a --config file is."""
        return cls(ZeroShot.choose(method, preset, None, settings or {}))

    @property
    def fingerprint(self) -> str:
        """Equal for two detectors only if they are the same."""
        return self._recipe.fingerprint

    def detect(
        self,
        texts: Sequence[str],
        *,
        ids: Sequence[str] | None = None,
        fpr: float = DEFAULT_RATE,
        threshold: float | None = None,
    ) -> list[Result]:
        """A result for each text. Of human texts like the calibration's, `fpr` are flagged at most.

        Without one, every verdict is `undecided` unless a `threshold` of probability is given.
        """
        if isinstance(texts, str):
            raise InputError("detect takes a list of texts. For one text, pass [text].")
        rule = rule_for(self._recipe, fpr, threshold)
        ids = [str(index) for index in range(len(texts))] if ids is None else ids
        return [
            rule.judge(id_, self._method.score(text)) for id_, text in zip(ids, texts, strict=True)
        ]
