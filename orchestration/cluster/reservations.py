"""A placement's shares, held as Ray placement groups, which other runs and the autoscaler see."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any
from uuid import uuid4

from core.errors import InputError, MithridateError
from orchestration.cluster.placement import (
    Cluster,
    Placement,
    ScoringRequest,
    Share,
    TrainingRequest,
    place,
)
from orchestration.progress import say
from orchestration.session import ray

_PREFIX = "mithridate"
_PATIENT_SECONDS = 15
_SHORT_SECONDS = 600  # for a lost node to come back

Groups = Mapping[str, Mapping[str, Any]]


def on_node(node_id: str) -> dict[str, Any]:
    """Ray's options for work that claims nothing, and must run on that node."""
    strategy = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(node_id, soft=False)
    return {"num_cpus": 0, "scheduling_strategy": strategy}


def all_groups() -> Groups:
    return dict(ray.util.placement_group_table())


def count_rivals(groups: Groups, run: str) -> int:
    """How many other runs there are, if any of them is waiting for room. Otherwise 0."""
    others, is_wanted = set(), False
    for group in groups.values():
        prefix, _, rest = group["name"].partition("/")
        other = rest.partition("/")[0]
        if prefix == _PREFIX and other != run and group["state"] != "REMOVED":
            others.add(other)
            is_wanted |= group["state"] != "CREATED"
    return len(others) * is_wanted


def has_training(groups: Groups) -> bool:
    return any(
        group["name"].startswith(f"{_PREFIX}/")
        and group["state"] != "REMOVED"
        and len(group["bundles"]) > 1
        for group in groups.values()
    )


class Reservation:
    """All of the shares, or none: two runs can't each hold half and wait for the rest."""

    def __init__(self, run: str, shares: Mapping[str, Share]) -> None:
        self._shares, self._name = shares, f"{_PREFIX}/{run}/{uuid4().hex}"
        self._roles = [role for role, share in shares.items() if not share.by_driver]
        bundles = [
            {"CPU": share.cpus, "GPU": share.gpus, "memory": share.memory}
            for share in map(shares.__getitem__, self._roles)
        ]
        self._group = ray.util.placement_group(bundles, "PACK", self._name)

    def options(self, role: str, threads: int) -> dict[str, Any]:
        """Ray's options for an actor or a task in that share."""
        share = self._shares[role]
        variables = {
            "OMP_NUM_THREADS": str(threads),  # Ray would say 1
            # Ray reuses a process only for the same variables, so models stay on their own GPU.
            "MITHRIDATE_RESERVATION": self._name,
        }
        if not share.gpus:
            variables["CUDA_VISIBLE_DEVICES"] = ""
        options = {"runtime_env": {"env_vars": variables}}
        if share.by_driver:
            return options | on_node(ray.get_runtime_context().get_node_id())
        strategy = ray.util.scheduling_strategies.PlacementGroupSchedulingStrategy(
            self._group, self._roles.index(role)
        )
        claims = {"num_cpus": share.cpus, "num_gpus": share.gpus, "scheduling_strategy": strategy}
        return options | claims

    def node(self, groups: Groups) -> str:
        """Where its first share is. Empty while it is waited for, as after that node is lost."""
        group = groups.get(self._group.id.hex())
        return group["bundles_to_node_id"][0] if group and group["state"] == "CREATED" else ""

    def is_held(self) -> bool:
        return bool(ray.util.placement_group_table(self._group)["state"] == "CREATED")

    def wait(self, seconds: int) -> bool:
        return bool(self._group.wait(seconds))

    def release(self) -> None:
        ray.util.remove_placement_group(self._group)


class Planner:
    """A request's placement, as the cluster changes under a run."""

    def __init__(
        self, survey: Callable[[], Cluster], request: TrainingRequest | ScoringRequest
    ) -> None:
        self.run = uuid4().hex
        self._survey, self._request = survey, request
        self.cluster = survey()
        self.placement = place(self.cluster, request)
        self._short_since: float | None = None
        self._waiting_since: float | None = None

    def update(self, is_working: bool = False, **company: Any) -> Placement:
        """`company` is what a fan-out sees of other runs. While it `is_working`, it goes on."""
        if self.cluster.private:
            return self.placement
        request, self.cluster = self._request, self._survey()
        if isinstance(request, ScoringRequest):
            request = replace(request, begun=True, **company)
        try:
            self.placement, self._short_since = place(self.cluster, request), None
        except InputError as error:
            if is_working:
                return self.placement
            if self._short_since is None:
                self._short_since = time.monotonic()
                say(f"The cluster has shrunk. {error} Waiting {_SHORT_SECONDS // 60} minutes.")
            if time.monotonic() - self._short_since > _SHORT_SECONDS:
                raise MithridateError(f"The cluster is still too small. {error}") from None
        return self.placement

    def note_waiting(self, is_waiting: bool) -> None:
        """Say, once for each wait, why nothing is happening."""
        if not is_waiting:
            self._waiting_since = None
        elif self._waiting_since is None:
            self._waiting_since = time.monotonic()
        elif time.monotonic() - self._waiting_since > _PATIENT_SECONDS:
            self._waiting_since = float("inf")
            whom = "the autoscaler, or for " * bool(self.cluster.spare)
            say(f"Waiting for {whom}other work on the cluster to make room. See `ray status`.")

    def reserve(self) -> tuple[Reservation, Placement]:
        """Wait until the placement is held."""
        placement = self.update()
        reservation = Reservation(self.run, placement.shares)
        while not reservation.wait(2):
            self.note_waiting(True)
            if self.update() != placement:
                reservation.release()
                placement = self.placement
                reservation = Reservation(self.run, placement.shares)
        self.note_waiting(False)
        return reservation, placement
