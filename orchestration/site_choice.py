"""Where a command runs, from its options, its environment and its folder."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from core.errors import InputError
from orchestration.cluster.processes import joined_clusters, own_cluster
from orchestration.cluster.sites import AttachedCluster, Site, ThisMachine
from orchestration.progress import say
from orchestration.remote.cluster_file import find_cluster_file, read_cluster_file
from orchestration.remote.remote_cluster import RemoteCluster
from orchestration.run_files import LARGE_FOLDERS
from orchestration.run_folder import RunFolder, open_run

AnySite = Site | RemoteCluster


@contextmanager
def chosen_site(cluster: Path | None, local: bool) -> Iterator[AnySite]:
    with ExitStack() as stack:
        site = _choose(cluster, local, stack)
        say(f"Running on {site.where}.")
        yield site


def run_at(site: AnySite, out: Path | str, resume: bool) -> AbstractContextManager[RunFolder]:
    """The run's folder. A job fetches its own checkpoints from a URI."""
    return open_run(out, resume, () if isinstance(site, Site) else LARGE_FOLDERS)


def _choose(cluster: Path | None, local: bool, stack: ExitStack) -> AnySite:
    if cluster and local:
        raise InputError("--cluster and --local don't go together. Drop one.")
    if cluster:
        return RemoteCluster(read_cluster_file(cluster))
    named = os.environ.get("RAY_ADDRESS", "")
    if local or named == "local":
        return ThisMachine(["--local"] * local)
    if named:
        return AttachedCluster(_address(named), stack)
    if address := own_cluster():
        return AttachedCluster(address, stack)
    file = find_cluster_file()
    return RemoteCluster(file) if file else ThisMachine()


def _address(named: str) -> str:
    joined = joined_clusters()
    if "://" in named or not joined:
        problem = "is not a head's HOST:PORT" if joined else "is set"
        raise InputError(
            f"RAY_ADDRESS {problem}{', but this machine is not a node of a cluster' * (not joined)}"
            ". Name the cluster's file with --cluster, or add --local to run on this machine."
        )
    if named != "auto":
        return named
    if not (address := own_cluster()) and len(joined) > 1:
        raise InputError(f"Set RAY_ADDRESS to one of {', '.join(sorted(joined))}, and not to auto.")
    return address or joined.pop()
