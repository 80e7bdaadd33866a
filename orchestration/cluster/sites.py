"""Where a run's driver has Ray: a private one, or a cluster of which its machine is a node."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING

from core.errors import InputError
from core.models.files import Locate
from orchestration.cluster.parcels import local_folders
from orchestration.cluster.placement import Cluster, Placement
from orchestration.run_files import JOB_FILE
from orchestration.run_folder import RunFolder

if TYPE_CHECKING:
    from orchestration.cluster.survey import Survey


class Site(ABC):
    """Ray and torch are imported late, so that a command says at once where it runs."""

    where: str
    options: Sequence[str] = ()  # that choose it again

    @abstractmethod
    def survey(self) -> Cluster: ...

    @abstractmethod
    def session(
        self, placement: Placement, models: Iterable[str]
    ) -> AbstractContextManager[Locate]:
        """Ray, and a way for any of its nodes to find those models."""

    @abstractmethod
    def locator(self, models: Iterable[str], in_passing: bool = False) -> Locate:
        """The same way, within a session, for later models. Some are needed only `in_passing`."""

    def locate(self, model: str) -> str:
        """For the driver itself."""
        return model

    def rejoin(self, folder: RunFolder) -> None:
        if (folder.path / JOB_FILE).exists():
            raise InputError(
                f"A cluster's job may still be at work on {folder.name}. Add its --cluster to "
                f"attach again. To go on without it, delete {folder.name_of(JOB_FILE)}."
            )


def _look_up(folders: Mapping[str, Path], name: str) -> str:
    return str(folders.get(name, name))


class ThisMachine(Site):
    def __init__(self, options: Sequence[str] = ()) -> None:
        self.where, self.options = "this machine", options

    def survey(self) -> Cluster:
        from orchestration.cluster.machine import this_machine

        return this_machine()

    @contextmanager
    def session(self, placement: Placement, models: Iterable[str]) -> Iterator[Locate]:
        from orchestration.session import local_ray

        shares = placement.shares.values()
        # No spare CPUs, or Ray would start a process for each.
        cpus = ceil(placement.workers * sum(share.cpus for share in shares))
        gpus = self.survey().gpus if any(share.gpus for share in shares) else 0
        with local_ray(cpus, gpus):
            yield self.locator(models)

    def locator(self, models: Iterable[str], in_passing: bool = False) -> Locate:
        return partial(_look_up, local_folders(models))


class AttachedCluster(Site):
    def __init__(
        self, address: str, stack: ExitStack, moved: Mapping[str, Path] | None = None
    ) -> None:
        """It stays attached until `stack` closes. `moved` has the folders that a job came with."""
        self.where = f"the Ray cluster at {address}, of which this machine is a node"
        self._address, self._stack, self._moved = address, stack, moved or {}
        self._survey: Survey | None = None

    def survey(self) -> Cluster:
        from orchestration.cluster.survey import Survey
        from orchestration.session import attached_ray

        if not self._survey:
            self._stack.enter_context(attached_ray(self._address))
            self._survey = Survey()
        return self._survey.look()

    @contextmanager
    def session(self, placement: Placement, models: Iterable[str]) -> Iterator[Locate]:
        yield self.locator(models)

    def locator(self, models: Iterable[str], in_passing: bool = False) -> Locate:
        from orchestration.cluster.courier import Courier

        # In a job, a model goes by the user's name for it, or by its copy's.
        names = list(models)
        moved = {name: copy for name, copy in self._moved.items() if {name, str(copy)} & {*names}}
        return Courier.of(local_folders(names) | moved, in_passing)

    def locate(self, model: str) -> str:
        return _look_up(self._moved, model)
