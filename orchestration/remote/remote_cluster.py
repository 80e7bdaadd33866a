"""A run as a Ray job, from the operator's side: send it, follow it, and bring it back."""

import os
import threading
import time
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Literal
from uuid import uuid4

from pydantic import BaseModel, Field, ValidationError

from core.errors import InputError, MithridateError
from core.storage import FORMAT_VERSION, write_text
from orchestration.cluster.parcels import MODELS_FOLDER, Parcel, local_folders
from orchestration.cluster.placement import Cluster
from orchestration.commands import InterruptedRunError
from orchestration.progress import say
from orchestration.react.checkpoints import prune
from orchestration.remote.cluster_file import ClusterFile
from orchestration.remote.head import Head
from orchestration.remote.link import LinkError
from orchestration.remote.protocol import JOBS_FOLDER, ORDER_FILE, RUN_FOLDER, Kind, Order, Report
from orchestration.run_files import (
    CHECKPOINTS_FOLDER,
    CONFIG_FILE,
    JOB_FILE,
    LARGE_FOLDERS,
    METRICS_FILE,
)
from orchestration.run_folder import RunFolder
from orchestration.scoring.ledger import LEDGER_FILE

_RECONNECT_SECONDS = 300
_COPY_SECONDS = 5
_STORAGE_VARIABLES = "AWS_"


class Ticket(BaseModel):
    """Kept in the run's folder until the job has ended and all of its work is back."""

    format_version: int = FORMAT_VERSION
    job: str = Field(pattern=r"^mithridate-[0-9a-f]+$")  # it goes into commands on the head
    cluster: str

    @property
    def folder(self) -> str:
        return f"{JOBS_FOLDER}/{self.job}"


class RemoteCluster:
    def __init__(self, file: ClusterFile) -> None:
        self.file, self._head = file, Head(file)
        host = f" at {file.head}" * bool(file.head)
        self.where = f"the cluster {file.name}{host}, from {file.path}"
        self.options = ["--cluster", str(file.path)]
        self._cluster: Cluster | None = None

    def survey(self) -> Cluster:
        self._cluster = self._cluster or self._head.survey()
        return self._cluster

    def rejoin(self, folder: RunFolder) -> None:
        """See the folder's earlier job to its end, if it has one."""
        if not (path := folder.path / JOB_FILE).exists():
            return
        try:
            ticket = Ticket.model_validate_json(path.read_bytes())
        except ValidationError:
            raise InputError(f"{folder.name_of(JOB_FILE)} is damaged. Delete it.") from None
        if ticket.cluster != self.file.identity:
            raise InputError(
                f"This run's job is on another cluster, {ticket.cluster}. Name that one with "
                f"--cluster. If it is gone, delete {folder.name_of(JOB_FILE)}."
            )
        try:
            with closing(self._head.ask("follow", ticket.job, 1 << 60)) as reports:
                first = next(reports, Report())
        except LinkError as error:
            raise self._head.silent(error) from None
        if first.ending in (None, "succeeded"):
            say(f"Attaching to the job {ticket.job}.")
            self._see_through(ticket, folder)
        else:  # and what the user asks for is to go on
            say(first.failure.message if first.failure else "Ray no longer has this run's job.")
            self._collect(ticket, folder, first.abrupt)

    def run(
        self,
        folder: RunFolder,
        kind: Kind,
        work: BaseModel,
        models: Iterable[str],
        secrets: Iterable[str] = (),
    ) -> None:
        """`secrets` names the environment variables that the job needs."""
        ticket = Ticket(job=f"mithridate-{uuid4().hex[:16]}", cluster=self.file.identity)
        parcels = {name: Parcel.of(path) for name, path in local_folders(models).items()}
        uri = folder.mirror.uri if folder.mirror else None
        if uri and uri.startswith("s3"):
            secrets = [*secrets, *(each for each in os.environ if _is_for_storage(each))]
        order = Order(
            kind=kind,
            work=work.model_dump_json(),
            name=folder.name,
            uri=uri,
            folders={name: f"{MODELS_FOLDER}/{each.key}" for name, each in parcels.items()},
            secrets={name: os.environ[name] for name in secrets if name in os.environ},
        )
        write_text(folder.path / JOB_FILE, ticket.model_dump_json())
        folder.publish(must=True)
        link = self._head.link
        try:
            for name, parcel in parcels.items():
                link.send([str(parcel.folder / file) for file in parcel.sizes], order.folders[name])
            sources = ["--exclude=.*", "--exclude=damaged-*", f"{folder.path.resolve()}/"]
            link.send(sources, f"{ticket.folder}/{RUN_FOLDER}")
            link.call(f"cat > {ticket.folder}/{ORDER_FILE}", order.model_dump_json().encode())
            self._head.do("submit", ticket.job)
        except LinkError as error:
            raise MithridateError(f"The job couldn't be sent to the head ({error}).") from None
        say(f"It runs as the job {ticket.job}, which goes on if this connection drops.")
        self._see_through(ticket, folder)

    def _see_through(self, ticket: Ticket, folder: RunFolder) -> None:
        with self._copying(ticket, folder):
            last = self._follow(ticket)
        try:
            self._collect(ticket, folder, last.abrupt)
        except MithridateError:
            if last.failure:  # which may say where the job has kept its work
                say(last.failure.message)
            raise
        if last.ending == "unknown":
            raise MithridateError(
                f"Ray has stopped on the head. Start it again with `ray up {self.file.path}`."
            )
        if last.failure:
            error = last.failure.error()
            code = last.exit_code or 1
            error.exit_code = code if code > 0 else 128 - code  # as a shell reports a signal
            raise error

    def _follow(self, ticket: Ticket) -> Report:
        seen, heard_at, is_lost = 0, time.monotonic(), False
        stop: Literal["no", "wanted", "sent"] = "no"
        while True:
            try:
                if is_lost:
                    time.sleep(2)
                if stop == "wanted":
                    self._head.do("stop", ticket.job)
                    stop = "sent"
                for report in self._head.ask("follow", ticket.job, seen):
                    if is_lost:
                        say("Connected again.")
                    heard_at, is_lost = time.monotonic(), False
                    if report.line is not None:
                        say(report.line)
                        seen += 1
                    if report.ending:
                        return report
                raise LinkError("it closed", 255)
            except KeyboardInterrupt:
                if stop != "no" or is_lost:
                    raise InterruptedRunError("Left the job to itself.") from None
                stop = "wanted"
                say("Stopping the job. Press Ctrl-C again to leave without waiting.")
            except LinkError as error:
                if not is_lost:  # from now, since this machine may have been asleep
                    heard_at, is_lost = time.monotonic(), True
                    say(f"The connection to the head is lost ({error}). Trying again.")
                if time.monotonic() - heard_at > _RECONNECT_SECONDS:
                    raise MithridateError(
                        "The head doesn't answer. If it is up, the job is still running. If it is "
                        f"gone, start another with `ray up {self.file.path}`."
                    ) from None

    @contextmanager
    def _copying(self, ticket: Ticket, folder: RunFolder) -> Iterator[None]:
        """Bring back what the job saves as it goes, so that losing the head loses little."""
        done = threading.Event()

        def keep_copying() -> None:
            pause = 1.0
            while not folder.mirror and not done.wait(pause):
                with suppress(LinkError, OSError):
                    self._bring_back(ticket, folder.path, saved_only=True)
                pause = min(2 * pause, _COPY_SECONDS)

        thread = threading.Thread(target=keep_copying, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
        thread.join()

    def _bring_back(self, ticket: Ticket, path: Path, saved_only: bool) -> None:
        # Results come only at the end, or the run could look finished with part of them missing.
        options = ["--exclude=.*", f"--exclude={LEDGER_FILE}*", f"--exclude={JOB_FILE}"]
        if saved_only:
            options += ["--exclude=/detector", "--exclude=/*.parquet", "--exclude=/metrics.json"]
        self._head.link.receive(f"{ticket.folder}/{RUN_FOLDER}", path, *options)
        if (path / CONFIG_FILE).exists():  # as many as the head keeps, or they would come again
            recovery = tomllib.loads((path / CONFIG_FILE).read_text("utf-8"))["recovery"]
            keep = 1 if (path / METRICS_FILE).exists() else recovery["keep_checkpoints"]
            prune(path / CHECKPOINTS_FOLDER, keep)

    def _collect(self, ticket: Ticket, folder: RunFolder, abrupt: bool) -> None:
        """Take an ended job's work, and leave none of the texts on the head."""
        try:
            if folder.mirror:
                folder.mirror.pull(folder.path, LARGE_FOLDERS)
            if abrupt or not folder.mirror:  # the head may have more than reached the URI
                # A new head has no such folder.
                self._head.link.call(f"umask 077 && mkdir -p {ticket.folder}/{RUN_FOLDER}")
                self._bring_back(ticket, folder.path, saved_only=False)
            self._head.link.call(f"rm -rf {ticket.folder}")
        except LinkError as error:
            raise MithridateError(
                f"The job has ended, but can't be brought back ({error})."
            ) from None
        (folder.path / JOB_FILE).unlink(missing_ok=True)
        folder.publish(must=True)


def _is_for_storage(variable: str) -> bool:
    """Keys and addresses. A profile or a file's path would mean nothing on the head."""
    return variable.startswith(_STORAGE_VARIABLES) and not variable.endswith(
        ("PROFILE", "FILE", "BUNDLE")
    )
