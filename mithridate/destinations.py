"""Where results go: standard output, or a file that is written whole and never over an input."""

import io
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import TextIO

from core.detection.results import Result
from core.errors import InputError
from core.storage import atomically
from core.texts.formats.source import STANDARD_INPUT
from mithridate.output import Provenance, write_csv, write_jsonl, write_parquet
from mithridate.table import write_table


class Format(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"
    CSV = "csv"
    PARQUET = "parquet"


def choose_format(given: Format | None, output: Path | None) -> Format:
    if given is Format.PARQUET and not output and sys.stdout.isatty():
        raise InputError("Parquet can't be shown in a terminal. Add --output results.parquet.")
    suffix = output.suffix[1:].lower() if output else ""
    if not given and suffix in ("xlsx", "xls", "json", "html", "pdf", "docx", "gz", "tsv"):
        raise InputError(
            f"Results can't be saved as .{suffix}. End --output in .csv, .jsonl, .parquet or "
            ".txt, or give a --format. For a page, use --report."
        )
    return given or (Format(suffix) if suffix in list(Format) else Format.TABLE)


def write_results(
    results: Iterable[Result], format: Format, provenance: Provenance, file: TextIO
) -> None:
    if format is Format.CSV and isinstance(file, io.TextIOWrapper) and not file.isatty():
        file.reconfigure(encoding="utf-8", errors="backslashreplace")  # whatever the locale
    if format is Format.TABLE:
        write_table(results, file)
    elif format is Format.PARQUET:
        write_parquet(results, provenance, file.buffer)
    else:
        (write_csv if format is Format.CSV else write_jsonl)(results, provenance, file)


def check_destinations(destinations: Mapping[str, Path | None], inputs: Sequence[Path]) -> None:
    """Before the long work. They are keyed by their options."""
    given = {option: path for option, path in destinations.items() if path}
    if len(set(map(os.path.realpath, given.values()))) < len(given):
        raise InputError(f"{' and '.join(given)} are the same file. Choose two.")
    for option, path in given.items():
        try:
            if not os.access(path.parent, os.W_OK):
                raise PermissionError
            if not stat.S_ISREG(path.stat().st_mode):
                raise InputError(f"{path} is not a file. Name a file for {option}.")
        except FileNotFoundError:
            continue
        except OSError:
            raise InputError(
                f"{path} can't be written. Check {option}, and that its folder exists."
            ) from None
        if any(_is_same(path, each) for each in _files_in(inputs)):
            raise InputError(f"{path} is one of the inputs. Choose another {option}.")


def _files_in(inputs: Sequence[Path]) -> list[Path]:
    """With those that will be skipped, but for a page, which may be the last run's report."""
    from core.texts.folders import list_files

    listing = list_files(inputs)
    return listing.files + [each for each in listing.unsupported if each.suffix != ".html"]


def _is_same(path: Path, source: Path) -> bool:
    with suppress(OSError):
        other = os.fstat(sys.stdin.fileno()) if str(source) == STANDARD_INPUT else source.stat()
        return os.path.samestat(path.stat(), other)
    return False


@contextmanager
def destination(path: Path | None) -> Iterator[TextIO]:
    if path is None:
        yield sys.stdout
        return
    try:
        with (
            atomically(Path(os.path.realpath(path))) as draft,
            draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
        ):
            if path.exists():  # one that was private stays so
                shutil.copymode(path, draft)
            yield file
    except BrokenPipeError:  # of standard output, while a report is open
        raise
    except OSError as error:
        raise InputError(f"{path} can't be written ({error.strerror}). Check it.") from None
