"""Whether two machines have the same code. A version number wouldn't tell an edited clone."""

import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import core
from core.errors import InputError
from core.storage import file_digest

_ROOT = Path(core.__file__).parent.parent


@cache
def code_digests() -> dict[str, str]:
    files = (
        path
        for package in ("actors", "core", "orchestration")
        for path in (_ROOT / package).rglob("[!.]*.py")
    )
    # As text, so that line endings don't count.
    texts = {path.relative_to(_ROOT).as_posix(): path.read_text("utf-8") for path in files}
    digests = {name: hashlib.sha256(text.encode()).hexdigest()[:8] for name, text in texts.items()}
    arrays = (_ROOT / "core").rglob("*.safetensors")
    return digests | {path.relative_to(_ROOT).as_posix(): file_digest(path)[:8] for path in arrays}


def check_code(theirs: Mapping[str, str], where: str) -> None:
    """Files that only they have don't count: `ray up` deletes nothing."""
    for name, digest in code_digests().items():
        if theirs.get(name) != digest:
            raise InputError(
                f"Mithridate on {where} differs from this machine's, in {name}. "
                "Install the same on every node, as `ray up` does."
            )
