"""Remove the layout that tells where a text was stored, not who wrote it.

The steps are a `tokenizers` normaliser so that a saved detector's tokenizer can carry them, and
plain transformers reads a text as training did.
"""

import re

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

NORMALISER = normalizers.Sequence(
    [
        normalizers.Replace(Regex(r"[\p{Cf}\p{Cc}&&[^\s]]"), ""),
        normalizers.NFKC(),
        normalizers.Replace(Regex("[\u2018\u2019\u201a\u201b]"), "'"),
        normalizers.Replace(Regex("[\u201c\u201d\u201e\u201f]"), '"'),
        # Some exports spell a line break as a backslash and an n.
        normalizers.Replace(Regex(r"(?:\s|\\r\\n|\\n)+"), " "),
        normalizers.Strip(),
    ]
)
_PIECE = re.compile(r".{1,20000}[^ \n]*", re.DOTALL)  # the library keeps 100 bytes a character


def normalise(text: str) -> str:
    """The text on one line, with single spaces, straight quotes and no invisible characters."""
    # Half a surrogate pair, which JSON allows, can't be passed to the tokenizers library.
    pieces = (piece[0].encode(errors="ignore").decode() for piece in _PIECE.finditer(text))
    return " ".join(filter(None, map(NORMALISER.normalize_str, pieces)))


def word_places(text: str) -> list[tuple[int, int]]:
    """Where each word of the normalised text lies in `text`."""
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, "?"))
    tokenizer.normalizer = NORMALISER
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    # A zero-width space is dropped as half a surrogate pair is, and keeps its place.
    return [
        (piece.start() + start, piece.start() + end)
        for piece in _PIECE.finditer(re.sub("[\ud800-\udfff]", "\u200b", text))
        for start, end in tokenizer.encode(piece[0]).offsets
    ]
