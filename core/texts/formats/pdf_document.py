"""From a PDF's bytes to its document. Run as a program, it reads the one and writes the other.

The document has no id yet, and an error's message is to follow the file's name.
"""

import json
import sys
from collections import Counter
from dataclasses import asdict, replace

from core.errors import InputError
from core.texts.formats.garbled import checked_document
from core.texts.formats.pdf_extraction import extract
from core.texts.formats.pdf_margins import running_lines, take_footnotes
from core.texts.formats.pdf_pages import body_type, count_words, overprinted
from core.texts.formats.pdf_paragraphs import paragraphs
from core.texts.records import Document

_MOST_SCANS = 1 / 3  # of the pages, for a verdict on the rest


def compose(content: bytes) -> Document:
    pages = extract(content)
    scans = sum(page.is_scan for page in pages)
    written = sum(page.is_scan or bool(page.lines) for page in pages)
    if scans and scans == written:
        raise InputError(
            "is scanned: its pages are pictures, with no text in them. "
            "Use the original document, or add a text layer with OCR."
        )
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
    document = checked_document(paragraphs(pages, step), noted)
    if sum(count_words(overprinted(page)) for page in pages) > 0.1 * len(document.text.split()):
        document = replace(document, doubt="garbled text: lines printed over one another")
    if not scans:
        return document
    note = f"scanned pages, not read: {scans} of {written}"
    if scans > _MOST_SCANS * written:
        return replace(document, doubt=note)
    return replace(document, notes=(*document.notes, note))


def answer(content: bytes) -> str:
    try:
        return json.dumps(asdict(compose(content)))
    except InputError as error:
        return json.dumps({"refusal": str(error)})


if __name__ == "__main__":
    sys.stdout.write(answer(sys.stdin.buffer.read()))
