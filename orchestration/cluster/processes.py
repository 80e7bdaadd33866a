"""What Ray's processes on this machine say about their cluster."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil


def option_of(program: str, option: str, *also: str) -> Iterator[tuple[str, float]]:
    """Its value for each running `program` that has the arguments `also`, and when that began."""
    for process in psutil.process_iter(["cmdline", "create_time"]):
        words = process.info["cmdline"] or []
        if program in (Path(word).name for word in words[:3]) and set(also) <= set(words):
            for word in words:
                if word.startswith(f"{option}="):
                    yield word.partition("=")[2], process.info["create_time"]


def joined_clusters() -> set[str]:
    """The heads of the clusters of which this machine is a node, whoever started them."""
    return {address for address, _ in option_of("raylet", "--gcs-address")}


def own_cluster() -> str | None:
    """The head of the running cluster that this user's `ray up` or `ray start` joined here."""
    named = os.environ.get("RAY_TMPDIR")
    for temporary in [named] if named else [tempfile.gettempdir(), "/tmp"]:
        note = Path(temporary, "ray", "ray_current_cluster")
        with suppress(OSError):
            # Texts must not go to another user's cluster, and the note outlives a crash.
            if is_own(note) and (address := note.read_text().strip()) in joined_clusters():
                return address
    return None


def is_own(path: Path) -> bool:
    return os.name != "posix" or path.stat().st_uid == os.getuid()
