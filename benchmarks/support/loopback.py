"""A real cluster of several Ray nodes, all on this machine's loopback."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

from huggingface_hub.constants import HF_HOME

from orchestration.cluster.placement import GIB
from orchestration.session import private_home, starting_in

# A lost node is noticed in two seconds, and not twenty.
_QUICK = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "health_check_failure_threshold": 3,
}


class Nodes:
    """Each has a home folder of its own. They share only the hub's cache, to spare downloads."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.homes = folder, list[Path]()
        self._cluster = import_module("ray.cluster_utils").Cluster(shutdown_at_exit=False)

    @property
    def address(self) -> str:
        return str(self._cluster.address)

    @property
    def live(self) -> list[Any]:
        return list(self._cluster.list_all_nodes())

    def add(self, cpus: int = 1, memory: float = 8 * GIB) -> Any:
        """The first is the head."""
        (home := self.folder / f"home-{len(self.homes)}").mkdir()
        options = {} if self.homes else {"include_dashboard": False, "_system_config": _QUICK}
        self.homes.append(home)
        variables = {"RAY_TMPDIR": str(self.folder), "HF_HOME": HF_HOME, "CUDA_VISIBLE_DEVICES": ""}
        with starting_in(str(home)), patch.dict(os.environ, variables):
            return self._cluster.add_node(num_cpus=cpus, memory=int(memory), **options)

    def kill(self, node: Any) -> None:
        self._cluster.remove_node(node, allow_graceful=False)

    def close(self) -> None:
        for node in self.live[::-1]:
            self.kill(node)


@contextmanager
def loopback_nodes() -> Iterator[Nodes]:
    with private_home() as folder:
        nodes = Nodes(Path(folder))
        try:
            yield nodes
        finally:
            nodes.close()
