import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.texts.normalise import normalise, word_places
from core.texts.passages import section_bounds
from core.texts.preparing import prepare
from core.texts.prose import why_not_prose
from tests.support.passages import FAMOUS, NOT_PROSE
from tests.support.zero_shot import TEXT

CLEAN = f'{TEXT} "It\'s a well-known, first-rate café," I said.'
CYRILLIC = str.maketrans("aceopxyIT", "\u0430\u0441\u0435\u043e\u0440\u0445\u0443\u0406\u0422")
DISGUISES = {
    "Cyrillic": lambda text: text.translate(CYRILLIC),
    "only the word a": lambda text: text.replace(" a ", " \u0430 "),
    "Greek": lambda text: text.translate(str.maketrans("oTNI", "\u03bf\u03a4\u039d\u0399")),
    "zero width": "\u200b".join,
    "other invisibles": lambda text: text.replace("e", "e\ufe00\u00ad\u3164\u2060"),
    "full width": lambda text: "".join(chr(ord(x) + 0xFEE0) if " " < x < "~" else x for x in text),
    "spaces": lambda text: text.replace(" ", " \u00a0 ").replace(",", "  ,"),
    "curly": lambda text: text.replace("'", "\u2019").replace('"', "\u201d"),
    "all at once": lambda text: "\u200c".join(text.translate(CYRILLIC)),
    **{f"wrapped at {n}": lambda text, n=n: textwrap.fill(text, n) for n in range(12, 40, 3)},
    "CRLF": lambda text: "\r\n".join(textwrap.wrap(text, 18)),
}
QUOTATION = " ".join(FAMOUS["preamble"].split()[:40])
ENTRIES = [
    "Okafor, N. (1998). Ferries of the north. Harbour Press.",
    "Silva, J., & Lund, K. (2004). Counting crates. Journal of Cargo, 3(2), 11-19.",
    "Wick, A. (2011). Soup at sea. https://example.org/soup",
]


@pytest.mark.parametrize("name", DISGUISES)
def test_a_disguise_changes_nothing(name):
    disguised = DISGUISES[name](CLEAN)
    prepared = prepare(disguised)
    assert (prepared.normalised, len(prepared.text)) == (CLEAN, len(disguised))
    assert not why_not_prose(prepared.text, prepared.normalised)


@pytest.mark.parametrize(
    "text",
    [
        "She wrote \u043c\u043e\u0441\u043a\u0432\u0430 \u0430 \u0434\u043e\u043c there.",
        "The word \u03bb\u03cc\u03b3\u03bf\u03c2, as in \u03bf \u03bb\u03cc\u03b3\u03bf\u03c2.",
        "With \u03b1 = 0.05 and \u03c1 small, TNF\u03b1 and IFN\u03b3 rose by 5\u03bcm.",
        "Hif\u03b1 and Ppar\u03b3 with 5\u03b1-reductase, under \u03b3 rays.",
        "Na\u00efve Z\u00fcrich, Diyarbak\u0131r and S\u00e3o Paulo.",
    ],
)
def test_real_foreign_letters_are_left_alone(text):
    assert (prepare(text).normalised, prepare(text).notes) == (text, ())


def test_what_is_hidden_is_counted_but_not_what_belongs():
    assert prepare("a\u200bb\u2060 c\u0430t").notes == (
        "hidden characters, ignored: 2",
        "look-alike letters, read as Latin: 1",
    )
    assert prepare("\ufeffWe \u2764\ufe0f \U0001f469\u200d\U0001f467 it.").notes == ()


@given(st.text(st.sampled_from('a\u0430\u03bf -,.:>"`\n\r\t\u200b\u00a8\ufb01\ud800'), max_size=60))
def test_every_word_has_its_place_in_the_text_as_given(text):
    prepared = prepare(text)
    assert len(prepared.text) == len(text)
    assert len(word_places(prepared.text)) == len(prepared.normalised.split())


@pytest.mark.parametrize(
    ("block", "kind"),
    [
        (textwrap.indent(textwrap.fill(QUOTATION), "> "), "block quotations"),
        (textwrap.indent(textwrap.fill(QUOTATION), "    "), "block quotations"),
        (textwrap.fill(f"> {QUOTATION}", 60), "block quotations"),
        (f"\t{QUOTATION}.", "block quotations"),
        (textwrap.fill(f"\u201c{QUOTATION}\u201d (p. 3)"), "block quotations"),
        ("\n".join(["REFERENCES", *ENTRIES]), "references"),
        ("\n\n".join(["## Works cited", *(textwrap.fill(x, 40) for x in ENTRIES)]), "references"),
        ("\n".join(f"[{n}] {entry}" for n, entry in enumerate(ENTRIES)), "references"),
        ("```\nprint(1)\n\nprint(2)\n```", "code listings"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_what_the_author_did_not_compose_is_left_out(block, kind, ending):
    prepared = prepare(
        f"{textwrap.fill(TEXT)} It says:\n\n{block}\n\n{textwrap.fill(TEXT)}".replace("\n", ending)
    )
    assert prepared.normalised == f"{TEXT} It says: {TEXT}"
    assert prepared.notes == (f"{kind}, left out: {len(block.split())} words",)
    assert not prepared.doubt
    assert prepare(f"It says:\n\n{block}").doubt.startswith("mostly")


@pytest.mark.parametrize(
    "text",
    [
        f"\t{TEXT} These were:\n\t{TEXT}\n\t{TEXT}",
        f"My reasons:\n{textwrap.fill(TEXT, initial_indent='    ')}",
        f"References\n\n{TEXT} That was in 1990. {TEXT}",
        f'He spoke.\n\n"{QUOTATION}"',
        "The yield was\n> 5 in every trial.",
        "In each of the trials the yield was\n> twice the last.",
        f"There are two reasons:\n\t{TEXT}\n\t{TEXT}",
        f"There are reasons:\n    - {TEXT}",
        "We read many\nsources.\n\nThe war in Europe ended in May 1945, when Germany gave up.",
    ],
)
def test_the_author_s_own_words_are_kept(text):
    assert prepare(text).normalised == normalise(text)


@pytest.mark.parametrize(("reason", "text"), [(k, x) for k in NOT_PROSE for x in NOT_PROSE[k]])
def test_what_is_not_english_prose(reason, text):
    assert why_not_prose(text, normalise(text)).startswith(reason)


@pytest.mark.parametrize(
    "text",
    [
        *FAMOUS.values(),
        "Great product, works perfectly, arrived quickly. Highly recommended!",
        "i think skool shud start latter becuase we are tierd and cant consentrate in class",
        "I like school,because it is fun.\nHe is nice,she helps me.\nI sing,he is sad.",
        "The effect is large[1] and was shown in mice[2] and rats[3] and in people[4] as well.",
        "Of 212 patients (mean age 61.4), 48% had stage II disease (p < 0.05), and 12 relapsed.",
    ],
)
def test_what_is(text):
    assert why_not_prose(text, normalise(text)) == ""


@given(
    st.lists(st.sampled_from(["word", "word", "end."]), min_size=1, max_size=200),
    st.integers(3, 30),
)
def test_sections_cover_a_text_and_stay_in_one_band(words, band):
    bounds = section_bounds(words, 2 * band - 1)
    assert [at for first, last in bounds for at in range(first, last)] == list(range(len(words)))
    assert len(words) < band or all(band <= last - first < 2 * band for first, last in bounds)


def test_a_text_longer_than_one_piece_keeps_its_words_and_their_places():
    text = "ab\u200bc  de\n" * 5000
    assert normalise(text) == " ".join(["abc de"] * 5000)
    assert word_places(text)[-2:] == [(44991, 44995), (44997, 44999)]
