"""A cluster.yaml, read for the way to its head. Reading it contacts nothing."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from core.errors import InputError
from core.texts.formats.source import read_text
from orchestration.cluster.processes import is_own

_USUAL_FILE = Path("cluster.yaml")
_BLANK = re.compile(r"<[A-Z_]+>")
_HOST = re.compile(r"\w[\w.:-]*")
_CLOUDS = ("aws", "gcp", "azure")


class UnfilledError(InputError):
    pass


@dataclass(frozen=True)
class ClusterFile:
    path: Path
    config: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.config.get("cluster_name", "default"))

    @property
    def head(self) -> str | None:
        """None if only the cloud knows."""
        provider = self.config["provider"]
        address: str | None = provider.get("external_head_ip") or provider.get("head_ip")
        return address

    @property
    def identity(self) -> str:
        """Also of a head's copy of the file, to which Ray has added."""
        provider = self.config.get("provider", {})
        keys = ("type", "head_ip", "region", "location", "project_id")
        return f"{self.name} ({', '.join(str(provider[key]) for key in keys if key in provider)})"


def read_cluster_file(path: Path) -> ClusterFile:
    try:
        config = yaml.safe_load(read_text(path))
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())[:300]
        raise InputError(f"{path} is not valid YAML ({cause}). Mend it, or use --local.") from None
    provider = config.get("provider") if isinstance(config, dict) else None
    if not isinstance(provider, dict) or "type" not in provider:
        raise InputError(f"{path} has no provider with a type. Name the file that `ray up` takes.")
    file, auth = ClusterFile(path, config), config.get("auth")
    on_premises = provider["type"] == "local" and "coordinator_address" not in provider
    if blanks := sorted(set(_BLANK.findall(yaml.safe_dump(config)))):  # which drops the comments
        names_no_host = _BLANK.fullmatch(str(file.head)) or not on_premises
        kind = UnfilledError if names_no_host else InputError
        raise kind(f"{path} isn't filled in: replace {', '.join(blanks)}. Or use --local.")
    if on_premises and not file.head:
        raise UnfilledError(f"{path} isn't filled in: it has no head_ip. Or use --local.")
    if file.head and not (isinstance(file.head, str) and _HOST.fullmatch(file.head)):
        raise InputError(f"{path}: head_ip must be a host's name or address, not {file.head!r}.")
    if not isinstance(auth, dict) or not auth.get("ssh_user"):
        raise InputError(f"{path} doesn't say who logs in to the head. Set auth.ssh_user.")
    if config.get("docker"):
        raise InputError(
            f"{path} runs Ray in Docker, which --cluster can't reach into. Drop that section, or "
            "run the command on the head, after `ray attach`."
        )
    return file


def find_cluster_file() -> ClusterFile | None:
    """This folder's cluster.yaml, if it is one of Ray's and is filled in."""
    if not _USUAL_FILE.is_file():
        return None
    if not re.search(r"^provider\s*:", read_text(_USUAL_FILE), re.MULTILINE):  # another tool's
        return None
    try:
        file = read_cluster_file(_USUAL_FILE)
    except UnfilledError:
        return None
    # These run commands of the file's choosing, so being in the folder is not consent enough.
    runs_code = file.config["auth"].get("ssh_proxy_command") or (
        file.config["provider"]["type"] not in ("local", *_CLOUDS)
    )
    if runs_code or not is_own(_USUAL_FILE):
        why = "runs a proxy command or its own provider" if runs_code else "is another user's"
        raise InputError(f"{_USUAL_FILE} {why}. Add --cluster {_USUAL_FILE} to use it, or --local.")
    return file
