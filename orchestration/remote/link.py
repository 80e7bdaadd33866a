"""Commands on a cluster's head, and files to and from it: by SSH and rsync, as `ray up` goes."""

import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

import yaml

from core.errors import InputError, MithridateError, in_brief
from orchestration.cluster.processes import own_cluster
from orchestration.remote.cluster_file import ClusterFile

# Where cluster.yaml installs the project. A command over SSH doesn't get the user's own PATH.
_PYTHON = 'PATH="$HOME/.mithridate/venv/bin:$PATH" python3'
_SSH_OPTIONS = {
    "BatchMode": "yes",
    "ConnectTimeout": "10",
    "ServerAliveInterval": "5",
    "ServerAliveCountMax": "3",
    "StrictHostKeyChecking": "accept-new",  # texts don't go to a host whose key has changed
    "LogLevel": "ERROR",
}


class LinkError(MithridateError):
    """A command on the head, or a copy, that failed."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.is_unreachable = code == 255  # SSH's own failure


@dataclass(frozen=True)
class Link:
    host: str  # empty on the head itself
    ssh: tuple[str, ...] = ()

    @classmethod
    def to(cls, file: ClusterFile) -> Self:
        is_head = _is_head_of(file)
        for program in ["rsync"] + ["ssh"] * (not is_head):
            if not shutil.which(program):
                raise InputError(f"Using a cluster takes {program}, as `ray up` does. Install it.")
        if is_head:
            return cls("")
        host, auth = (file.head, file.config["auth"]) if file.head else _ask_cloud(file)
        options = dict(_SSH_OPTIONS, User=auth["ssh_user"])
        key: tuple[str, ...] = ()
        if auth.get("ssh_private_key"):
            key = ("-i", str(Path(auth["ssh_private_key"]).expanduser()))
            options["IdentitiesOnly"] = "yes"
        if auth.get("ssh_proxy_command"):
            options["ProxyCommand"] = auth["ssh_proxy_command"]
        return cls(host, ("ssh", *key, *(f"-o{name}={value}" for name, value in options.items())))

    @property
    def python(self) -> str:
        return _PYTHON if self.host else shlex.quote(sys.executable)

    @contextmanager
    def shell(self, command: str, given: bytes = b"") -> Iterator[IO[bytes]]:
        """Yield the output of `command`, run in the head's home folder."""
        words = [*self.ssh, "--", self.host, command] if self.host else ["sh", "-c", command]
        with _running(words, given, None if self.host else Path.home()) as output:
            yield output

    def call(self, command: str, given: bytes = b"") -> None:
        with self.shell(command, given) as output:
            output.read()

    def send(self, sources: Sequence[str], target: str) -> None:
        """`target` is a folder under the head's home."""
        self.call(f"umask 077 && mkdir -p {shlex.quote(target)}")
        self._rsync("--copy-links", *sources, self._there(target))

    def receive(self, source: str, target: Path, *options: str) -> None:
        # Files take their names at the end, so that a copy cut short leaves the folder as it was.
        self._rsync("--delay-updates", *options, self._there(source), f"{target.resolve()}/")

    def _there(self, folder: str) -> str:
        if not self.host:
            return f"{Path.home() / folder}/"
        return f"[{self.host}]:{folder}/" if ":" in self.host else f"{self.host}:{folder}/"

    def _rsync(self, *arguments: str) -> None:
        shell = ["-e", shlex.join(self.ssh)] if self.host else []
        with _running(["rsync", "--recursive", "--times", *shell, *arguments], b"", None) as output:
            output.read()


@contextmanager
def _running(words: Sequence[str], given: bytes, folder: Path | None) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as inputs, tempfile.TemporaryFile() as errors:
        inputs.write(given)
        inputs.seek(0)
        # In a session of its own: what Ctrl-C means is for us to say.
        with subprocess.Popen(
            words,
            stdin=inputs,
            stdout=subprocess.PIPE,
            stderr=errors,
            cwd=folder,
            start_new_session=True,
        ) as process:
            assert process.stdout
            try:
                yield process.stdout
            except BaseException:
                process.terminate()
                raise
        if process.returncode:
            errors.seek(0)
            lines = errors.read().decode(errors="replace").strip().splitlines()
            # rsync's last line only sums up.
            cause = " ".join(lines[:1] if words[0] == "rsync" else lines[-2:])
            raise LinkError(cause[:400] or f"exit code {process.returncode}", process.returncode)


def _is_head_of(file: ClusterFile) -> bool:
    with suppress(OSError, yaml.YAMLError):
        path = Path.home() / "ray_bootstrap_config.yaml"
        launched = ClusterFile(path, yaml.safe_load(path.read_bytes()) or {})
        return launched.identity == file.identity and bool(own_cluster())
    return False


def _ask_cloud(file: ClusterFile) -> tuple[str, dict[str, Any]]:
    """The head's address, and the key that `ray up` made for it."""
    from orchestration.session import launcher

    try:
        with redirect_stdout(sys.stderr):
            address = launcher().get_head_node_ip(file.config)
            return address, launcher().bootstrap_config(file.config)["auth"]
    except Exception as error:  # each cloud's library has its own
        raise LinkError(in_brief(error), 255) from None
