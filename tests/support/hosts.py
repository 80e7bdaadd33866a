"""Two hosts in namespaces of their own, joined by one cable and by nothing else.

Each has its own processes, since `ray up` kills by name, and its own /tmp, which holds its home.
"""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from tests.support.runs import Run, wait_until

HEAD, OPERATOR = "192.0.2.1", "192.0.2.2"
_NAMESPACES = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
_SSHD = "/usr/sbin/sshd"


def filled_in(root, head, key):
    text = (root / "cluster.yaml").read_text()
    values = {"HEAD_ADDRESS": head, "WORKER_ADDRESS": "", "USER": "root", "KEY_FILE": key}
    for name, value in values.items():
        text = text.replace(f"<{name}>", value)
    return text


class Host:
    def __init__(self, folder, pid):
        self.home, self.pid = folder / "home", pid
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        self.within = ["nsenter", f"--target={pid}", "--net", "--pid", "--mount"]
        self.within += ["env", "-i", "-C", "/tmp/home", "HOME=/tmp/home", f"PATH={path}"]

    def call(self, *command):
        done = subprocess.run(
            [*self.within, *command], stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def run(self, *arguments, **options):
        return Run(self.home.parent, *arguments, within=self.within, **options)


@contextmanager
def _host(folder, root):
    (folder / "home").mkdir(parents=True)
    others = [each for each in Path("/etc/passwd").read_text().splitlines() if each[:5] != "root:"]
    (folder / "passwd").write_text("\n".join(["root:x:0:0::/tmp/home:/bin/bash", *others, ""]))
    (folder / "hosts").write_text(f"127.0.0.1 localhost {os.uname().nodename}\n")
    steps = [["mount", "--bind", folder / name, f"/etc/{name}"] for name in ("passwd", "hosts")]
    for kept in {root, Path(sys.prefix), Path(sys.base_prefix)}:
        if kept.is_relative_to("/tmp"):
            steps.append(["mount", "--mkdir", "--rbind", kept, folder / kept.relative_to("/tmp")])
    steps += [
        ["mount", "--rbind", folder, "/tmp"],
        ["mount", "-t", "tmpfs", "none", "/run"],
        ["mkdir", "/run/sshd"],
        ["ip", "link", "set", "lo", "up"],
        ["touch", "/tmp/ready"],
    ]
    script = " && ".join(shlex.join(map(str, step)) for step in steps)
    with subprocess.Popen([*_NAMESPACES, "sh", "-c", f"{script} && sleep infinity; :"]) as process:
        try:
            wait_until(lambda: (folder / "ready").exists() or process.poll() is not None)
            assert process.poll() is None
            yield Host(folder, psutil.Process(process.pid).children()[0].pid)
        finally:
            process.kill()  # and with it everything in its namespaces


def _borrow_dependencies(home):
    """There is no network there, so pip is to install the project alone."""
    folder = home / ".mithridate/venv"
    venv.create(folder, symlinks=True)
    [site] = folder.glob("lib/python*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    for name in ("pip", "ray"):
        body = Path(sys.executable).with_name(name).read_text().partition("\n")[2]
        (folder / "bin" / name).write_text(f"#!/tmp/home/.mithridate/venv/bin/python\n{body}")
        (folder / "bin" / name).chmod(0o755)
    (home / ".bashrc").write_text("export PIP_NO_INDEX=1 PIP_NO_DEPS=1 PIP_NO_BUILD_ISOLATION=0\n")


@contextmanager
def head_and_operator(folder, root):
    programs = [_SSHD, "ssh", "rsync", "ip", "unshare", "nsenter"]
    if missing := [each for each in programs if not shutil.which(each)]:
        pytest.skip(f"{', '.join(missing)} not installed")
    if subprocess.run([*_NAMESPACES, "true"], capture_output=True).returncode:
        pytest.skip("namespaces can't be made here: it takes root")
    with _host(folder / "head", root) as head, _host(folder / "operator", root) as operator:
        cable = f"link add cable netns {head.pid} type veth peer name cable netns {operator.pid}"
        subprocess.run(["ip", *cable.split()], check=True)
        for host, address in ((head, HEAD), (operator, OPERATOR)):
            host.call("ip", "address", "add", f"{address}/24", "dev", "cable")
            host.call("ip", "link", "set", "cable", "up")
            host.call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key")
            assert "default" not in host.call("ip", "route")
        shutil.copy(operator.home / "key.pub", head.home / "allowed")
        _borrow_dependencies(head.home)
        options = ["AuthorizedKeysFile=/tmp/home/allowed", "StrictModes=no", "UsePAM=yes"]
        head.call(_SSHD, "-f", "/dev/null", "-h", "/tmp/home/key", *(f"-o{x}" for x in options))
        yield head, operator
