"""What passes between the operator's machine, the agent on the head, and the job."""

import sys
from typing import Literal, Self

from pydantic import BaseModel

from core.errors import HopelessRunError, InputError, MithridateError
from orchestration.cluster.placement import Cluster
from orchestration.commands import InterruptedRunError

JOBS_FOLDER = ".mithridate/jobs"  # in the head's home; in it, a folder for each job
ORDER_FILE = "order.json"
RUN_FOLDER = "run"
MARK = "mithridate-message: "  # a login may print lines of its own

Kind = Literal["training", "scoring", "experiment"]
_KINDS = {
    kind.__name__: kind
    for kind in (InputError, HopelessRunError, InterruptedRunError, MithridateError)
}


class Order(BaseModel):
    """What a job is to do. It is planned already, from files that the job never sees."""

    kind: Kind
    work: str  # the JSON of that kind's plan
    name: str  # of the run, as its user knows it
    uri: str | None  # if the job is to keep the run there
    folders: dict[str, str]  # each local model's copy, under the head's home
    secrets: dict[str, str]  # environment variables


class Failure(BaseModel):
    kind: str
    message: str

    @classmethod
    def of(cls, error: MithridateError) -> Self:
        kind = next(name for name, each in _KINDS.items() if isinstance(error, each))
        return cls(kind=kind, message="\n".join([str(error), *getattr(error, "__notes__", [])]))

    def error(self) -> MithridateError:
        return _KINDS[self.kind](self.message)


class Report(BaseModel):
    """One line from the agent. An empty one says that the job is still there."""

    line: str | None = None  # of the job's log
    cluster: Cluster | None = None
    code: dict[str, str] = {}
    ending: Literal["succeeded", "failed", "unknown"] | None = None
    abrupt: bool = False  # the job had no chance to tidy up
    exit_code: int | None = None
    failure: Failure | None = None

    def send(self) -> None:
        print(MARK + self.model_dump_json(exclude_defaults=True), file=sys.__stdout__, flush=True)
