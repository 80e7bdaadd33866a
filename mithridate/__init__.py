"""Mithridate tells machine-written text from human text."""

from typing import TYPE_CHECKING, Any

from core.detection.results import Result, Span
from core.errors import InputError, MithridateError

if TYPE_CHECKING:
    from core.detection.detector import Detector

__all__ = ["Detector", "InputError", "MithridateError", "Result", "Span"]


def __getattr__(name: str) -> Any:
    """`Detector` brings torch, which `mithridate --help` shouldn't wait for."""
    if name == "Detector":
        from core.detection.detector import Detector

        return Detector
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
