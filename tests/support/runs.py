"""Real runs of our commands, in processes of their own."""

import os
import socket
import subprocess
import sys
import time
import uuid
from contextlib import suppress

import psutil
from pyarrow import parquet

PATIENCE = 400
REACT = "orchestration.react_run"


def wait_until(condition, pause=0.02):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause)
    return value


class Run:
    def __init__(
        self, cwd, *arguments, python=sys.executable, module=REACT, within=(), **variables
    ):
        self._mark = uuid.uuid4().hex
        self._logs = [cwd / f"{self._mark}.{stream}" for stream in ("out", "err")]
        self._seen = set()
        with self._logs[0].open("w") as out, self._logs[1].open("w") as err:
            self.process = subprocess.Popen(
                [*within, python, "-m", module, *map(str, arguments)],
                cwd=cwd,
                stdout=out,
                stderr=err,
                # The promises about weights are for CPUs.
                env=os.environ | {"CUDA_VISIBLE_DEVICES": "", **variables},
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()

    stdout = property(lambda self: self._logs[0].read_text())
    stderr = property(lambda self: self._logs[1].read_text())

    def processes(self):
        """The driver and every descendant yet seen that is still running, orphans included."""
        with suppress(psutil.NoSuchProcess):
            driver = psutil.Process(self.process.pid)
            self._seen |= {driver, *driver.children(recursive=True)}
        alive = []
        for process in self._seen:
            with suppress(psutil.NoSuchProcess):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    alive.append(process)
        return alive

    def actor(self, role):
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                if f"ray::{role.title()}Service" in " ".join(process.cmdline()):
                    return process
        return None

    def wait_for(self, condition, pause=0.02):
        def check():
            assert self.process.poll() is None, self.stderr
            return condition()

        value = wait_until(check, pause)
        self.processes()
        return value

    def finish(self, code=0):
        wait_until(lambda: not self.processes() or self.process.poll() is not None, pause=0.5)
        assert self.process.wait() == code, self.stderr
        assert "Traceback" not in self.stderr, self.stderr
        wait_until(lambda: not self.processes())
        return self


def same_as(finished, out):
    for name, varies in (("rewrites.parquet", []), ("steps.parquet", ["seconds"])):
        ours, theirs = (parquet.read_table(each / name) for each in (out, finished.out))
        assert ours.drop_columns(varies).to_pylist() == theirs.drop_columns(varies).to_pylist()
    return (out / "detector/model.safetensors").read_bytes() == finished.weights


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def saved_step(folder):
    names = [path.name for path in (folder / "checkpoints").glob("step-*")]
    return max((int(name.removeprefix("step-")) for name in names), default=0)
