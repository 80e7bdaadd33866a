"""Whether a text is English prose, which is all that a detector knows."""

from collections import Counter

import regex

_FUNCTION_WORDS = frozenset(
    """
    a about all an and are as at be because been but by can could did do for from had has have he
    her his i if in into is it its more my not of on or our she should so than that the their them
    there these they this to was we were what when which who will with would you your
    """.split()  # noqa: SIM905
)
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}'-]*")
_PLAIN_WORD = regex.compile(r"\W*\p{L}[\p{L}\p{M}'./,-]*\W*")
_CODE_SIGN = regex.compile(r"[{}<>=_|\\]|\w\(|\w\[(?!\d)|\);|[a-z]{2}\.[a-z]{2}")
_CELL_BREAK = regex.compile(r"\t+|\||[,;](?=\"?\w)")
_FEWEST_WORDS = 8  # to tell anything from
_WORDS_A_CELL = 6
_SAMPLE_WORDS = 150


def why_not_prose(text: str, normalised: str) -> str:
    """Empty if it is. `text` still has its lines."""
    tokens, words = normalised.split(), _WORD.findall(normalised.lower())
    letters = sum(map(len, words))
    if letters < 0.3 * len(normalised):
        return "not prose: mostly numbers, signs or emoji"
    share = sum(word in _FUNCTION_WORDS for word in words) / len(words)
    if len(tokens) >= _FEWEST_WORDS:
        sample = words[:_SAMPLE_WORDS]
        if len(set(sample)) < max(0.2 * len(sample), 3):
            return "not prose: a few words, repeated"
        if share < 0.35 and _is_table(text):  # some people leave no space after a comma
            return "not prose: a table"
        plain = sum(bool(_PLAIN_WORD.fullmatch(token[:100])) for token in tokens)
        if plain < 0.55 * len(tokens) or len(_CODE_SIGN.findall(normalised)) > 0.2 * len(tokens):
            return "not prose: code, formulas or data"

    if share < 0.25 and letters >= 30:
        import py3langid  # slow to load, and most texts are plainly English

        if py3langid.classify(normalised[:5000])[0] != "en":
            return "not English"
    return "not prose: a list of words" if share < 0.08 and len(words) >= 40 else ""


def _is_table(text: str) -> bool:
    """Most of it is in lines that have the same number of cells."""
    lines: Counter[int] = Counter()
    sizes: Counter[int] = Counter()
    for line in map(str.strip, text.splitlines()):
        breaks = len(_CELL_BREAK.findall(line))
        if breaks and len(line.split()) <= _WORDS_A_CELL * (breaks + 1):
            lines[breaks] += 1
            sizes[breaks] += len(line)
    return any(
        lines[cells] >= 3 and size > 0.7 * len(text.strip()) for cells, size in sizes.items()
    )
