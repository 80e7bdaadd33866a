"""What the nodes of a running cluster have, and what its autoscaler can add."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml

from core.errors import InputError, in_brief
from orchestration.cluster.placement import Cluster, Node
from orchestration.cluster.processes import option_of
from orchestration.cluster.release import check_code, code_digests
from orchestration.cluster.reservations import on_node
from orchestration.progress import say
from orchestration.session import ray

_HEAD = "node:__internal_head__"
_PROBE_SECONDS = 180
_SETUP_SECONDS = 1800  # for a new cluster's workers to install everything
_ANY_MEMORY = 1 << 50


@dataclass
class _Findings:
    code: dict[str, str]
    has_vllm: bool
    gpu_bytes: list[int] = field(default_factory=list)
    has_bf16: bool = False
    autoscaling: dict[str, Any] = field(default_factory=dict)
    launched_at: float = 0


def _all_nodes() -> list[dict[str, Any]]:
    """The dead too."""
    return list(ray.nodes())  # type: ignore[no-untyped-call]


def _probe(has_gpus: bool) -> _Findings:
    found = _Findings(code_digests(), find_spec("vllm") is not None)
    if has_gpus:  # torch is slow to import
        from core.models import hardware

        found.gpu_bytes = hardware.gpu_memory()
        found.has_bf16 = hardware.has_bf16(hardware.best_device())
    address = ray.get_runtime_context().gcs_address  # as this node spells it
    for name, began in option_of("monitor.py", "--autoscaling-config", f"--gcs-address={address}"):
        with suppress(OSError):
            found.autoscaling = yaml.safe_load(Path(name).expanduser().read_bytes())
            found.launched_at = began
    return found


class Survey:
    """Each node is asked once, when it is first seen."""

    def __init__(self) -> None:
        self._asked: dict[str, Any] = {}
        self._found: dict[str, _Findings] = {}
        self._is_first, self._has_dead_gpus = True, False

    def look(self) -> Cluster:
        """The first look waits for every node's answer. Later ones go without, until it comes."""
        if self._is_first:
            self._wait_for_workers()
        nodes = self._answered(wait=self._is_first)
        found = [self._found[each["NodeID"]] for each in nodes]
        with_gpus = [each for each in found if each.gpu_bytes]
        if self._is_first and self._has_dead_gpus and with_gpus:
            raise InputError("Ray would put GPU work on that node too. Mend it, or take it out.")
        self._is_first = False
        workers = [each["Resources"] for each in nodes if _HEAD not in each["Resources"]]
        return Cluster(
            tuple(map(_node, nodes, found)),
            spare_nodes(self._head().autoscaling, workers),
            has_vllm=all(each.has_vllm for each in with_gpus or found),
            has_bf16=bool(with_gpus) and all(each.has_bf16 for each in with_gpus),
        )

    def _head(self) -> _Findings:
        heads = (each for each in self._found.values() if each.autoscaling)
        return next(heads, _Findings({}, False))

    def _wait_for_workers(self) -> None:
        """`ray up` returns once the head is ready, and a plan made then would go without GPUs."""
        self._answered(wait=True)
        head = self._head()
        kinds = head.autoscaling.get("available_node_types", {}).values()
        promised = sum(kind.get("min_workers", 0) for kind in kinds)

        def is_early() -> bool:
            return len(_all_nodes()) == 1 and time.time() < head.launched_at + _SETUP_SECONDS

        if promised and is_early():
            say("Waiting for the first worker to be set up. `ray monitor` shows how that goes.")
            while is_early():
                time.sleep(2)
        if (joined := sum(each["Alive"] for each in _all_nodes()) - 1) < promised:
            say(f"{joined} of the cluster's {promised} workers are up.")

    def _answered(self, wait: bool) -> list[dict[str, Any]]:
        nodes = [each for each in _all_nodes() if each["Alive"]]
        for node in nodes:
            if node["NodeID"] not in self._asked:
                probe: Any = ray.remote(
                    max_calls=1,
                    runtime_env={"env_vars": {"RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES": "1"}},
                    **on_node(node["NodeID"]),
                )(_probe)
                self._asked[node["NodeID"]] = probe.remote("GPU" in node["Resources"])
        for node in nodes:
            if node["NodeID"] not in self._found:
                self._take_answer(node, _PROBE_SECONDS if wait else 0)
        return [each for each in nodes if each["NodeID"] in self._found]

    def _take_answer(self, node: Mapping[str, Any], seconds: float) -> None:
        name = f"the node {node['NodeManagerAddress']}"
        try:
            found = ray.get(self._asked[node["NodeID"]], timeout=seconds)
        except ray.exceptions.GetTimeoutError:
            if seconds:
                raise InputError(
                    f"Ray lists {name}, but it runs no task. Check that the nodes reach one "
                    "another on all of Ray's ports, and `ray status`."
                ) from None
            return
        except ray.exceptions.RayTaskError as error:
            raise InputError(
                f"Mithridate doesn't run on {name}: {in_brief(error.cause)}. "
                "Install it on every node, as `ray up` does."
            ) from None
        except ray.exceptions.RayError:  # it has died, or its worker did
            del self._asked[node["NodeID"]]
            return
        check_code(found.code, name)
        if "GPU" in node["Resources"] and not found.gpu_bytes:
            say(f"PyTorch can't use the GPUs of {name}. Check its driver, and PyTorch's build.")
            self._has_dead_gpus = True
        self._found[node["NodeID"]] = found


def _node(node: Mapping[str, Any], found: _Findings) -> Node:
    has = node["Resources"]
    gpus = int(has.get("GPU", 0)) if found.gpu_bytes else 0
    size = min(found.gpu_bytes, default=0)
    return Node(int(has.get("CPU", 0)), int(has.get("memory", 0)), gpus, size)


def spare_nodes(
    autoscaling: Mapping[str, Any], workers: Sequence[Mapping[str, float]]
) -> tuple[Node, ...]:
    """`workers` has the resources of those that are up. Ray doesn't say which type each is."""
    running = Counter((has.get("CPU", 0), has.get("GPU", 0)) for has in workers)
    limit = autoscaling.get("max_workers", 0)
    spare: list[Node] = []
    for name, kind in autoscaling.get("available_node_types", {}).items():
        has = kind.get("resources", {})
        shape = (has.get("CPU", 0), has.get("GPU", 0))
        most = kind.get("max_workers", 0 if name == autoscaling.get("head_node_type") else limit)
        taken = min(running[shape], most)
        running[shape] -= taken
        if shape[0]:
            node = Node(int(shape[0]), int(has.get("memory", _ANY_MEMORY)), int(shape[1]))
            spare += [node] * (most - taken)
    spare.sort(key=lambda node: (-node.gpus, -node.cpus))
    return tuple(spare[: max(limit - len(workers), 0)])
