"""`--train hc3` and `--train raid`: a sample of a public benchmark, downloaded once."""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from huggingface_hub import cached_assets_path, constants

from core.errors import InputError
from core.seeds import derive_seed
from core.storage import write_text
from core.texts.formats.source import MAX_STREAM_BYTES, Source, check_size
from core.texts.reading import Entry, read_entries
from orchestration.progress import progress, say

_PAIRS = 1000
_FEWEST_WORDS = 30
_MAX_BYTES = 16 << 30


@dataclass(frozen=True)
class _Benchmark:
    url: str
    suffix: str
    credit: str


_BENCHMARKS = {
    "hc3": _Benchmark(
        "https://huggingface.co/datasets/Hello-SimpleAI/HC3/resolve/main/all.jsonl",
        ".jsonl",
        "HC3 is by Guo et al., 2023, under CC BY-SA 4.0 or its sources' stricter terms.",
    ),
    "raid": _Benchmark(
        "https://dataset.raid-bench.xyz/train_none.csv",
        ".csv",
        "RAID is by Dugan et al., 2024, under the MIT licence.",
    ),
}


def sample_named(path: Path) -> Path | None:
    """None unless it is a benchmark's name. A file or folder of that name comes first."""
    name = str(path).lower()
    if name not in _BENCHMARKS or path.exists():
        return None
    benchmark, variable = _BENCHMARKS[name], f"MITHRIDATE_{name.upper()}_URL"
    url = os.environ.get(variable) or benchmark.url
    origin = hashlib.sha256(url.encode()).hexdigest()[:12]
    try:
        assets = constants.HF_ASSETS_CACHE
        kept = (
            cached_assets_path("mithridate", "samples", origin, assets_dir=assets) / f"{name}.jsonl"
        )
        if not kept.exists():
            with TemporaryDirectory(dir=kept.parent) as folder:
                _download(url, whole := Path(folder, name + benchmark.suffix))
                lines = _sample(read_entries(Source(str(whole), limit=MAX_STREAM_BYTES)))
            write_text(kept, "".join(lines))
    except (httpx.HTTPError, httpx.InvalidURL, OSError, InputError) as error:
        cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise InputError(
            f"{name} can't be downloaded ({cause}). Check your connection, or fetch "
            f"{benchmark.url} yourself and give that file, or set {variable} to a mirror."
        ) from None
    say(f"Training on a sample of {name}, kept in {kept}. {benchmark.credit}")
    return kept


def _download(url: str, path: Path) -> None:
    with httpx.stream("GET", url, follow_redirects=True, timeout=60) as response:
        response.raise_for_status()
        total = int(response.headers.get("content-length", 0))
        check_size(total, _MAX_BYTES, "It")
        with path.open("wb") as file, progress("Downloading, in MiB", total >> 20) as advance:
            shown = 0
            for piece in response.iter_bytes(1 << 20):
                file.write(piece)
                check_size(file.tell(), _MAX_BYTES, "It")
                if step := (min(response.num_bytes_downloaded, total) >> 20) - shown:
                    shown += step
                    advance(step)


def _sample(entries: Iterator[Entry]) -> list[str]:
    """A human and a machine text for each of some prompts, drawn evenly from the whole file.

    Its start wouldn't do: the files are in order of subject.
    """
    groups: dict[int, dict[str, tuple[int, Entry]]] = {}
    cut: float = float("inf")
    for entry in entries:
        text, key = entry.document.text, derive_seed("sample", entry.group)
        if key < cut and entry.label and len(text.split()) >= _FEWEST_WORDS:
            sides, draw = groups.setdefault(key, {}), derive_seed("sample", text)
            if entry.label not in sides or draw < sides[entry.label][0]:
                sides[entry.label] = (draw, entry)
        if len(groups) > 4 * _PAIRS:  # with some to spare, since not all will have both sides
            cut = sorted(groups)[2 * _PAIRS]
            groups = {key: sides for key, sides in groups.items() if key < cut}
    pairs = [groups[key] for key in sorted(groups) if len(groups[key]) == 2][:_PAIRS]
    if not pairs:
        raise InputError("it has no prompt with both a human and a machine text")
    rows = (
        {"id": x.id or x.place, "text": x.document.text, "label": x.label, "group": x.group}
        for sides in pairs
        for _, x in sides.values()
    )
    return [f"{json.dumps(row)}\n" for row in rows]
