"""The one way that Ray is started: on this machine, for this process alone.

Left to its defaults Ray listens on every interface, trusts any client, reports usage, and asks
cloud metadata addresses where it runs.
"""

import logging
import os
import secrets
import site
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from orchestration.janitor import watched_folder

# Ray reads some of these as it is imported, so it must be imported from here.
if "ray" in sys.modules and os.environ.get("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER") != "0":
    raise ImportError(
        "Import orchestration.session before ray, or Ray would be open to the network."
    )
os.environ.update(
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # loopback only, on Linux too
    RAY_USAGE_STATS_ENABLED="0",
    RAY_USAGE_STATS_REPORT_URL="disabled",
    RAY_AUTH_MODE="token",
    RAY_ENABLE_UV_RUN_RUNTIME_ENV="0",
    RAY_task_events_report_interval_ms="0",  # or Ray keeps a record of each task in memory
)
os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))

import ray

__all__ = ["local_ray", "ray"]


@contextmanager
def _home_at(folder: str) -> Iterator[None]:
    real = os.environ.get("HOME")
    os.environ["HOME"] = folder
    try:
        yield
    finally:
        if real is None:
            del os.environ["HOME"]
        else:
            os.environ["HOME"] = real


@contextmanager
def local_ray(cpus: int, gpus: int) -> Iterator[Path]:
    """A private Ray and its folder, with none of its processes or files left afterwards."""
    worker_variables = {
        "HOME": str(Path.home()),
        "TRANSFORMERS_VERBOSITY": "error",
        "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    }
    # Ray's sockets go in this folder, and their paths must be short.
    parent = "/tmp" if os.name == "posix" else None
    with watched_folder(parent) as home:
        # Ray skips its metadata probe only if this file is in the home folder.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        try:
            # Or packages installed with `pip install --user` would vanish with the real home.
            os.environ.setdefault("PYTHONUSERBASE", site.getuserbase())
            # Workers import from the current folder first, which may hold another `core`.
            imports_from_here = bool({"", str(Path.cwd())} & set(sys.path))
            with _home_at(home), chdir("." if imports_from_here else home):
                ray.init(
                    address="local",
                    num_cpus=cpus,
                    num_gpus=gpus,
                    include_dashboard=False,
                    log_to_driver=False,
                    logging_level=logging.ERROR,
                    runtime_env={"env_vars": worker_variables},
                    _temp_dir=home,
                )
            yield Path(home)
        finally:
            ray.shutdown()
