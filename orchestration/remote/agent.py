"""The operator's agent on the head. It uses the Jobs API there, so that port and token stay home.

python -m orchestration.remote.agent survey | submit JOB | follow JOB LINES_SEEN | stop JOB
"""

import os
import shlex
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from core.errors import InputError, MithridateError
from orchestration.cluster.processes import own_cluster
from orchestration.cluster.release import code_digests
from orchestration.cluster.sites import AttachedCluster
from orchestration.progress import redirect_remarks
from orchestration.remote.protocol import JOBS_FOLDER, MARK, Failure, Report

_POLL_SECONDS = 0.5
_SAVE_SECONDS = 3600  # for a stopped job to end its step
_START_OF_LOG = "Running entrypoint for job "


def _survey() -> None:
    if not (address := own_cluster()):
        raise InputError("Ray isn't running there.")
    with ExitStack() as stack, redirect_remarks(lambda line: Report(line=line).send()):
        Report(cluster=AttachedCluster(address, stack).survey(), code=code_digests()).send()


def _jobs() -> Any:
    from orchestration.session import jobs_client

    if not (address := own_cluster()):
        raise ConnectionError("Ray isn't running")
    return jobs_client(address)


def _submit(job: str) -> None:
    folder = Path.home() / JOBS_FOLDER / job
    command = [sys.executable, "-P", "-m", "orchestration.remote.job", str(folder)]
    _jobs().submit_job(
        entrypoint=f"exec {shlex.join(command)}",
        submission_id=job,
        runtime_env={"env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": str(_SAVE_SECONDS)}},
    )


def _follow(job: str, seen: str) -> None:
    """Ends with the job, or with an ending of "unknown" if Ray has stopped or been restarted."""
    from orchestration.session import ray

    sent, client = int(seen), None
    while True:
        try:
            client = client or _jobs()
            details = client.get_job_info(job)
            has_begun = details.status != "PENDING"
            log = client.get_job_logs(job) if has_begun else ""
        except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            if own_cluster() and "does not exist" not in str(error):
                raise  # the operator will try again
            Report(ending="unknown", abrupt=True).send()
            return
        lines = log.partition(_START_OF_LOG)[2].split("\n")[1:-1]
        for line in [each for each in lines if not each.startswith(MARK)][sent:]:
            Report(line=line).send()
            sent += 1
        if details.status.is_terminal():
            _ending(details, lines).send()
            return
        Report().send()
        time.sleep(_POLL_SECONDS + len(log) / 200_000)  # Ray sends the whole log each time


def _ending(details: Any, lines: list[str]) -> Report:
    for line in reversed(lines):
        if line.startswith(MARK):  # the job's last word, since Ray keeps no code for one it stops
            return Report.model_validate_json(line.removeprefix(MARK))
    code = 130 if details.status == "STOPPED" else details.driver_exit_code
    cause = (details.message or "").partition(", last available logs")[0].partition("\n")[0]
    failure = Failure.of(MithridateError(f"The job ended abruptly: {cause or details.status}."))
    return Report(ending="failed", abrupt=True, exit_code=code, failure=failure)


def _stop(job: str) -> None:
    _jobs().stop_job(job)


def main(action: str, *arguments: str) -> None:
    os.environ["no_proxy"] = "*"  # or the token would go to a proxy
    for name in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS"):
        os.environ.pop(name, None)
    actions: dict[str, Any] = {
        "survey": _survey,
        "submit": _submit,
        "follow": _follow,
        "stop": _stop,
    }
    try:
        actions[action](*arguments)
    except MithridateError as error:
        Report(failure=Failure.of(error)).send()


if __name__ == "__main__":
    main(*sys.argv[1:])
