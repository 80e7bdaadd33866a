"""The text that the reader of a PDF sees, without what the pages put around it."""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import psutil

from core.errors import InputError, MithridateError
from core.texts.formats.garbled import checked_document
from core.texts.formats.pdf_margins import running_lines, take_footnotes
from core.texts.formats.pdf_pages import MAX_PAGES, Line, Page, body_type, count_words
from core.texts.formats.pdf_paragraphs import paragraphs
from core.texts.records import MAX_CHARACTERS, MAX_DOCUMENT_BYTES, Document

MAX_SECONDS = 120  # of a processor's time
_MOST_SCANS = 1 / 3  # of the pages, for a verdict on the rest
_IDLE_BYTES = 40 << 20  # what Python and PDFium take by themselves
_REFUSALS = {
    "empty": "is empty (0 bytes). Save or copy it again.",
    "no PDF": "isn't a PDF, though its name says so. Give it its true extension.",
    "damaged": "is damaged, and can't be read as a PDF. Save or copy it again.",
    "encrypted": "is encrypted. Open it with its password, and save a copy without one.",
    "scanned": "is scanned: its pages are pictures, with no text in them. "
    "Use the original document, or add a text layer with OCR.",
    "pages": f"has more than {MAX_PAGES:,} pages. Split it.",
    "characters": f"has more than {MAX_CHARACTERS:,} characters. Split it.",
    "bytes": f"unpacks to more than {MAX_DOCUMENT_BYTES >> 20} MB. "
    "Split it, or save it without pictures.",
    "time": f"takes more than {MAX_SECONDS} seconds to read. Split it, or save it as text.",
}


def read_pdf(file: BinaryIO, name: str) -> Document:
    size = file.seek(0, os.SEEK_END)
    if not 0 < size <= MAX_DOCUMENT_BYTES:
        raise _refusal(name, "bytes" if size else "empty")
    file.seek(0)
    content = file.read()
    if b"%PDF-" not in content[:1024]:
        raise _refusal(name, "no PDF")
    found = _extract_apart(content)
    if "refusal" in found:
        raise _refusal(name, found["refusal"])
    pages = [
        Page(**page | {"lines": [Line(**line) for line in page["lines"]]})
        for page in found["pages"]
    ]
    return _compose(pages, name)


def _refusal(name: str, reason: str) -> InputError:
    return InputError(f"{name} {_REFUSALS[reason]}")


def _extract_apart(content: bytes) -> dict[str, Any]:
    """PDFium isn't safe in threads, and bounds neither its memory nor its time. A process is."""
    # With -P, nothing is imported from the working folder, which may hold a stranger's files.
    command = [sys.executable, "-P", "-m", "core.texts.formats.pdf_extraction"]
    paths = [str(Path(__file__).parents[3]), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    with tempfile.TemporaryFile() as given:  # a pipe can't be fed while the process is watched
        given.write(content)
        given.seek(0)
        with subprocess.Popen(
            command, stdin=given, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment
        ) as process:
            try:
                while not (excess := _excess(process.pid, len(content))):
                    with suppress(subprocess.TimeoutExpired):
                        output, errors = process.communicate(timeout=0.02)
                        break
                else:
                    return {"refusal": excess}
            finally:
                process.kill()
    if b"ImportError" in errors or b"ModuleNotFoundError" in errors:
        raise MithridateError("The PDF reader can't start. Install pypdfium2 again.")
    return {"refusal": "damaged"} if process.returncode else dict(json.loads(output))


def _excess(pid: int, file_size: int) -> str:
    """The limit that a process has passed, if any."""
    with suppress(psutil.Error):  # it has just ended
        process = psutil.Process(pid)
        # On Windows, a virtual environment's Python only launches the real one.
        for each in [process, *(process.children() if psutil.WINDOWS else [])]:
            if each.memory_info().rss > _IDLE_BYTES + file_size + MAX_DOCUMENT_BYTES:
                return "bytes"
            if sum(each.cpu_times()[:2]) > MAX_SECONDS:
                return "time"
    return ""


def _compose(pages: list[Page], name: str) -> Document:
    scans = sum(page.is_scan for page in pages)
    written = sum(page.is_scan or bool(page.lines) for page in pages)
    if scans and scans == written:
        raise _refusal(name, "scanned")
    noted = Counter(
        {
            "hidden text, left out": sum(page.hidden_words for page in pages),
            "slanted text, left out": sum(page.slanted_words for page in pages),
        }
    )
    size, step = body_type(pages)
    running = running_lines(pages, size, step)
    noted["headers and footers, left out"] = count_words(list(running))
    for page in pages:
        page.lines = [line for line in page.lines if line not in running]
        noted["footnotes, left out"] += count_words(take_footnotes(page, size))
        noted["read from a scan by OCR"] += count_words(page.lines) * page.is_recognised
    document = checked_document(name, paragraphs(pages, step), noted)
    if not scans:
        return document
    note = f"scanned pages, not read: {scans} of {written}"
    if scans >= _MOST_SCANS * written:
        return replace(document, doubt=note)
    return replace(document, notes=(*document.notes, note))
