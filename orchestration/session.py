"""The one way that Ray is started, for this process alone, or that a cluster is joined.

Left to its defaults Ray listens on every interface, trusts any client, reports usage, and asks
cloud metadata addresses where it runs.
"""

import logging
import os
import secrets
import site
import socket
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from core.errors import InputError
from orchestration.janitor import watched_folder

os.environ.setdefault("MITHRIDATE_CLUSTER_AUTH_MODE", os.environ.get("RAY_AUTH_MODE", "token"))
# Ray reads some of these as it is imported, so it must be imported from here.
os.environ.update(
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # loopback only, on Linux too
    RAY_USAGE_STATS_ENABLED="0",
    RAY_USAGE_STATS_REPORT_URL="disabled",
    RAY_AUTH_MODE="token",
    RAY_ENABLE_UV_RUN_RUNTIME_ENV="0",
    RAY_task_events_report_interval_ms="0",  # or Ray keeps a record of each task in memory
)

import ray

__all__ = [
    "attached_ray",
    "jobs_client",
    "launcher",
    "local_ray",
    "private_home",
    "ray",
    "starting_in",
]
_ANSWER_SECONDS = 10


@contextmanager
def private_home() -> Iterator[str]:
    """A folder for a Ray on this machine, which goes afterwards, as do all of its processes."""
    if ray._private.ray_constants.ENABLE_RAY_CLUSTER:
        raise RuntimeError(
            "Import orchestration.session before ray, or Ray would be open to the network."
        )
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    # Or packages installed with `pip install --user` would vanish with the real home.
    os.environ.setdefault("PYTHONUSERBASE", site.getuserbase())
    # Ray's sockets go in this folder, and their paths must be short.
    with watched_folder("/tmp" if os.name == "posix" else None) as home:
        yield home


@contextmanager
def starting_in(home: str) -> Iterator[None]:
    """Start nodes with that home, and without the dashboard's agents even if they are installed."""
    # Ray skips its metadata probe only if this file is in the home folder.
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    with (
        patch.dict(os.environ, HOME=home),
        patch.object(ray._private.utils, "get_dashboard_dependency_error", ImportError),
    ):
        yield


def _init(address: str, variables: dict[str, str], **options: Any) -> None:
    quiet = {"TRANSFORMERS_VERBOSITY": "error", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    # Or Ray reports lost workers on standard output, which is for results. We report them too.
    ray._private.worker._worker_logs_enabled = False
    # Workers import from the current folder first, which may hold another `core`.
    imports_from_here = bool({"", str(Path.cwd())} & set(sys.path))
    with chdir("." if imports_from_here else Path(__file__).parent.parent):
        ray.init(
            address=address,
            log_to_driver=False,
            logging_level=logging.ERROR,
            runtime_env={"env_vars": quiet | variables},
            **options,
        )


@contextmanager
def local_ray(cpus: int, gpus: int) -> Iterator[None]:
    variables = {"HOME": str(Path.home())}
    with private_home() as home:
        try:
            with starting_in(home):
                _init(
                    "local",
                    variables,
                    num_cpus=cpus,
                    num_gpus=gpus,
                    _memory=1 << 46,  # placement has checked it, and nothing else runs here
                    include_dashboard=False,
                    _temp_dir=home,
                )
            yield
        finally:
            ray.shutdown()


@contextmanager
def attached_ray(address: str) -> Iterator[None]:
    """Join the cluster of which this machine is a node."""
    cure = "Start it with `ray up`, or add --local to run on this machine alone."
    try:
        parts = urlsplit(f"//{address}")
        # Ray itself would keep trying for minutes.
        socket.create_connection((parts.hostname, parts.port or 0), _ANSWER_SECONDS).close()
    except (OSError, ValueError) as error:
        raise InputError(f"The head at {address} doesn't answer ({error}). {cure}") from None
    if os.environ["MITHRIDATE_CLUSTER_AUTH_MODE"] == "disabled":  # as the user had it
        os.environ["RAY_AUTH_MODE"] = "disabled"
        ray._config.initialize("")  # reads the environment again
    try:
        try:
            _init(address, {})
        except ray.exceptions.AuthenticationError:
            raise InputError(
                f"The cluster at {address} wants its token, in ~/.ray/auth_token or "
                "RAY_AUTH_TOKEN. If it has no authentication, set RAY_AUTH_MODE=disabled."
            ) from None
        except (ConnectionError, RuntimeError) as error:
            cause = str(error.__cause__ or error).partition("\n")[0]
            raise InputError(
                f"The cluster at {address} can't be joined ({cause}). {cure}"
            ) from None
        yield
    finally:
        ray.shutdown()


def jobs_client(address: str) -> Any:
    """On the head."""
    from ray.job_submission import JobSubmissionClient

    return JobSubmissionClient(address)


def launcher() -> Any:
    """What `ray up` is made of."""
    from ray.autoscaler import sdk

    return sdk
