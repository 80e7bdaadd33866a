"""Small docx and PDF files, built from their raw parts so that a test can put anything in them."""

import io
import textwrap
import zipfile
import zlib
from xml.sax.saxutils import escape

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)
_RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_CONTENT_TYPES = (
    '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">'
    '<Default Extension="rels" '
    'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    '<Override PartName="/word/document.xml" ContentType="application/'
    'vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/></Types>'
)
_LINES_A_PAGE = 40


def zip_bytes(members, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return packed.getvalue()


def _links(targets):
    links = "".join(
        f'<Relationship Id="{kind}" Type="{_RELATIONS}/{kind}" Target="{target}"/>'
        for kind, target in targets.items()
    )
    space = "http://schemas.openxmlformats.org/package/2006/relationships"
    return f'<Relationships xmlns="{space}">{links}</Relationships>'


def docx_members(body, **parts):
    """`body` and the parts (styles, numbering, header, footnotes...) are XML with no root."""
    document = f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>"
    return {
        "[Content_Types].xml": _CONTENT_TYPES,
        "_rels/.rels": _links({"officeDocument": "word/document.xml"}),
        "word/document.xml": document,
        "word/_rels/document.xml.rels": _links({kind: f"{kind}.xml" for kind in parts}),
        **{f"word/{k}.xml": f"<w:{k} {NAMESPACES}>{xml}</w:{k}>" for k, xml in parts.items()},
    }


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{escape(text)}</w:t></w:r>'


def paragraph(content, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{content}</w:p>"


def docx_bytes(paragraphs):
    return zip_bytes(docx_members("".join(paragraph(run(text)) for text in paragraphs)))


def drawn(text, x=72, y=700, size=10, state=""):
    """The operators for one line. A letter of Courier is 0.6 of its size wide."""
    return f"q {state} BT /F {size} Tf {x} {y} Td <{text.encode('cp1252').hex()}> Tj ET Q\n"


def drawn_lines(lines, x=72, y=700, step=14):
    return "".join(drawn(line, x, y - step * at) for at, line in enumerate(lines) if line)


def pdf_of(pages, font="/Subtype/Type1/BaseFont/Courier/Encoding/WinAnsiEncoding", trailer=""):
    """Letter-size pages, each given as its operators, or as those already deflated."""
    kids = " ".join(f"{3 + 2 * at} 0 R" for at in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]/MediaBox[0 0 612 792]/Resources"
        f"<</Font<</F<</Type/Font{font}>>>>/ExtGState<</Clear<</ca 0>>>>>>>>".encode(),
    ]
    for page in pages:
        stream = page if isinstance(page, bytes) else zlib.compress(page.encode())
        objects += [
            b"<</Type/Page/Parent 2 0 R/Contents %d 0 R>>" % (len(objects) + 2),
            b"<</Filter/FlateDecode/Length %d>>stream\n%s\nendstream" % (len(stream), stream),
        ]
    file, table = bytearray(b"%PDF-1.4\n"), b"0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    count = len(objects) + 1
    ending = f"trailer\n<</Size {count}/Root 1 0 R{trailer}>>\nstartxref\n{len(file)}\n%%EOF\n"
    return bytes(file + b"xref\n0 %d\n" % count + table + ending.encode())


def pdf_bytes(paragraphs):
    """With page numbers. The text must be in Windows-1252."""
    lines = [line for text in paragraphs for line in [*textwrap.wrap(text, 78), ""]][:-1]
    return pdf_of(
        [
            drawn_lines(lines[at : at + _LINES_A_PAGE]) + drawn(str(number), 300, 40)
            for number, at in enumerate(range(0, max(len(lines), 1), _LINES_A_PAGE), 1)
        ]
    )
