"""What a docx's styles and list definitions make of a paragraph or a run."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from xml.etree.ElementTree import Element

from core.texts.formats.visibility import brightness

_LONGEST_LINEAGE = 20  # styles based on one another, which may form a ring
_LIST_LEVELS = 9
_POINTS = {"": 0.0, "pt": 1, "pc": 12, "pi": 12, "in": 72, "cm": 72 / 2.54, "mm": 72 / 25.4}
_HIGHLIGHTS = {
    **{"black": "000000", "blue": "0000FF", "cyan": "00FFFF", "green": "00FF00"},
    **{"magenta": "FF00FF", "red": "FF0000", "yellow": "FFFF00", "white": "FFFFFF"},
    **{"darkBlue": "000080", "darkCyan": "008080", "darkGreen": "008000", "darkRed": "800000"},
    **{"darkMagenta": "800080", "darkYellow": "808000", "darkGray": "808080"},
    "lightGray": "C0C0C0",
}
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")


def setting(holders: Iterable[Element], path: str, *attributes: str) -> str:
    """From the first holder that has it. A switch with no value is on."""
    for holder in holders:
        if (found := holder.find(path)) is not None:
            if not attributes:
                return found.get("val", "1")
            for attribute in attributes:
                if attribute in found.attrib:
                    return found.attrib[attribute]
    return ""


def is_on(value: str) -> bool:
    return value in ("1", "true", "on")


def points(measure: str, to_a_point: int) -> float | None:
    """A measure has a unit, or is in a fraction of a point that depends on what it measures."""
    if not (parts := re.fullmatch(r"(-?\d+(?:\.\d+)?)(pt|pc|pi|in|cm|mm|)", measure)):
        return None
    return float(parts[1]) * (_POINTS[parts[2]] or 1 / to_a_point)


def shade(colour: str) -> float | None:
    """The brightness of a colour. "auto" and "none" have none."""
    colour = _HIGHLIGHTS.get(colour, colour)
    return brightness(*bytes.fromhex(colour)) if re.fullmatch("[0-9a-fA-F]{6}", colour) else None


def fill(holders: list[Element], path: str, beneath: float | None) -> float | None:
    """The brightness of the shading at `path`, or None if it can't be told."""
    if (pattern := setting(holders, path)) == "solid":
        return shade(setting(holders, path, "color"))
    if pattern not in ("", "1", "clear", "nil"):  # of two colours
        return None
    own = shade(setting(holders, path, "fill"))
    return beneath if own is None else own


class Styles:
    def __init__(self, styles: Element) -> None:
        self._by_id = {style.get("styleId", ""): style for style in styles.iter("style")}
        self._usual = {
            style.get("type"): id_
            for id_, style in self._by_id.items()
            if is_on(style.get("default", ""))
        }
        self.defaults = styles.findall("docDefaults/*")
        self.lineage = cache(self._lineage)

    def _lineage(self, kind: str, id_: str) -> list[Element]:
        """A style, then those that it is based on."""
        styles: list[Element] = []
        id_ = id_ if id_ in self._by_id else self._usual.get(kind, "")
        while id_ in self._by_id and len(styles) < _LONGEST_LINEAGE:
            styles.append(self._by_id[id_])
            id_ = setting(styles[-1:], "basedOn")
        return styles


class Lists:
    """Counts the items of each list, since a docx doesn't store their numbers."""

    def __init__(self, numbering: Element) -> None:
        self._kinds = {each.get("abstractNumId"): each for each in numbering.iter("abstractNum")}
        self._lists = {each.get("numId"): each for each in numbering.iter("num")}
        self._counts: defaultdict[str, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str, int]] = set()

    def next_label(self, holders: list[Element]) -> str:
        """Empty for a paragraph that is in no list."""
        id_ = setting(holders, "pPr/numPr/numId")
        if id_ not in self._lists:
            return ""
        depth = int(setting(holders, "pPr/numPr/ilvl") or 0) % _LIST_LEVELS
        own, kind = self._lists[id_], setting([self._lists[id_]], "abstractNumId")

        def level(at: int, path: str) -> str:
            definitions = [*own.findall("lvlOverride"), self._kinds.get(kind, own)]
            return setting(definitions, f"lvl[@ilvl='{at}']/{path}")

        counts = self._counts[kind]
        restart = setting([own], f"lvlOverride[@ilvl='{depth}']/startOverride")
        if restart and (id_, depth) not in self._begun:
            counts[depth] = int(restart)
        else:
            counts[depth] = (
                counts[depth] + 1 if depth in counts else int(level(depth, "start") or 0)
            )
        self._begun.add((id_, depth))
        for deeper in range(depth + 1, _LIST_LEVELS):
            counts.pop(deeper, None)
        if level(depth, "numFmt") == "bullet":
            return "\u2022"

        def number(mark: re.Match[str]) -> str:
            at = int(mark[1]) - 1
            return _numeral(counts.get(at, 1), level(at, "numFmt"))

        return re.sub("%([1-9])", number, level(depth, "lvlText")[:100])


def _numeral(number: int, form: str) -> str:
    written = str(number)
    if form.endswith("Letter") and 0 < number <= 26:
        written = chr(ord("a") + number - 1)
    elif form.endswith("Roman") and 0 < number < 40:
        written = "x" * (number // 10) + _ROMAN_UNITS[number % 10]
    return written.upper() if form.startswith("upper") else written
