"""The pool of texts that anchors are drawn from, with its cache of the surrogate's opinions.

Rescoring every text at every step is quadratic. The surrogate's margin is w·h + b, so cached
features h, searched with today's w and -w, give a shortlist, and only that is rescored.
"""

import json
from collections.abc import Sequence

import faiss
import numpy as np

from core.arrays import Floats, State
from core.react.records import Anchors
from core.react.settings import PoolSettings

_UNSCORED = -1


class Pool:
    def __init__(self, texts: Sequence[str], settings: PoolSettings) -> None:
        self._settings = settings
        self.texts = list(texts)
        # A version is the number of steps that the surrogate had taken when it scored the text.
        self._versions = np.full(len(texts), _UNSCORED)
        self._margins = np.zeros(len(texts), np.float32)
        self._index = faiss.IndexFlatIP(1)  # rebuilt once the features' width is known

    def candidates(self, direction: Floats, version: int) -> list[int]:
        """The entries to rescore before the anchors of `version` can be chosen."""
        stale = np.flatnonzero(self._versions < version)
        if self._settings.exact or not self._index.ntotal:
            return [int(entry) for entry in stale]
        size = min(self._settings.shortlist, self._index.ntotal)
        _, extremes = self._index.search(np.stack([direction, -direction]), size)
        oldest = np.argsort(self._versions, kind="stable")[: self._settings.refresh]
        unscored = np.flatnonzero(self._versions == _UNSCORED)
        wanted = np.concatenate([extremes.ravel(), oldest, unscored])
        return [int(entry) for entry in np.intersect1d(wanted, stale)]

    def record(
        self, entries: Sequence[int], margins: Floats, features: Floats, version: int
    ) -> None:
        if entries:
            self._margins[entries] = margins
            self._cache(entries, features, version)

    def anchors(self, version: int) -> Anchors:
        """The most human and the most machine-like of the texts that `version` has scored."""
        fresh = np.flatnonzero(self._versions == version)
        margins = self._margins[fresh]
        return Anchors(self.texts[fresh[margins.argmin()]], self.texts[fresh[margins.argmax()]])

    def add(self, texts: Sequence[str], features: Floats, version: int) -> None:
        """Add rewrites, with the features that the surrogate computed as it trained on them."""
        if not texts:
            return
        entries = range(len(self.texts), len(self.texts) + len(texts))
        self.texts += texts
        self._versions = np.append(self._versions, [_UNSCORED] * len(texts))
        self._margins = np.append(self._margins, np.zeros(len(texts), np.float32))
        self._cache(entries, features, version)

    def state(self) -> State:
        return {
            "texts": np.frombuffer(json.dumps(self.texts).encode(), np.uint8),
            "versions": self._versions,
            "margins": self._margins,
            "features": self._index.reconstruct_n(0, self._index.ntotal),
        }

    def restore(self, state: State) -> None:
        self.texts = json.loads(state["texts"].tobytes())
        self._versions = state["versions"].copy()
        self._margins = state["margins"].copy()
        self._index = faiss.IndexFlatIP(state["features"].shape[1])
        self._index.add(state["features"])

    def _cache(self, entries: Sequence[int], features: Floats, version: int) -> None:
        count, width = len(self.texts), features.shape[1]
        if not self._index.ntotal:
            self._index = faiss.IndexFlatIP(width)
        self._index.add(np.zeros((count - self._index.ntotal, width), np.float32))
        # Written in place: removing and adding would reorder the index, and with it any ties.
        stored = faiss.rev_swig_ptr(self._index.get_xb(), count * width).reshape(count, width)
        stored[entries] = features
        self._versions[entries] = version
