"""A Ray job's own program, which carries out the order in its folder on the head."""

import os
import signal
import sqlite3
import sys
from contextlib import ExitStack
from pathlib import Path

from safetensors import SafetensorError

from core.errors import MithridateError
from orchestration.cluster.sites import AttachedCluster
from orchestration.commands import as_failure
from orchestration.mirror import Mirror
from orchestration.remote.protocol import ORDER_FILE, RUN_FOLDER, Failure, Order, Report
from orchestration.run_folder import RunFolder, mirrored


def _carry_out(home: Path) -> None:
    order = Order.model_validate_json((home / ORDER_FILE).read_bytes())
    (home / ORDER_FILE).unlink()  # it may hold keys
    os.environ.update(order.secrets)
    os.chdir(Path.home())
    moved = {name: Path.home() / copy for name, copy in order.folders.items()}

    from core.models.hub import quieten

    quieten()
    with ExitStack() as stack:
        folder = RunFolder(home / RUN_FOLDER, order.name, is_copied=True)
        if order.uri:
            mirror = Mirror(order.uri)
            mirror.pull(folder.path)
            folder = stack.enter_context(mirrored(mirror, folder.path))
        site = AttachedCluster(os.environ["RAY_ADDRESS"], stack, moved)
        if order.kind == "training":
            from orchestration.react import job as react_job
            from orchestration.react import plan as react_plan

            plan = react_plan.Plan.model_validate_json(order.work)
            react_plan.check_server(plan.record.settings.generator)
            react_job.carry_out(plan, folder, site)
        elif order.kind == "experiment":
            from orchestration.evaluation import experiment_job, grid_plan

            experiment_job.carry_out(grid_plan.Plan.model_validate_json(order.work), folder, site)
        else:
            from orchestration.scoring import work as scoring_work

            scoring_work.carry_out(scoring_work.Work.model_validate_json(order.work), folder, site)


def main(home: Path) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # which is how Ray stops a job
    try:
        _carry_out(home)
    except (MithridateError, KeyboardInterrupt, OSError, SafetensorError, sqlite3.Error) as error:
        failure = as_failure(error)
        Report(ending="failed", exit_code=failure.exit_code, failure=Failure.of(failure)).send()
        raise SystemExit(failure.exit_code) from None
    Report(ending="succeeded").send()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
