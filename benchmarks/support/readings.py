"""The built-in detector's readings of texts, kept on disk: they are nearly all of its cost."""

import hashlib
from bisect import bisect_right
from functools import cached_property
from os import getpid
from pathlib import Path

import numpy as np

from core.detection.built_in import open_reader
from core.detection.features import Reader, Reading
from core.models import hub

FOLDER = Path("runs/built-in")
MODELS = {
    "scorer": hub.Model(
        "HuggingFaceTB/SmolLM2-135M", "93efa2f097d58c2a74874c7e644dbc9b0cee75a2", 134_515_008
    ),
    "performer": hub.Model(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "12fd25f77366fa6b3b4b768ec3050bf629380bac",
        134_515_008,
    ),
}


class KeptReader(Reader):
    def __init__(self) -> None:
        self._last: tuple[str, Reading] | None = None

    @cached_property
    def _reader(self) -> Reader:
        hub.quieten()
        return open_reader(MODELS)

    def read(self, normalised: str) -> Reading | None:
        if self._last and self._last[0].startswith(f"{normalised} "):
            # No token sees a later one, so the reading of a text has those of its openings.
            whole = self._last[1]
            count = bisect_right(whole.ends, len(normalised))
            return Reading(whole.ends[:count], whole.statistics[:count], whole.states[:count])
        path = FOLDER / "readings" / f"{hashlib.sha256(normalised.encode()).hexdigest()[:24]}.npz"
        if not path.exists():
            if not (new := self._reader.read(normalised)):
                return None
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(f".{getpid()}.npz")
            np.savez(draft, ends=new.ends, rows=new.statistics, states=new.states.astype("float16"))
            draft.replace(path)
        with np.load(path) as kept:
            reading = Reading(kept["ends"].tolist(), kept["rows"], kept["states"].astype("float32"))
        self._last = (normalised, reading)
        return reading
