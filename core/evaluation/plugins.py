"""A researcher's own attack or detector, named as `module:object`.

Only a command line or a grid names one. Nothing that is stored with a detector leads here.
"""

import importlib
import inspect
import math
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any, Literal, Self

from core.errors import InputError, MithridateError, in_brief
from core.evaluation.operation import Apply, Operation, key_of
from core.models.files import Locate
from core.storage import file_digest

_NAME = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")


def is_plugin(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


@contextmanager
def _blamed(name: str, cure: str = "") -> Iterator[None]:
    try:
        yield
    except MithridateError:
        raise
    except Exception as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        is_ours = last.filename == __file__ or last.filename.startswith("<frozen")
        place = "" if is_ours else f" at {last.filename}, line {last.lineno}"
        raise InputError(f"The plug-in {name} raised {in_brief(error)}{place}.{cure}") from None


def _find(name: str, folder: str) -> tuple[Any, Any]:
    """The module and the object."""
    module_name, _, path = name.partition(":")
    sys.path.insert(0, folder)
    try:
        with _blamed(name, f" Its module must be installed, or be in {folder}."):
            module = importlib.import_module(module_name)
            return module, reduce(getattr, path.split("."), module)
    finally:
        sys.path.remove(folder)
        if folder not in sys.path:  # for its later imports, but behind everyone else's
            sys.path.append(folder)


class Plugin(Operation):
    folder: str

    @classmethod
    def of(cls, name: str, folder: Path | None) -> Self:
        """Its code can't tell what else it reads, so answers are kept only under a fingerprint.

        With no `folder` it is only named, and nothing is imported.
        """
        if not folder:
            return cls(title=name, key="", folder="")
        module, found = _find(name, place := str(folder.resolve()))
        key, fingerprint = "", getattr(found, "fingerprint", None)
        if isinstance(fingerprint, str):
            file = Path(getattr(module, "__file__", None) or "")
            key = key_of(cls.__name__, name, fingerprint, file.is_file() and file_digest(file))
        return cls(title=name, key=key, folder=place)

    def provenance(self) -> dict[str, Any]:
        return {"plug_in": self.title}

    def open(self, locate: Locate = str) -> Apply:
        _, found = _find(self.title, self.folder)
        with _blamed(self.title):
            found = found() if inspect.isclass(found) else found
            call: Any = getattr(found, "detect", found)

        def apply(texts: list[str]) -> list[Any]:
            with _blamed(self.title):
                returned = call(list(texts))
                answers = [returned] if isinstance(returned, str) else list(returned)
                if len(answers) != len(texts) or isinstance(returned, str):
                    raise InputError(
                        f"The plug-in {self.title} must take a list of texts, and return a list "
                        f"with an answer for each. For {len(texts)} it gave {len(answers)}."
                    )
                return list(map(self._checked, answers))

        return apply

    def _checked(self, answer: Any) -> Any:
        raise NotImplementedError


class PluginAttack(Plugin):
    kind: Literal["plug-in attack"] = "plug-in attack"

    def _checked(self, answer: Any) -> str | None:
        if answer is None:
            return None
        if not isinstance(answer, str):
            raise InputError(f"The attack {self.title} must return texts, not {type(answer)}.")
        return answer.encode(errors="ignore").decode()


class PluginScoring(Plugin):
    kind: Literal["plug-in detector"] = "plug-in detector"

    def _checked(self, answer: Any) -> dict[str, Any]:
        """From a number, or a record with `score` and perhaps `probability`."""
        fields = {
            name: answer.get(name) if isinstance(answer, dict) else getattr(answer, name, bare)
            for name, bare in (("score", answer), ("probability", None))
        }
        score, probability = (None if each is None else float(each) for each in fields.values())
        if score is None or not math.isfinite(score):
            return {"score": None, "note": "the plug-in gave no finite score"}
        if probability is not None and not 0 <= probability <= 1:
            raise InputError(f"The detector {self.title} gave the probability {probability}.")
        return {"score": score, "probability": probability}
