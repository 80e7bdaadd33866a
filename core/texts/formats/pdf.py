"""The text that the reader of a PDF sees, without what the pages put around it."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import psutil

from core.errors import InputError, MithridateError
from core.texts.formats.pdf_pages import DAMAGED
from core.texts.records import MAX_DOCUMENT_BYTES, Document

MAX_SECONDS = 120  # of a processor's time
_IDLE_BYTES = 40 << 20  # what Python and PDFium take by themselves
_TOO_LARGE = (
    f"unpacks to more than {MAX_DOCUMENT_BYTES >> 20} MB. Split it, or save it without pictures."
)


def read_pdf(file: BinaryIO, name: str) -> Document:
    size = file.seek(0, os.SEEK_END)
    if not size:
        raise InputError(f"{name} is empty (0 bytes). Save or copy it again.")
    if size > MAX_DOCUMENT_BYTES:
        raise InputError(f"{name} {_TOO_LARGE}")
    file.seek(0)
    content = file.read()
    if b"%PDF-" not in content[:1024]:
        raise InputError(
            f"{name} isn't a PDF, though its name says so. Give it its true extension."
        )
    found = json.loads(_answer_apart(content))
    if "refusal" in found:
        raise InputError(f"{name} {found['refusal']}")
    return Document(name, found["text"], tuple(found["notes"]), found["doubt"])


def _answer_apart(content: bytes) -> str:
    """PDFium isn't safe in threads, and bounds neither its memory nor its time. A process is."""
    # With -P, nothing is imported from the working folder, which may hold a stranger's files.
    command = [sys.executable, "-P", "-m", "core.texts.formats.pdf_document"]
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
                    return json.dumps({"refusal": excess})
            finally:
                process.kill()
    if b"ImportError" in errors or b"ModuleNotFoundError" in errors:
        raise MithridateError("The PDF reader can't start. Install mithridate again.")
    return json.dumps({"refusal": DAMAGED}) if process.returncode else output.decode()


def _excess(pid: int, file_size: int) -> str:
    """Which limit a process has passed. Empty if none."""
    with suppress(psutil.Error):  # it has just ended
        process = psutil.Process(pid)
        # On Windows, a virtual environment's Python only launches the real one.
        for each in [process, *(process.children() if psutil.WINDOWS else [])]:
            if each.memory_info().rss > _IDLE_BYTES + file_size + MAX_DOCUMENT_BYTES:
                return _TOO_LARGE
            if sum(each.cpu_times()[:2]) > MAX_SECONDS:
                return (
                    f"takes more than {MAX_SECONDS} seconds to read. Split it, or save it as text."
                )
    return ""
