"""Machine twins for a user who has only human texts. They are saved as they are written."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, ValidationError

from core.errors import HopelessRunError
from core.react.gate import check_refusals
from core.react.records import Rewrite
from core.react.settings import Settings
from core.seeds import derive_seed
from core.storage import FORMAT_VERSION, write_text
from core.texts.records import MACHINE, Example
from orchestration.progress import progress, say
from orchestration.react.data import Selection

_BATCH_WORDS = 3000


class _Stored(BaseModel):
    format_version: int = FORMAT_VERSION
    twins: dict[str, Rewrite] = {}  # by the human text


class Twins:
    def __init__(self, path: Path, settings: Settings) -> None:
        self._path, self._settings = path, settings
        self._stored = _Stored()
        if path.exists():
            try:
                self._stored = _Stored.model_validate_json(path.read_bytes())
            except ValidationError:
                say(f"{path} is damaged. Writing the twins again.")

    def complete(
        self, selection: Selection, title: str, write: Callable[[list[str], int], list[Rewrite]]
    ) -> list[Example]:
        """The selection as labelled examples. A human text whose twin is refused is left out."""
        if not selection.twins:
            return selection.examples
        pairs: list[Example] = []
        reasons: Counter[str] = Counter()
        tried = 0
        with progress(title, selection.twins) as advance:
            while batch := _next_batch(selection, tried, selection.twins - len(pairs) // 2):
                texts, before = [human.text for human in batch], len(pairs)
                is_new = any(text not in self._stored.twins for text in texts)
                if is_new:
                    twins = write(texts, derive_seed(self._settings.seed, "twins", *texts))
                    self._stored.twins.update(zip(texts, twins, strict=True))
                    write_text(self._path, self._stored.model_dump_json(indent=2))
                for human in batch:
                    twin = self._stored.twins[human.text]
                    reasons.update(twin.refusals)
                    if twin.text:
                        pairs += [
                            human,
                            Example(f"{human.id}-twin", twin.text, MACHINE, human.group),
                        ]
                tried += len(batch)
                refused, limit = tried - len(pairs) // 2, self._settings.gate.max_refused
                check_refusals(refused, tried, len(selection.examples), reasons, limit, "twins")
                advance((len(pairs) - before) // 2)
        if not pairs:
            raise HopelessRunError("The gate refused every twin. Try a stronger generator.model.")
        if refused:
            say(f"The gate refused {refused} of {tried} twins; their human texts are left out.")
        return pairs


def _next_batch(selection: Selection, start: int, wanted: int) -> list[Example]:
    """Enough to fill the generator's batch, and little enough that a crash loses little."""
    batch, words = [], 0
    for human in selection.examples[start : start + wanted]:
        batch.append(human)
        words += len(human.text.split())
        if words >= _BATCH_WORDS:
            break
    return batch
