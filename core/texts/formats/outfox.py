"""OUTFOX's files: pickled lists of essays, in one order for people and for each model."""

import pickletools
import re
from pathlib import Path, PurePath

from core.errors import InputError
from core.texts.formats.source import Rows, Source, check_size

_NAME = re.compile(r"(?P<split>[a-z]*)_?.*?(?P<kind>humans|lms|attack)\.pkl(\.gz)?", re.IGNORECASE)
_FRAMING = {"PROTO", "FRAME", "MARK", "EMPTY_LIST", "LIST", "APPEND", "APPENDS", "STOP"}


def holds_essays(name: PurePath | str) -> bool:
    """And not their prompts, which lie beside them."""
    return bool(_NAME.fullmatch(PurePath(name).name))


def human_counterpart(path: Path) -> Path | None:
    """Of a file of a model's essays: beside it, or where the publishers' folders have it."""
    if not (found := _NAME.fullmatch(path.name)) or found["kind"].lower() == "humans":
        return None
    folder, split = path.absolute().parent, found["split"]
    places = (folder, folder.parent.parent / "common" / split)
    return next(filter(Path.is_file, (each / f"{split}_humans.pkl" for each in places)), None)


def _strings(content: bytes) -> list[str]:
    """By reading the pickle's instructions. None is carried out, so no class can be loaded."""
    strings: list[str] = []
    memo: dict[object, str | None] = {}
    last, lists = None, 0
    for operation, argument, _ in pickletools.genops(content):
        name = operation.name
        if name == "MEMOIZE" or name.endswith("PUT"):
            memo[len(memo) if argument is None else argument] = last
        elif "UNICODE" in name or name.endswith("GET"):
            last = str(argument) if "UNICODE" in name else memo.get(argument)
            if last is None or not lists:
                raise ValueError
            strings.append(last)
        elif name not in _FRAMING or (lists := lists + name.endswith("LIST")) > 1:
            raise ValueError
    return strings


def read_pickled(source: Source) -> Rows:
    with source.open() as file:
        content = file.read(source.memory_limit + 1)
    check_size(len(content), source.memory_limit, source.name)
    try:
        texts = _strings(content)
    except ValueError:
        raise InputError(
            f"{source.name} is not a plain list of strings, and no other pickle is safe to open. "
            "Save it as JSON Lines."
        ) from None
    found = _NAME.fullmatch(PurePath(source.name).name)
    for number, text in enumerate(texts, 1):
        record = {"text": text}
        if found:
            record["label"] = "human" if found["kind"].lower() == "humans" else "machine"
            record["group"] = f"{found['split']} {number}"
        yield f"text {number}", record
