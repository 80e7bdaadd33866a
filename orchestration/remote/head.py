"""The agent on a cluster's head, as the operator's machine calls it."""

import shlex
from collections.abc import Generator

from core.errors import InputError, MithridateError
from orchestration.cluster.placement import Cluster
from orchestration.cluster.release import check_code
from orchestration.progress import say
from orchestration.remote.cluster_file import ClusterFile
from orchestration.remote.link import Link, LinkError
from orchestration.remote.protocol import MARK, Report


class Head:
    def __init__(self, file: ClusterFile) -> None:
        self.file = file
        self._link: Link | None = None

    @property
    def link(self) -> Link:
        self._link = self._link or Link.to(self.file)
        return self._link

    def ask(self, *arguments: object) -> Generator[Report, None, None]:
        words = shlex.join(map(str, arguments))
        command = f"{self.link.python} -P -m orchestration.remote.agent {words}"
        with self.link.shell(command) as output:
            for line in output:
                _, mark, report = line.partition(MARK.encode())
                if mark and line.endswith(b"\n"):  # and not cut off with the connection
                    yield Report.model_validate_json(report)

    def do(self, *arguments: object) -> None:
        for report in list(self.ask(*arguments)):
            if report.failure:
                raise report.failure.error()

    def survey(self) -> Cluster:
        try:
            for report in self.ask("survey"):
                if report.line is not None:
                    say(report.line)
                elif report.failure:
                    raise self.unusable(f"can't be used. {report.failure.message}")
                elif report.cluster:
                    check_code(report.code, "the head")
                    return report.cluster
        except LinkError as error:
            raise self.silent(error) from None
        raise self.unusable("gave no answer.")

    def silent(self, error: LinkError) -> MithridateError:
        problem = "doesn't answer" if error.is_unreachable else "can't run Mithridate"
        return self.unusable(f"{problem} ({error}).")

    def unusable(self, problem: str) -> InputError:
        host, path = (
            f" at {self.file.head}" * bool(self.file.head),
            shlex.quote(str(self.file.path)),
        )
        return InputError(
            f"The head{host} {problem} Set the cluster up with `ray up {path}`, or run on this "
            "machine with --local."
        )
