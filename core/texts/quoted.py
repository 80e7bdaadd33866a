"""Finding what a text's author didn't compose: block quotations, reference lists, code listings."""

import re
from collections.abc import Iterator

Place = tuple[int, int]
_Line = tuple[int, int, str]  # its place, and itself with no space at its end

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|$)")
_FENCE = re.compile(r"^ {0,3}(```|~~~)")
_HEADING = re.compile(
    r"[\W\d_]*(references?( list)?|bibliography|(works|literature|sources) cited|sources)[\W_]*",
    re.IGNORECASE,
)
_CITATION = re.compile(r"\b(1[6-9]|20)\d\d[a-z]?\b[).,;:]|\(n\.d\.\)|https?://|\bdoi:|www\.")
_ENTRY = re.compile(r"\s*(\[\d+\]\s|(\d+\.\s+)?[A-Z][\w'-]+,\s+[A-Z]\.)")
_LIST_ITEM = re.compile(r"\s*([-*\u2022]|\w{1,3}[.)])\s")
_IN_QUOTES = re.compile(r'["\u201c][^"\u201c\u201d]*["\u201d]\s*(\([^)]*\))?\.?')
_MOST_LINES = 100  # of a quotation that has no > to mark it
_WIDEST_WRAP = 100  # characters
_LONGEST_ENTRY = 60  # words
_SHORTEST_QUOTATION = 25  # words, for one that has no > to mark it
_FEWEST_ENTRIES = 3  # with no heading


def blank_out(text: str, places: list[Place]) -> str:
    pieces, done = [], 0
    for start, end in sorted(places):
        start = max(start, done)
        pieces += [text[done:start], re.sub(r"[^\r\n]", " ", text[start:end])]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _lines(text: str) -> list[_Line]:
    lines = ((each.start(), each.end(), each[0]) for each in _LINE.finditer(text))
    return [(start, end, line.replace("\u200b", "").rstrip()) for start, end, line in lines]


def listings(text: str) -> Iterator[Place]:
    opened = None
    for start, end, line in _lines(text):
        if _FENCE.match(line):
            if opened is not None:
                yield opened, end
            opened = start if opened is None else None


def quotations(text: str) -> Iterator[Place]:
    lines = _lines(text)
    yield from _marked_quotations(lines)
    written = [each for each in lines if each[2]]
    for at, lead_in in enumerate(written[:-1]):
        if lead_in[2].endswith(":"):
            rest = written[at + 1 : at + _MOST_LINES]
            block = _indented(lead_in, rest) or _enclosed(lead_in, rest)
            if sum(len(line.split()) for _, _, line in block) >= _SHORTEST_QUOTATION:
                yield block[0][0], block[-1][1]


def _marked_quotations(lines: list[_Line]) -> Iterator[Place]:
    """Lines that begin with >. In a hard-wrapped text, as in Markdown, their whole paragraph."""
    is_wrapped = all(len(line) <= _WIDEST_WRAP for _, _, line in lines)
    is_wrapped &= not all(line for _, _, line in lines[:-1])
    before, is_quoting = "", False
    for start, end, line in lines:
        # A wrap may put a "> 5" at the start of a line, in the middle of a sentence.
        may_begin = is_quoting or not before[-1:].isalnum() or len(before) < 30
        is_marked = line.lstrip().startswith(">") and not re.match(r"\s*>\s*[=~\d]", line)
        is_quoting = (is_marked and may_begin) or (is_quoting and is_wrapped and bool(line))
        if is_quoting:
            yield start, end
        before = line


def _indented(lead_in: _Line, rest: list[_Line]) -> list[_Line]:
    """One paragraph, all of it indented. The author's own have only their first lines so."""
    if _LIST_ITEM.match(rest[0][2]):
        return []
    indent, block = _indent(lead_in[2]) + 4, list[_Line]()
    for line in rest:
        is_new_paragraph = block and (line[0] != block[-1][1] or len(block[-1][2]) > _WIDEST_WRAP)
        if _indent(line[2]) < indent:
            is_cut_short = block and not is_new_paragraph and block[-1][2][-1].isalnum()
            return [] if is_cut_short else block
        if is_new_paragraph:
            return []
        block.append(line)
    return block


def _enclosed(lead_in: _Line, rest: list[_Line]) -> list[_Line]:
    """A paragraph by itself, in quotation marks."""
    if rest[0][0] == lead_in[1] or not rest[0][2].lstrip().startswith(('"', "\u201c")):
        return []
    block = rest[:1]
    for line in rest[1:]:
        if line[0] != block[-1][1]:
            break
        block.append(line)
    return block if _IN_QUOTES.fullmatch(" ".join(line for _, _, line in block).strip()) else []


def _indent(line: str) -> int:
    line = line.expandtabs(4)
    return len(line) - len(line.lstrip())


def references(text: str) -> Iterator[Place]:
    """From a heading or a first entry, for as long as citations keep coming."""
    lines = [each for each in _lines(text) if each[2]]
    at = 0
    while at < len(lines):
        has_heading = _is_heading(lines[at][2])
        last = at
        if has_heading or _ENTRY.match(lines[at][2]):
            last, cited = _end_of_list(lines, at + has_heading)
            entries = sum(bool(_ENTRY.match(line)) for _, _, line in lines[at : last + 1])
            if cited and (has_heading or min(entries, cited) >= _FEWEST_ENTRIES):
                yield lines[at][0], lines[last][1]
        at = max(last, at) + 1


def _is_heading(line: str) -> bool:
    """A hard wrap may leave the word "sources." on a line by itself."""
    return bool(_HEADING.fullmatch(line)) and not line.islower() and not line.endswith(".")


def _end_of_list(lines: list[_Line], first: int) -> tuple[int, int]:
    last, cited, since = first - 1, 0, 0
    for at in range(first, len(lines)):
        words = lines[at][2].split()
        since += len(words)
        if since > _LONGEST_ENTRY:
            break
        # The rest of an entry has its share of names and numbers, where prose is in lower case.
        plain = sum(word.isalpha() and word.islower() for word in words)
        if _CITATION.search(f"{lines[at][2]}.") and plain <= 0.75 * len(words):
            last, cited, since = at, cited + 1, 0
        elif cited and last == at - 1 and lines[at][0] == lines[last][1] and len(words) <= 15:
            last = at if plain <= 0.6 * len(words) else last
    return last, cited
