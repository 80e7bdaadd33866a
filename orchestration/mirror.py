"""A run's folder, kept at a URI. The work is done in a local copy."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath
from uuid import uuid4

import pyarrow as pa
from pyarrow import fs

from core.errors import InputError, MithridateError
from core.storage import atomically
from orchestration.run_files import METRICS_FILE, RECORD_FILE, SCORES_FILE

_OWNER = ".lock"  # holds a token of whoever wrote last
_LAST = ("manifest.json", "mithridate.json", SCORES_FILE, METRICS_FILE)  # each means "done"
_Stamp = tuple[int, int]


def is_uri(name: str) -> bool:
    return bool(re.match(r"[A-Za-z][\w+.-]+://", name))


def without_password(uri: str) -> str:
    uri = re.sub(r"(?i)([?&](?:sig|\w*(?:secret|token|password)\w*)=)[^&]*", r"\1...", uri)
    return re.sub(r"://[^?]*@", "://", uri) if re.match(r"[^/]*//[^/@]*:[^?]*@", uri) else uri


class Mirror:
    def __init__(self, uri: str) -> None:
        self.uri, self.name = uri, without_password(uri)
        self._sent: dict[str, _Stamp] = {}  # what is at the URI, with the stamp of our copy
        self._token, self._owner = uuid4().hex.encode(), b""
        try:
            self.system, root = fs.FileSystem.from_uri(uri)
        except (OSError, ValueError, pa.ArrowException) as error:
            raise self._unusable(error) from None
        self.root: str = root.rstrip("/")

    def names(self) -> list[str]:
        try:
            selector = fs.FileSelector(self.root, allow_not_found=True, recursive=True)
            files = [each.path for each in self.system.get_file_info(selector) if each.is_file]
        except (OSError, pa.ArrowException) as error:
            raise self._unusable(error) from None
        names = (PurePosixPath(path).relative_to(self.root) for path in files)
        return [str(name) for name in names if not _is_hidden(name)]

    def pull(self, folder: Path, leaving: Collection[str] = ()) -> None:
        """Make `folder` like the URI, but for the subfolders named in `leaving`."""
        for name in self._sent:
            (folder / name).unlink(missing_ok=True)
        self._sent.clear()
        try:
            self._owner = self._read_owner()
            for name in self.names():
                if PurePosixPath(name).parts[0] not in leaving:
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    with suppress(FileNotFoundError):  # a live run may have pruned it
                        with atomically(folder / name) as draft:
                            source = f"{self.root}/{name}"
                            fs.copy_files(source, str(draft), source_filesystem=self.system)
                        self._sent[name] = _stamp(folder / name)
        except (OSError, pa.ArrowException) as error:
            raise self._unusable(error) from None

    def push(self, folder: Path, leaving: str) -> None:
        """Send what has changed, but for files whose names begin with `leaving`. Raises OSError."""
        names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
        ours = {
            name.as_posix(): _stamp(folder / name)
            for name in names
            if not _is_hidden(PurePosixPath(name)) and not name.name.startswith(leaving)
        }
        if ours == self._sent:
            return
        self._take_over()
        changed = [name for name in ours if ours[name] != self._sent.get(name)]
        for name in sorted(changed, key=_order):
            target = PurePosixPath(self.root, name)
            self._make_folder(str(target.parent))
            fs.copy_files(str(folder / name), str(target), destination_filesystem=self.system)
            self._sent[name] = ours[name]
        for name in sorted(self._sent.keys() - ours.keys()):  # only once their successors are there
            with suppress(FileNotFoundError):
                self.system.delete_file(f"{self.root}/{name}")
            del self._sent[name]

    def _take_over(self) -> None:
        """A lock would outlive a lost head. So of two runs, the one that is overtaken stops."""
        owner = self._read_owner()
        if owner == self._token:
            return
        if owner != self._owner:
            raise MithridateError(
                f"Another run is writing to {self.name}, so this one has stopped."
            )
        self._make_folder(self.root)
        with self.system.open_output_stream(self._lock) as file:
            file.write(self._token)

    def _read_owner(self) -> bytes:
        with suppress(FileNotFoundError), self.system.open_input_stream(self._lock) as file:
            return bytes(file.read())
        return b""

    @property
    def _lock(self) -> str:
        return f"{self.root}/{_OWNER}"

    def _make_folder(self, path: str) -> None:
        if self.system.type_name not in ("s3", "gcs"):  # which have no folders
            self.system.create_dir(path)

    def _unusable(self, error: Exception) -> InputError:
        cause = str(error).replace(self.uri, self.name).partition("\n")[0]
        return InputError(f"{self.name} can't be used ({cause}). Check --out, and your access.")


def _is_hidden(name: PurePosixPath) -> bool:
    """Locks and drafts. It also keeps a name with `..` in it from leading out of the folder."""
    return any(part.startswith(".") for part in name.parts)


def _stamp(path: Path) -> _Stamp:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _order(name: str) -> tuple[bool, int, str]:
    base = PurePosixPath(name).name
    return base != RECORD_FILE, _LAST.index(base) if base in _LAST else -1, name
