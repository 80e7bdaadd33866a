"""The text that the reader of a docx sees, with its tracked changes accepted."""

import posixpath
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from core.errors import InputError, in_brief
from core.texts.formats.archives import check_unpacked
from core.texts.formats.garbled import checked_document
from core.texts.formats.visibility import FAINTEST_INK, LEAST_INDENT, SMALLEST_TYPE
from core.texts.formats.word_styles import Lists, Styles, fill, is_on, points, setting, shade
from core.texts.records import MAX_DOCUMENT_BYTES, Document

_MOST_TAGS = 4_000_000  # in all; each takes about 200 bytes once parsed
_MOST_STYLE_TAGS = 500  # of one style or list, which is searched for every run that has it
_WHITE = 255.0
_SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_DELETED = ("del", "moveFrom")
_NOT_TEXT = ("pPr", "rPr", "sdtPr", "tblPr", "tcPr", "sectPr", "rt")
_OTHER_PARTS = {
    "headers and footers": ("header", "footer"),
    "footnotes": ("footnotes", "endnotes"),
    "comments": ("comments",),
}


def read_docx(file: BinaryIO, name: str) -> Document:
    check_unpacked(file, name, MAX_DOCUMENT_BYTES)
    try:
        with zipfile.ZipFile(file) as archive:
            return replace(_read(_Package(archive)), id=name)
    except InputError as error:
        raise InputError(f"{name} {error}") from error
    except (ParseError, LookupError, ValueError, RecursionError, zipfile.BadZipFile) as error:
        raise InputError(f"{name} is damaged: {in_brief(error)}. Save or copy it again.") from error


class _LocalNames(TreeBuilder):
    """Drops the namespaces, which differ between the format's strict and usual kinds."""

    def start(self, tag: str, attributes: dict[str, str], /) -> Element:
        local = {key.rpartition("}")[2]: value for key, value in attributes.items()}
        return super().start(tag.rpartition("}")[2], local)

    def doctype(self, *_: str) -> None:
        raise ParseError("a docx may not declare a document type or entities")


class _Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._tags = archive, 0
        self._members = {member.lower(): member for member in archive.namelist()}

    def parse(self, path: str) -> Element:
        """A part that is missing is empty."""
        if path not in self._members:
            return Element("")
        content = self._archive.read(self._members[path])
        self._tags += content.count(b"<") + content.count(b"=") // 3  # attributes take room too
        if self._tags > _MOST_TAGS:
            raise InputError(f"has more than {_MOST_TAGS:,} XML tags. Split it.")
        parser = XMLParser(target=_LocalNames())
        parser.feed(content)
        root: Element = parser.close()
        return root

    def links(self, path: str) -> dict[str, str]:
        """The parts that this one refers to, with the kind of each."""
        folder, base = posixpath.split(path)
        kinds = {}
        for link in self.parse(posixpath.join(folder, "_rels", f"{base}.rels")):
            target = posixpath.normpath(posixpath.join("/", folder, link.get("Target", "")))
            kinds[target.lstrip("/").lower()] = link.get("Type", "").rpartition("/")[2]
        return kinds


def _read(package: _Package) -> Document:
    main = next((at for at, kind in package.links("").items() if kind == "officeDocument"), "")
    document, links = package.parse(main), package.links(main)
    if document.tag != "document":
        raise InputError("holds no Word document. Open it, and save it again as .docx.")
    if document.find(".//altChunk") is not None:
        raise InputError(
            "has text in another format inside it. Open it in Word, and save it again."
        )

    def parts(*kinds: str) -> Element:
        together = Element("")
        for path in (path for path, kind in links.items() if kind in kinds):
            together.extend(list(package.parse(path)))
        return together

    others = {label: parts(*kinds) for label, kinds in _OTHER_PARTS.items()}
    has_backdrop = any(
        is_on(anchor.get("behindDoc", ""))
        for part in (document, others["headers and footers"])
        for anchor in part.iter("anchor")
    )
    shows_paper = is_on(setting([parts("settings")], "displayBackgroundShape"))
    paper = shade(setting([document], "background", "color") * shows_paper or "white")
    styles, numbering = parts("styles"), parts("numbering")
    for each in (*styles, *numbering):
        if each.tag != "latentStyles" and len(each.findall("*/*")) + len(each) > _MOST_STYLE_TAGS:
            raise InputError(f"has a style of over {_MOST_STYLE_TAGS} settings. Save it again.")
    body = _Body(Styles(styles), Lists(numbering))
    paragraphs = list(body.blocks(document, _WHITE if paper is None else paper, has_backdrop))
    for label, part in others.items():
        body.noted[f"{label}, left out"] = _count_words(part)
    return checked_document(paragraphs, body.noted)


def _count_words(part: Element) -> int:
    pieces = (
        (each.text or "") if each.tag in ("t", "delText") else " " * (each.tag in ("p", "tab"))
        for each in part.iter()
    )
    return len("".join(pieces).split())


class _Body:
    """A walk through the document. `ground` is the brightness of what the text lies on."""

    def __init__(self, styles: Styles, lists: Lists) -> None:
        self.noted: Counter[str] = Counter()
        self._styles, self._lists = styles, lists
        self._in_instruction: list[bool] = []  # for each field that is open
        self._unfinished = ""  # a paragraph that runs on into the next

    def blocks(self, parent: Element, ground: float | None, is_unsure: bool) -> Iterator[str]:
        """`is_unsure`: a shape or a table's style may have put another colour behind the text."""
        for block in self._within(parent, "p", "tbl"):
            if block.tag == "p":
                yield from self._paragraph(block, ground, is_unsure)
            else:
                yield from self._table(block, ground, is_unsure)
        if self._unfinished.strip():
            yield self._unfinished
        self._unfinished = ""

    def _within(self, parent: Element, *tags: str) -> Iterator[Element]:
        """Looks through links, insertions, content controls and whatever else wraps them."""
        children = list(parent)
        if parent.tag == "AlternateContent":  # the same thing, for new programs and for old
            children = [each for each in children if each.find(".//t") is not None][:1]
        for child in children:
            if child.tag in _DELETED or (child.tag == "tr" and child.find("trPr/del") is not None):
                if child.tag != "moveFrom":
                    self.noted["tracked deletions, left out"] += _count_words(child)
            elif child.tag in tags:
                yield child
            elif child.tag not in _NOT_TEXT:
                yield from self._within(child, *tags)

    def _table(self, table: Element, ground: float | None, is_unsure: bool) -> Iterator[str]:
        styles = self._styles.lineage("table", setting([table], "tblPr/tblStyle"))
        is_unsure |= any(style.find(".//shd") is not None for style in styles)
        ground = fill([table], "tblPr/shd", ground)
        rows = [
            [
                list(self.blocks(cell, fill([cell], "tcPr/shd", ground), is_unsure))
                for cell in self._within(row, "tc")
            ]
            for row in self._within(table, "tr")
        ]
        if any(len(cell) > 1 for row in rows for cell in row):  # it only lays out prose
            yield from (paragraph for row in rows for cell in row for paragraph in cell)
        elif lines := ["\t".join(map("".join, row)) for row in rows if any(row)]:
            yield "\n".join(lines)

    def _paragraph(self, element: Element, ground: float | None, is_unsure: bool) -> Iterator[str]:
        styles = self._styles.lineage("paragraph", setting([element], "pPr/pStyle"))
        holders = [element, *styles, *self._styles.defaults]
        ground = fill(holders, "pPr/shd", ground)
        shown, hidden, unsure, boxes = [self._unfinished], [], [], []
        self._in_instruction.clear()  # or a field that was never closed would hide all the rest
        for run in self._within(element, "r"):
            text, own_boxes = self._content(run)
            is_hidden, is_faint = self._looks(run, styles, ground)
            if is_hidden or (is_faint and not is_unsure):
                hidden.append(text)
                # Words stay apart if all that was between them is a white or a tiny space.
                shown.append(" " * (text.isspace() and not self._vanishes(run, styles)))
            else:
                shown.append(text)
                hidden.append(" ")
                boxes += own_boxes
            unsure.append(text if is_faint and is_unsure and not is_hidden else " ")
        self.noted["hidden text, left out"] += len("".join(hidden).split())
        self.noted["pale text that may be hidden, kept"] += len("".join(unsure).split())

        text, self._unfinished = "".join(shown), ""
        is_mark_deleted = any(element.find(f"pPr/rPr/{tag}") is not None for tag in _DELETED)
        runs_on = is_mark_deleted or setting(holders, "pPr/framePr", "dropCap") in (
            "drop",
            "margin",
        )
        if not runs_on:
            label = self._lists.next_label(holders)
            if text.strip():
                yield f"{label} {text.strip()}" if label else _indented(text, holders)
        for box in boxes:
            yield from self.blocks(box, ground, is_unsure=True)
        self._unfinished = text * runs_on

    def _content(self, run: Element) -> tuple[str, list[Element]]:
        """Its text, and its text boxes."""
        pieces, boxes = [], []
        for child in self._within(run, "t", "fldChar", "txbxContent", *_SIGNS):
            if child.tag == "fldChar":
                step = child.get("fldCharType")
                if step != "begin":
                    del self._in_instruction[-1:]
                if step != "end":
                    self._in_instruction.append(step == "begin" or any(self._in_instruction[-1:]))
            elif child.tag == "txbxContent":
                boxes.append(child)
            elif not any(self._in_instruction[-1:]):
                pieces.append(_SIGNS.get(child.tag, child.text or ""))
        return "".join(pieces), boxes

    def _run_styles(self, run: Element) -> list[Element]:
        return self._styles.lineage("character", setting([run], "rPr/rStyle"))

    def _vanishes(self, run: Element, paragraph_styles: list[Element]) -> bool:
        if direct := setting([run], "rPr/vanish"):
            return is_on(direct)
        # In styles it is a toggle: set by both the paragraph's and the run's, it is off.
        by_paragraph = setting([*paragraph_styles, *self._styles.defaults], "rPr/vanish")
        return is_on(by_paragraph) != is_on(setting(self._run_styles(run), "rPr/vanish"))

    def _looks(
        self, run: Element, paragraph_styles: list[Element], ground: float | None
    ) -> tuple[bool, bool]:
        """Whether it is hidden outright, and whether it has the colour of its ground."""
        holders = [run, *self._run_styles(run), *paragraph_styles, *self._styles.defaults]
        size = points(setting(holders, "rPr/sz"), 2) or SMALLEST_TYPE
        ink, behind = shade(setting(holders, "rPr/color")), shade(setting(holders, "rPr/highlight"))
        if behind is None:
            behind = fill(holders, "rPr/shd", ground)
        is_faint = ink is not None and behind is not None and abs(ink - behind) < FAINTEST_INK
        return size < SMALLEST_TYPE or self._vanishes(run, paragraph_styles), is_faint


def _indented(text: str, holders: list[Element]) -> str:
    """As a block quotation is in plain text, if every line is indented or its style says so."""
    left = points(setting(holders, "pPr/ind", "left", "start"), 20) or 0
    hanging = points(setting(holders, "pPr/ind", "hanging"), 20) or 0
    is_quotation = "quot" in setting(holders[1:2], "name").lower()
    indent = "    " * (is_quotation or left - hanging >= LEAST_INDENT)
    return "\n".join(indent + line for line in text.rstrip().lstrip("\n").split("\n"))
