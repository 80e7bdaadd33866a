"""Making a calibration from human texts."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from core.detection.calibration import BANDS, LONGEST, Calibration, band_of
from core.detection.method import Method, Recipe
from core.seeds import derive_seed
from core.texts.disguise import undisguise
from core.texts.normalise import normalise, word_places
from core.texts.passages import section_bounds
from core.texts.preparing import Prepared, prepare
from core.texts.words import words_of


def text_digest(text: str) -> str:
    """The same whatever the text's case, punctuation, layout or disguise."""
    # With its quotations: a training text is on one line, where they can't be told apart.
    letters = "".join(words_of(normalise(undisguise(text).text)))
    return hashlib.sha256(letters.encode()).hexdigest()[:12]


@dataclass
class HumanTexts:
    """Those that may count, each once. Only its first `most_a_band` of each length are kept."""

    trained_on: Collection[str]  # digests
    most_a_band: int | None = None
    texts: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # by reason
    bands: Counter[int] = field(default_factory=Counter)
    _seen: set[str] = field(default_factory=set)

    def add(self, texts: Iterable[str]) -> None:
        for text in texts:
            prepared = prepare(text)
            digest, words = text_digest(text), prepared.normalised.split()
            if digest in self.trained_on:
                self.left_out["the detector trained on them"] += 1
            elif len(words) < BANDS[0]:
                self.left_out[f"under {BANDS[0]} words"] += 1
            elif digest in self._seen:
                self.left_out["duplicates"] += 1
            elif prepared.doubt:
                self.left_out[prepared.doubt] += 1
            elif self.bands[band := band_of(min(len(words), LONGEST)) or 0] != self.most_a_band:
                self._seen.add(digest)
                self.bands[band] += 1
                self.texts.append(text if len(words) <= LONGEST else _one_section(prepared))


def _one_section(prepared: Prepared) -> str:
    """Only one, since an author's sections are more alike than different authors'."""
    bounds = section_bounds(prepared.normalised.split(), LONGEST)
    first, last = bounds[derive_seed(prepared.normalised) % len(bounds)]
    places = word_places(prepared.text)
    return prepared.text[places[first][0] : places[last - 1][1]]


def calibrate(
    recipe: Recipe, method: Method, texts: Iterable[str], advance: Callable[[int], object]
) -> tuple[Calibration | None, Counter[str]]:
    """Also returns why any of the texts didn't count. `texts` come from `HumanTexts`."""
    method.section_words = 0  # each is scored whole, as a text or a section of its length will be
    scores: dict[int, list[float]] = defaultdict(list)
    left_out: Counter[str] = Counter()
    for text in texts:
        scored = method.score(text)
        if scored.score is not None and not scored.doubt and (band := band_of(scored.words)):
            scores[band].append(scored.score)
        else:
            left_out[scored.doubt or next(iter(scored.notes), "too short")] += 1
        advance(1)
    if not scores:
        return None, left_out
    about = recipe.provenance()
    return Calibration(fingerprint=recipe.fingerprint, provenance=about, scores=scores), left_out
