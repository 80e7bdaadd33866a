"""A small process that clears up after Ray, however the driver ends.

Left alone after `kill -9`, Ray's agents linger for a minute, a frozen worker for ever, and its
files until the next boot.
"""

import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

_LOOK_SECONDS = 0.5


@contextmanager
def watched_folder(parent: str | None) -> Iterator[str]:
    """A private folder. It goes afterwards, as do our children that name it, and all of theirs."""
    folder = tempfile.mkdtemp(prefix="ray-", dir=parent)
    command = [sys.executable, "-P", __file__, folder]
    # In a session of its own, out of Ctrl-C's reach. Leaving the block closes its input.
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield folder


def _watch(folder: str) -> None:
    janitor = psutil.Process()
    driver = psutil.Process(janitor.ppid())
    input_open = threading.Thread(target=sys.stdin.read)  # closed by the driver, or by its death
    input_open.start()
    watched: set[psutil.Process] = set()
    while input_open.is_alive():
        with suppress(psutil.Error):
            for child in driver.children():
                if child != janitor and folder in " ".join(child.cmdline()):
                    watched.update([child, *child.children(recursive=True)])
        input_open.join(_LOOK_SECONDS)
    for process in watched:
        with suppress(psutil.Error):
            process.kill()  # psutil checks that the id still means the same process
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _watch(sys.argv[1])
