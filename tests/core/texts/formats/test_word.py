import io
import random
import struct
import zipfile

import pytest

from core.errors import InputError
from core.texts.formats import garbled, word
from core.texts.formats.archives import check_unpacked
from core.texts.formats.word import read_docx
from core.texts.preparing import prepare
from tests.support.documents import docx_bytes, docx_members, paragraph, run, zip_bytes
from tests.support.passages import FAMOUS

WHITE = '<w:color w:val="FFFFFF"/>'
NAVY = '<w:shd w:val="clear" w:fill="1F3864"/>'
STYLES = """
<w:style w:type="character" w:styleId="Secret"><w:rPr><w:vanish/></w:rPr></w:style>
<w:style w:type="character" w:styleId="Heir"><w:basedOn w:val="Secret"/></w:style>
<w:style w:type="character" w:styleId="Ring"><w:basedOn w:val="Ring"/></w:style>
<w:style w:type="paragraph" w:styleId="Aside"><w:rPr><w:vanish/></w:rPr></w:style>
<w:style w:type="paragraph" w:styleId="Zitat"><w:name w:val="Quote"/></w:style>
<w:style w:type="table" w:styleId="Banded"><w:tblStylePr w:type="firstRow">
  <w:tcPr><w:shd w:val="clear" w:fill="000000"/></w:tcPr></w:tblStylePr></w:style>
"""
NUMBERING = """
<w:abstractNum w:abstractNumId="0">
  <w:lvl w:ilvl="0"><w:start w:val="1"/><w:numFmt w:val="decimal"/><w:lvlText w:val="%1."/></w:lvl>
  <w:lvl w:ilvl="1"><w:start w:val="1"/><w:numFmt w:val="lowerLetter"/><w:lvlText w:val="%2)"/>
  </w:lvl><w:lvl w:ilvl="2"><w:numFmt w:val="bullet"/><w:lvlText w:val="o"/></w:lvl>
</w:abstractNum>
<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>
<w:num w:numId="2"><w:abstractNumId w:val="0"/>
  <w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride></w:num>
"""
A, B, C, X = run("one "), run("two"), run(" three"), run("gone")
BOX = f"<w:txbxContent>{paragraph(B)}</w:txbxContent>"


def read(body, **parts):
    members = docx_members(body, styles=STYLES, numbering=NUMBERING, **parts)
    return read_docx(io.BytesIO(zip_bytes(members)), "essay.docx")


def field(instruction, result):
    begin, separate, end = (
        f'<w:r><w:fldChar w:fldCharType="{step}"/></w:r>' for step in ("begin", "separate", "end")
    )
    return f"{begin}<w:r><w:instrText>IF</w:instrText></w:r>{instruction}{separate}{result}{end}"


def table(rows, properties="", cell=""):
    cells = ("".join(f"<w:tc><w:tcPr>{cell}</w:tcPr>{each}</w:tc>" for each in row) for row in rows)
    content = "".join(f"<w:tr>{row}</w:tr>" for row in cells)
    return f"<w:tbl><w:tblPr>{properties}</w:tblPr>{content}</w:tbl>"


MIDDLES = {
    "insertion": f"<w:ins>{B}</w:ins>",
    "move": f"<w:moveFrom>{X}</w:moveFrom><w:moveTo>{B}</w:moveTo>",
    "link": f"<w:hyperlink>{B}</w:hyperlink>",
    "content control": f"<w:sdt><w:sdtPr/><w:sdtContent>{B}</w:sdtContent></w:sdt>",
    "smart tag": f"<w:smartTag>{B}</w:smartTag>",
    "simple field": f'<w:fldSimple w:instr="AUTHOR">{B}</w:fldSimple>',
    "nested field": field(field("", X), B),
    "soft hyphen": "<w:r><w:t>t</w:t><w:softHyphen/><w:t>wo</w:t></w:r>",
    "unhidden": run("two", '<w:rStyle w:val="Secret"/><w:vanish w:val="0"/>'),
    "once hidden": run("two", "<w:rPrChange><w:rPr><w:vanish/></w:rPr></w:rPrChange>"),
    "ring of styles": run("two", '<w:rStyle w:val="Ring"/>'),
    "white on navy": run("two", WHITE + NAVY),
    "white on a highlight": run("two", WHITE + '<w:highlight w:val="black"/>'),
    "grey and small": run("two", '<w:color w:val="BFBFBF"/><w:sz w:val="12"/>'),
}


@pytest.mark.parametrize("name", MIDDLES)
def test_what_can_be_seen_is_kept(name):
    document = read(paragraph(A + MIDDLES[name] + C))
    assert (document.id, document.text, document.notes) == ("essay.docx", "one two three", ())


@pytest.mark.parametrize(
    "looks",
    [
        "<w:vanish/>",
        '<w:rStyle w:val="Heir"/>',
        '<w:color w:val="FEFEFC"/>',
        '<w:color w:val="1F3864"/>' + NAVY,
        '<w:sz w:val="2"/>',
        '<w:sz w:val="1.5pt"/>',
    ],
)
def test_hidden_text_is_left_out(looks):
    document = read(paragraph(A + run("a hu", looks) + run("man wrote ", looks) + B))
    assert (document.text, document.notes) == ("one two", ("hidden text, left out: 3 words",))


def test_hiding_by_two_styles_cancels():
    aside = paragraph(X + run("two", '<w:rStyle w:val="Secret"/>'), '<w:pStyle w:val="Aside"/>')
    assert read(aside).text == "two"


def test_a_white_space_still_parts_words():
    assert read(paragraph(run("one") + run(" ", WHITE) + B)).text == "one two"


def test_white_text_on_a_fill_is_kept():
    white = paragraph(run("seen", WHITE))
    body = paragraph(run("seen", WHITE), NAVY) + table([[white]], cell=NAVY) + table([[white]])
    document = read(body + table([[white]], '<w:tblStyle w:val="Banded"/>'))
    assert document.text.split() == ["seen"] * 3
    assert document.notes == (
        "hidden text, left out: 1 word",
        "pale text that may be hidden, kept: 1 word",
    )


def test_deletions_are_accepted():
    deleted = "<w:del><w:r><w:delText>was here</w:delText></w:r></w:del>"
    body = paragraph(A + deleted, "<w:rPr><w:del/></w:rPr>") + paragraph(B)
    row = f"<w:tbl><w:tr><w:trPr><w:del/></w:trPr><w:tc>{paragraph(X)}</w:tc></w:tr></w:tbl>"
    document = read(body + row)
    assert (document.text, document.notes) == ("one two", ("tracked deletions, left out: 3 words",))


def test_a_text_box_is_read_once_and_after_its_paragraph():
    both = f"<mc:Choice><w:drawing>{BOX}</w:drawing></mc:Choice><mc:Fallback>{BOX}</mc:Fallback>"
    box = f"<w:r><mc:AlternateContent>{both}</mc:AlternateContent></w:r>"
    assert read(paragraph(run("one") + box + C)).text == "one three\n\ntwo"


def test_a_field_that_is_never_closed_hides_nothing():
    opened = paragraph(A + '<w:r><w:fldChar w:fldCharType="begin"/></w:r>')
    assert read(opened + paragraph(B)).text == "one\n\ntwo"


def test_a_drop_capital_joins_its_word():
    capital = paragraph(run("O"), '<w:framePr w:dropCap="drop"/>')
    assert read(capital + paragraph(run("nce"))).text == "Once"


def test_a_table_has_rows_unless_it_lays_out_prose():
    b, x = paragraph(B), paragraph(X)
    assert read(table([[b, x], [paragraph(""), b]])).text == "two\tgone\n\ttwo"
    assert read(table([[b + b, x]])).text == "two\n\ntwo\n\ngone"


def test_lists_are_numbered_as_they_are_shown():
    items = [(1, 0), (1, 1), (1, 1), (1, 2), (1, 0), (1, 1), (2, 0), (2, 0)]
    mark = '<w:numPr><w:ilvl w:val="{1}"/><w:numId w:val="{0}"/></w:numPr>'
    text = read("".join(paragraph(B, mark.format(*item)) for item in items)).text
    assert text.split()[::2] == ["1.", "a)", "b)", "\u2022", "2.", "a)", "1.", "2."]


def test_what_surrounds_the_body_is_only_counted():
    other = paragraph(run("Okafor 1"))
    document = read(paragraph(B), header=other, footer=other, footnotes=other, comments=other)
    assert document.text == "two"
    assert document.notes == (
        "headers and footers, left out: 4 words",
        "footnotes, left out: 2 words",
        "comments, left out: 2 words",
    )


@pytest.mark.parametrize(
    ("layout", "is_quotation"),
    [
        ('<w:pStyle w:val="Zitat"/>', True),
        ('<w:ind w:left="720"/>', True),
        ('<w:ind w:start="0.5in"/>', True),
        ('<w:ind w:firstLine="720"/>', False),
        ('<w:ind w:left="720" w:hanging="720"/>', False),
    ],
)
def test_a_block_quotation_is_set_aside_as_in_plain_text(layout, is_quotation):
    own, quotation = "Words of my own. " * 20 + "They wrote:", " ".join(FAMOUS["preamble"].split())
    text = read(paragraph(run(own)) + paragraph(run(quotation), layout)).text
    assert prepare(text).normalised == (own if is_quotation else f"{own} {quotation}")


def replaced(old, new):
    members = docx_members(paragraph(B))
    return zip_bytes({name: xml.replace(old, new) for name, xml in members.items()})


def test_the_strict_format_is_read():
    strict = replaced("schemas.openxmlformats.org/wordprocessingml/2006", "purl.oclc.org/ooxml")
    assert read_docx(io.BytesIO(strict), "a").text == "two"


REFUSED = {
    "is empty": b"",
    "is protected by a password, or is in Office's old": bytes.fromhex("d0cf11e0a1b11ae1") * 64,
    "isn't the kind of file": b"{\\rtf1 Hello}",
    "is damaged: BadZipFile .File is not": docx_bytes(["Hello"])[:-40],
    "is damaged: BadZipFile .packed by": zip_bytes({"a": "b"}, zipfile.ZIP_BZIP2),
    "is damaged: ParseError": replaced("</w:body>", ""),
    "is damaged: RecursionError": replaced(B, "<w:ins>" * 5000 + "</w:ins>" * 5000),
    "is damaged: .* entities": replaced("<w:document", '<!DOCTYPE d [<!ENTITY e "e">]><w:document'),
    "holds no Word document": zip_bytes({"mimetype": "application/vnd.oasis.opendocument.text"}),
    "has text in another format": replaced("</w:body>", "<w:altChunk/></w:body>"),
    "has no text to judge .hidden text": replaced("<w:rPr>", "<w:rPr><w:vanish/>"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_that_cannot_be_read_gets_its_own_message(cause):
    with pytest.raises(InputError, match=f"^essay.docx {cause}"):
        read_docx(io.BytesIO(REFUSED[cause]), "essay.docx")


@pytest.mark.parametrize(
    ("module", "limit", "cause"),
    [(garbled, "MAX_CHARACTERS", "20 characters"), (word, "_MOST_TAGS", "20 XML tags")],
)
def test_a_document_over_a_limit_is_refused(monkeypatch, module, limit, cause):
    monkeypatch.setattr(module, limit, 20)
    with pytest.raises(InputError, match=f"^a has more than {cause}"):
        read_docx(io.BytesIO(docx_bytes(["Ten signs."] * 3)), "a")


@pytest.mark.parametrize("stated", [2 << 20, 10])
def test_an_archive_is_measured_whatever_size_it_states(stated):
    packed = bytearray(zip_bytes({"a": bytes(2 << 20)}))
    struct.pack_into("<I", packed, packed.rindex(b"PK\1\2") + 24, stated)
    file = io.BytesIO(packed)
    check_unpacked(file, "a.xlsx", 2 << 20)
    assert file.tell() == 0
    with pytest.raises(InputError, match=r"^a\.xlsx unpacks to more than 1 MB"):
        check_unpacked(file, "a.xlsx", 1 << 20)


def test_a_corrupted_file_is_read_or_refused(capfd):
    chance, outcomes = random.Random(0), set()
    item = paragraph("".join(MIDDLES.values()), '<w:numPr><w:numId w:val="1"/></w:numPr>')
    members = docx_members(item, styles=STYLES, numbering=NUMBERING)

    def corrupted(content):
        at = chance.randrange(len(content))
        return content[:at] + bytes([chance.choice(b'\0\xff09-x"<')]) + content[at + 1 :]

    for name in [*members, None] * 25:
        changed = members | {name: corrupted(members[name].encode())} if name else members
        content = zip_bytes(changed) if name else corrupted(zip_bytes(members))
        try:
            outcomes.add(read_docx(io.BytesIO(content), "a").text[-3:])
        except InputError as error:
            outcomes.add(str(error)[:12])
    assert {"two", "a is damaged"} <= outcomes
    assert capfd.readouterr() == ("", "")


def test_white_on_solid_white_is_hidden():
    solid = '<w:shd w:val="solid" w:color="FFFFFF" w:fill="000000"/>'
    assert read(paragraph(B + run("gone", WHITE + solid))).text == "two"


def test_a_style_that_would_take_too_long_is_refused():
    members = docx_members(paragraph(A), styles=f"<w:style>{'<w:rPr/>' * 501}</w:style>")
    with pytest.raises(InputError, match="over 500 settings"):
        read_docx(io.BytesIO(zip_bytes(members)), "essay.docx")
