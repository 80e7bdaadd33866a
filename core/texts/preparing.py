"""From a text as it was given to what is scored, with whatever its reader should be told."""

from dataclasses import dataclass

from core.texts import quoted
from core.texts.disguise import undisguise
from core.texts.normalise import normalise

_SET_ASIDE = {
    "code listings": quoted.listings,
    "block quotations": quoted.quotations,
    "references": quoted.references,
}


@dataclass(frozen=True)
class Prepared:
    text: str  # as long as the text given, so that an offset in one holds in the other
    normalised: str
    notes: tuple[str, ...] = ()
    doubt: str = ""  # why it can have no verdict
    set_aside: tuple[quoted.Place, ...] = ()  # in order; they are blank in `text`


def prepare(given: str) -> Prepared:
    plain = undisguise(given)
    notes = []
    if plain.hidden:
        notes.append(f"hidden characters, ignored: {plain.hidden}")
    if plain.look_alikes:
        notes.append(f"look-alike letters, read as Latin: {plain.look_alikes}")

    text, whole = plain.text, normalise(plain.text)
    own, left_out, set_aside = whole, [], []
    for name, find in _SET_ASIDE.items():
        if places := list(find(text)):
            text = quoted.blank_out(text, places)
            set_aside += places
            before, own = own, normalise(text)
            left_out.append(f"{name}, left out: {len(before.split()) - len(own.split())} words")
    if not own:
        return Prepared(plain.text, whole, tuple(notes), "all quotation, references or code")
    doubt = "mostly quotation, references or code" * (2 * len(own.split()) < len(whole.split()))
    return Prepared(text, own, (*notes, *left_out), doubt, tuple(sorted(set_aside)))
