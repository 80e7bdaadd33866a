"""Many continuations of one sequence, packed as a tree so that each token is computed once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def common_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))


class TokenTree:
    """Nodes 0 to `trunk` - 1 are the trunk's tokens. New nodes are numbered after them."""

    def __init__(self, trunk: int) -> None:
        self.trunk = trunk
        self.tokens: list[int] = []
        self.positions: list[int] = []
        self._nodes: dict[tuple[int, int], int] = {}  # (parent, token) -> node

    def add(self, sequence: Sequence[int], shared: int) -> list[int]:
        """The nodes that predict `sequence` from where it leaves the trunk, after `shared`."""
        node = shared - 1
        path = [node] if shared else []  # nothing predicts a first token
        for position in range(shared, len(sequence) - 1):
            key = (node, sequence[position])
            if key not in self._nodes:
                self._nodes[key] = self.trunk + len(self.tokens)
                self.tokens.append(sequence[position])
                self.positions.append(position)
            node = self._nodes[key]
            path.append(node)
        return path

    def visible(self) -> NDArray[np.bool_]:
        """[new nodes, all nodes]: each sees itself and its ancestors."""
        seen = np.zeros((len(self.tokens), self.trunk + len(self.tokens)), dtype=np.bool_)
        for (parent, _), node in self._nodes.items():
            row = seen[node - self.trunk]
            if parent < self.trunk:
                row[: parent + 1] = True
            else:
                row[:] = seen[parent - self.trunk]
            row[node] = True
        return seen
