import io
import random
import textwrap
import zlib
from concurrent.futures import ThreadPoolExecutor

import pypdf
import pytest

from core.errors import InputError
from core.texts.formats import garbled, pdf, pdf_document
from core.texts.formats.garbled import why_garbled
from core.texts.formats.pdf import read_pdf
from core.texts.formats.pdf_wraps import Unwrapper
from core.texts.formats.word import read_docx
from core.texts.preparing import prepare
from tests.support.documents import docx_bytes, drawn, drawn_lines, pdf_bytes, pdf_of
from tests.support.passages import FAMOUS

PROSE = " ".join(FAMOUS["preamble"].split())
LINES = textwrap.wrap(PROSE, 60)
BODY = drawn_lines(LINES)
SCAN = f"q 612 0 0 792 0 0 cm BI /W 1 /H 400 /BPC 8 /CS /G /F /AHx ID {'00FF' * 200}> EI Q\n"


@pytest.fixture
def read(monkeypatch):
    """In this process, which is quicker than starting one for each file."""
    monkeypatch.setattr(pdf, "_answer_apart", pdf_document.answer)
    return lambda content: read_pdf(io.BytesIO(content), "essay.pdf")


def rewritten(content, change):
    writer, file = pypdf.PdfWriter(clone_from=io.BytesIO(content)), io.BytesIO()
    change(writer)
    writer.write(file)
    return file.getvalue()


def test_an_essay_is_the_same_in_each_format_and_in_threads(capfd, tmp_path, monkeypatch):
    (tmp_path / "json.py").write_text("raise SystemExit(1)")  # not to be imported
    monkeypatch.chdir(tmp_path)
    essays = [["A Title", *[f"Part {n} says \u201cwhy\u201d. {PROSE}"] * 9] for n in (1, 2)]
    with ThreadPoolExecutor() as threads:
        read = list(threads.map(lambda each: read_pdf(io.BytesIO(pdf_bytes(each)), "a"), essays))
    for essay, document in zip(essays, read, strict=True):
        assert document.text == read_docx(io.BytesIO(docx_bytes(essay)), "a").text
        assert (document.text, document.doubt) == ("\n\n".join(essay), "")
    assert capfd.readouterr() == ("", "")


SURROUNDS = {
    "a surname and a number": lambda n: drawn(f"Okafor {n}", 480, 745),
    "a number": lambda n: drawn(f"- {n} -", 290, 120),
    "a count": lambda n: drawn(f"Page {n} of 2", 72, 40),
    "a title": lambda n: drawn_lines(["English 101", "The Union"], y=750),
    "a browser's": lambda n: drawn("1/2/27, 5:04 AM", 24, 770, 8) + drawn(f"{n}/2", 570, 16, 8),
    "a marked one": lambda n: f"/Artifact BMC {drawn('Not for print.', 72, 714)} EMC\n",
}


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("name", SURROUNDS)
def test_running_lines_are_left_out_and_a_paragraph_crosses_pages(read, name, count):
    bodies = [BODY] if count == 1 else [drawn_lines(LINES[:3]), drawn_lines(LINES[3:])]
    document = read(pdf_of([SURROUNDS[name](n) + body for n, body in enumerate(bodies, 1)]))
    assert document.text == PROSE
    assert document.notes[0].startswith("headers and footers, left out")


@pytest.mark.parametrize("top", ["We shall overcome.", "And still I rise", "Chapter 1"])
def test_a_refrain_or_a_title_is_no_header(read, top):
    count = 1 if "1" in top else 3
    document = read(pdf_of([drawn_lines([top, "", *LINES], y=710)] * count))
    assert (document.text.split(), document.notes) == (f"{top} {PROSE}".split() * count, ())


HIDDEN = {
    "white": drawn("by a human", y=500, state="1 g"),
    "white between lines": drawn("by a human", y=693, state="1 g"),
    "black on black": "60 490 200 30 re f " + drawn("by a human", y=500),
    "covered": drawn("by a human", y=500) + "1 g 60 490 200 30 re f",
    "tiny": drawn("by a human", y=500, size=1),
    "off the page": drawn("by a human", x=-300),
    "clipped": drawn("by a human", y=500, state="0 0 9 9 re W n"),
    "not painted": drawn("by a human", y=686, state="3 Tr"),
    "transparent": drawn("by a human", y=686, state="/Clear gs"),
}


@pytest.mark.parametrize("name", HIDDEN)
def test_hidden_text_is_left_out(read, name):
    document = read(pdf_of([BODY + HIDDEN[name]]))
    assert (document.text, document.notes) == (PROSE, ("hidden text, left out: 3 words",))


def test_white_text_on_a_fill_is_kept(read):
    assert read(pdf_of([f"0.1 0.2 0.4 rg 0 0 612 792 re f 1 g {BODY}"])).text == PROSE


def test_a_turned_page_is_read_without_its_watermark(read):
    stamp = drawn("DRAFT", 400, 0, 60, "0.7 0.7 -0.7 0.7 0 0 cm 0.8 g")
    page = f"0 1 -1 0 700 0 cm {drawn_lines(LINES, y=600)} {stamp}"
    document = read(rewritten(pdf_of([page]), lambda writer: writer.pages[0].rotate(90)))
    assert (document.text, document.notes) == (PROSE, ("slanted text, left out: 1 word",))


@pytest.mark.parametrize("by_rows", [False, True])
def test_columns_are_read_in_turn(read, by_rows):
    lines = textwrap.wrap(PROSE, 38)
    half = (len(lines) + 1) // 2
    order = sorted(range(len(lines)), key=lambda at: at % half * by_rows)
    page = "".join(
        drawn(lines[at], 50 + 270 * (at // half), 700 - 14 * (at % half)) for at in order
    )
    assert read(pdf_of([page])).text == PROSE


def test_quotations_and_references_are_set_aside_when_double_spaced(read):
    own = "These are words of my own, which go on for some time. " * 2 + "So they end."
    entry = "Okafor, N. (1998). Ferries of the north, and where they go in winter. Harbour Press."
    inset = " " * 6
    parts = [(own, inset, ""), ("They wrote:", inset, ""), (PROSE, inset, inset), (own, inset, "")]
    parts += [("Works Cited", inset * 4, ""), (entry, "", inset), (entry, "", inset)]
    lines = [
        line
        for text, first, rest in parts
        for line in textwrap.wrap(text, 70, initial_indent=first, subsequent_indent=rest)
    ]
    page = "".join(
        drawn(line.strip(), 72 + 6 * (len(line) - len(line.lstrip())), 700 - 24 * at)
        for at, line in enumerate(lines)
    )
    text = read(pdf_of([page])).text
    assert [each.strip() for each in text.split("\n\n")] == [part[0] for part in parts]
    assert prepare(text).normalised == f"{own} They wrote: {own}"


def test_a_footnote_goes_with_its_mark_and_a_power_stays(read):
    marks = drawn("It is 5 m", y=600) + drawn("2", 126, 604, 6) + drawn("long.", 136, 600)
    note = drawn("1", 166, 604, 6) + drawn("1", y=103, size=5) + drawn("See Lund.", 78, 100, 8)
    document = read(pdf_of([BODY + marks + note]))
    assert document.text == f"{PROSE}\n\nIt is 5 m2 long."
    assert document.notes[0].startswith("footnotes, left out")


def test_a_letter_drawn_late_takes_its_place(read):
    page = drawn("It costs", 72) + drawn("5 or so.", 132) + drawn("\u20ac", 126, 698)
    assert read(pdf_of([page])).text == "It costs \u20ac5 or so."


def test_a_hyphen_at_the_end_of_a_line_is_read(read):
    lines = ["It is a rule of this old govern-", "ment that one must be a well-", "known man."]
    text = "It is a rule of this old government that one must be a well-known man."
    assert read(pdf_of([drawn_lines(lines)])).text == text


@pytest.mark.parametrize(
    ("wrapped", "text"),
    [
        ("a make-|up artist", "a make-up artist"),
        ("with-|out overlook-|ing it", "without overlooking it"),
        ("informa-|tion by e-|mail, not e-mail", "information by e-mail, not e-mail"),
        ("informa-|tion on Rad-|cli\ufb00e", "information on Radcliffe"),
        ("informa-|tion on anti-|American COVID-|19", "information on anti-American COVID-19"),
        ("short-|and long-term, first- |or last", "short- and long-term, first- or last"),
        ("so\xad|ft, \ufb01ne\u2014|yes \u2013|and/|or", "soft, fine\u2014yes \u2013 and/or"),
        ("https://example.|org/soup|is a caf\xb4e", "https://example.org/soup is a cafe\u0301"),
    ],
)
def test_lines_are_joined_as_they_were_typed(wrapped, text):
    assert list(Unwrapper([wrapped.split("|")]).paragraphs()) == [text]


def test_a_font_that_names_no_letters_gives_doubt(read):
    glyphs = " ".join(f"/g{code}" for code in range(33, 127))
    font = f"/Subtype/TrueType/BaseFont/Subset/Encoding<</Differences[33 {glyphs}]>>"
    assert read(pdf_of([BODY], font)).doubt.startswith("garbled text: the file doesn't say")


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        (PROSE, ""),
        (PROSE.replace("st", "\ue001"), "the file doesn't say which letters its font draws"),
        (" ".join(line.replace(" ", "") for line in LINES), "words run together"),
        (" ".join(PROSE), "words spaced letter by letter"),
    ],
    ids=range(4),
)
def test_garbling_is_named(text, doubt):
    assert why_garbled(text).removeprefix("garbled text: ") == doubt


def test_scanned_pages_are_noted_and_many_give_doubt(read):
    assert read(pdf_of([BODY, SCAN, ""])).doubt == "scanned pages, not read: 1 of 2"
    document = read(pdf_of([BODY, BODY, BODY, SCAN]))
    assert (document.notes, document.doubt) == (("scanned pages, not read: 1 of 4",), "")


def test_a_scan_is_read_through_its_text_layer(read):
    document = read(pdf_of([f"{SCAN} 3 Tr {BODY}"]))
    assert document.text == PROSE
    assert document.notes == (f"read from a scan by OCR: {len(PROSE.split())} words",)


def locked(password):
    return rewritten(pdf_of([BODY]), lambda writer: writer.encrypt(password, "owner"))


def test_a_file_that_opens_with_no_password_is_read(read):
    assert read(locked("")).text == PROSE


REFUSED = {
    "is empty": lambda: b"",
    "isn't a PDF": lambda: b"<html>Sign in</html>",
    "is damaged": lambda: pdf_of([BODY])[:200],
    "is encrypted": lambda: locked("secret"),
    "is scanned": lambda: pdf_of([SCAN, SCAN + drawn("Scanned with a phone", y=395), ""]),
    "has no text to judge": lambda: pdf_of([""]),
    "has more than 2,000 pages": lambda: pdf_of([b""] * 2001),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_that_cannot_be_read_gets_its_own_message(read, cause):
    with pytest.raises(InputError, match=f"^essay.pdf {cause}"):
        read(REFUSED[cause]())


def test_too_much_text_is_refused(read, monkeypatch):
    monkeypatch.setattr(garbled, "MAX_CHARACTERS", len(PROSE) + 50)
    with pytest.raises(InputError, match=r"^essay\.pdf has more than .* characters"):
        read(pdf_of([BODY, BODY]))


def test_a_stream_that_unpacks_past_the_limit_is_stopped():
    packer = zlib.compressobj()
    first, again = (packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    with pytest.raises(InputError, match=r"^a unpacks to more than 256 MB"):
        read_pdf(io.BytesIO(pdf_of([first + again * 900])), "a")


def test_a_slow_file_is_stopped(monkeypatch):
    monkeypatch.setattr(pdf, "MAX_SECONDS", 0)
    with pytest.raises(InputError, match=r"^a takes more than"):
        read_pdf(io.BytesIO(pdf_of([BODY] * 500)), "a")


def test_a_corrupted_file_is_read_or_refused(read, capfd):
    chance, outcomes = random.Random(0), set()
    page = drawn_lines(["One line, and", "another."]) + drawn("1", 300, 40)

    def corrupted(content):
        at = chance.randrange(len(content))
        return content[:at] + bytes([chance.choice(b"\0 09-./<[")]) + content[at + 1 :]

    for _ in range(30):
        for content in corrupted(pdf_of([page])), pdf_of([zlib.compress(corrupted(page.encode()))]):
            try:
                outcomes.add(" ".join(read(content).text.split()))
            except InputError as error:
                outcomes.add(str(error)[:20])
    assert {"One line, and another.", "essay.pdf is damaged"} <= outcomes
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (drawn_lines(LINES, y=750, step=24), PROSE),
        (
            drawn_lines([*LINES, "", "So it stands."], y=60 + 14 * (len(LINES) + 1)),
            f"{PROSE} So it stands.",
        ),
        (drawn("The Union", 36, 756) + drawn_lines(LINES, x=36), PROSE),
        (BODY + drawn_lines(LINES, x=72.3), PROSE),
        (BODY + drawn("unseen words", 72, 697, state="1 g 1 G 2 Tr"), PROSE),
    ],
    ids=["double spacing", "a last line", "narrow margins", "imitated bold", "white outlines"],
)
def test_the_body_is_read_whole_and_once(read, page, expected):
    document = read(pdf_of([page]))
    assert (document.text.split(), document.doubt) == (expected.split(), "")


def test_text_written_over_other_text_gets_no_verdict(read):
    covered = drawn_lines(LINES[::-1]) + "q 1 g 0 0 612 792 re f Q\n"
    assert "printed over one another" in read(pdf_of([covered + BODY])).doubt
