"""Write the same handbook, or the same price list, in each format. The tests and the benchmark share these."""

import csv
import io
import zipfile
from email.message import EmailMessage
from typing import NamedTuple

ODF = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "text", "table", "style")
)


class Section(NamedTuple):
    heading: str
    prose: str
    steps: list[str]
    table: list[list[str]]


def section(number):
    """About a page."""
    prose = " ".join(
        f"When gateway {number} loses link {link}, it keeps the customer's settings and tries again after a short wait."
        for link in range(1, 16)
    )
    steps = [f"Unplug gateway {number}.", "Wait for thirty seconds.", "Plug it in and watch the light."]
    table = [["Code", "Meaning", "Retries"], *([f"E{number}0{row}", "No signal", str(row)] for row in range(1, 4))]
    return Section(f"Restart gateway {number}", prose, steps, table)


def price_list(count):
    rows = [
        [
            f"{number:05}",
            f"Bracket model {number}",
            f"{number % 90}%",
            "NA",
            f"Ships from depot {number % 7} in two days",
        ]
        for number in range(1, count + 1)
    ]
    return [["Part", "Name", "Discount", "Region", "Delivery"], *rows]


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def rezipped(data, name, change):
    """The ZIP with one member's text changed."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    return zipped({one: archive.read(one) for one in archive.namelist()} | {name: change(archive.read(name).decode())})


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def picture(text=""):
    from PIL import Image, ImageDraw

    image = Image.new("RGB", (1200, 300) if text else (8, 8), "white")
    ImageDraw.Draw(image).text((40, 100), text, fill="black", font_size=48)
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


def _each(template, values):
    return "".join(template.format(value) for value in values)


def _numbered(steps):
    return "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1))


def write_txt(sections):
    return "\n".join(f"{one.heading}\n----\n\n{one.prose}\n\n{_numbered(one.steps)}\n" for one in sections).encode()


def write_md(sections):
    parts = []
    for one in sections:
        rows = [f"| {' | '.join(row)} |" for row in [one.table[0], ["---"] * len(one.table[0]), *one.table[1:]]]
        parts += [f"## {one.heading}", one.prose, _numbered(one.steps), "\n".join(rows)]
    return "\n\n".join(parts).encode()


def write_html(sections):
    return "".join(
        f"<h2>{one.heading}</h2><p>{one.prose}</p><ol>{_each('<li>{}</li>', one.steps)}</ol>"
        f"<table>{_each('<tr>{}</tr>', (_each('<td>{}</td>', row) for row in one.table))}</table>"
        for one in sections
    ).encode()


def write_eml(sections):
    message = EmailMessage()
    message.set_content("This message needs a reader that shows HTML.")
    message.add_alternative(write_html(sections).decode(), subtype="html")
    return message.as_bytes()


def write_epub(sections):
    items = _each('<item id="c{0}" href="c{0}.xhtml"/>', range(len(sections)))
    spine = _each('<itemref idref="c{}"/>', range(len(sections)))
    chapters = {f"book/c{index}.xhtml": b"<script/>" + write_html([one]) for index, one in enumerate(sections)}
    container = '<container><rootfile full-path="book/all.opf"/></container>'
    book = f"<package><manifest>{items}</manifest><spine>{spine}</spine></package>"
    return zipped({"META-INF/container.xml": container, "book/all.opf": book, **chapters})


def write_rtf(sections):
    parts = []
    for one in sections:
        parts += [rf"\pard\outlinelevel0 {one.heading}\par\pard {one.prose}\par"]
        parts += [rf"{{\listtext {number}.\tab}}{step}\par" for number, step in enumerate(one.steps, 1)]
        parts += [r"\trowd\intbl " + _each(r"{}\cell ", row) + r"\row" for row in one.table]
    return ("{\\rtf1\\ansi\n" + "\n".join(parts) + "}").encode()


def open_document(body, styles=""):
    content = f"<office:automatic-styles>{styles}</office:automatic-styles><office:body>{body}</office:body>"
    return zipped({"content.xml": f"<office:document-content {ODF}>{content}</office:document-content>"})


def _odf_table(rows):
    cells = (_each("<table:table-cell><text:p>{}</text:p></table:table-cell>", row) for row in rows)
    return f'<table:table table:name="Parts">{_each("<table:table-row>{}</table:table-row>", cells)}</table:table>'


def write_odt(sections):
    level = '<text:list-level-style-number text:level="1" style:num-format="1" style:num-suffix="."/>'
    body = "".join(
        f'<text:h>{one.heading}</text:h><text:p>{one.prose}</text:p><text:list text:style-name="Steps">'
        f"{_each('<text:list-item><text:p>{}</text:p></text:list-item>', one.steps)}</text:list>{_odf_table(one.table)}"
        for one in sections
    )
    styles = f'<text:list-style style:name="Steps">{level}</text:list-style>'
    return open_document(f"<office:text>{body}</office:text>", styles)


def write_docx(sections):
    import docx

    document = docx.Document()
    numbering = document.part.numbering_part.element
    definition = numbering.num_having_numId(document.styles["List Number"].element.pPr.numPr.numId.val).abstractNumId
    for one in sections:
        document.add_paragraph(one.heading)._p.style = "Heading1"
        document.add_paragraph(one.prose)
        restarted = numbering.add_num(definition.val)
        restarted.add_lvlOverride(0).add_startOverride(1)
        for step in one.steps:
            document.add_paragraph(step)._p.get_or_add_pPr().get_or_add_numPr().get_or_add_numId().val = restarted.numId
        for row, texts in zip(document.add_table(len(one.table), len(one.table[0])).rows, one.table, strict=True):
            for cell, text in zip(row.cells, texts, strict=True):
                cell.text = text
    return saved(document)


def write_pptx(sections):
    import pptx
    from pptx.oxml.xmlchemy import OxmlElement

    deck = pptx.Presentation()
    for one in sections:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = one.heading
        slide.placeholders[1].text = "\n".join(one.steps)
        for paragraph in slide.placeholders[1].text_frame.paragraphs:
            paragraph._p.get_or_add_pPr().append(OxmlElement("a:buAutoNum"))
        table = slide.shapes.add_table(len(one.table), len(one.table[0]), 0, 0, 9000, 9000).table
        for cell, text in zip(table.iter_cells(), (text for row in one.table for text in row), strict=True):
            cell.text = text
        slide.notes_slide.notes_text_frame.text = one.prose
    return saved(deck)


def pdf_of(flowables, decorate=lambda canvas, document: None, **options):
    from reportlab.platypus import SimpleDocTemplate

    file = io.BytesIO()
    SimpleDocTemplate(file, **options).build(flowables, onFirstPage=decorate, onLaterPages=decorate)
    return file.getvalue()


def pdf_text(text, style="BodyText", **options):
    from reportlab.lib.styles import getSampleStyleSheet
    from reportlab.platypus import Paragraph

    return Paragraph(text, getSampleStyleSheet()[style], **options)


def pdf_table(rows):
    from reportlab.platypus import Table

    return Table(rows, style=[("GRID", (0, 0), (-1, -1), 0.5, "black")], spaceBefore=12, spaceAfter=12)


def write_pdf(sections):
    from reportlab.platypus import PageBreak

    flowables = []
    for one in sections:
        steps = [pdf_text(step, bulletText=f"{number}.") for number, step in enumerate(one.steps, 1)]
        flowables += [pdf_text(one.heading, "Heading2"), pdf_text(one.prose), *steps, pdf_table(one.table), PageBreak()]
    return pdf_of(flowables)


def write_csv(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue().encode()


def write_ods(rows):
    return open_document(f"<office:spreadsheet>{_odf_table(rows)}</office:spreadsheet>")


def _stored(text):
    """A cell as a spreadsheet keeps it: a value and a format."""
    if text.isdigit():
        return int(text), "00000"
    return (int(text[:-1]) / 100, "0%") if text.endswith("%") else (text, "General")


def write_xlsx(rows):
    import openpyxl

    workbook = openpyxl.Workbook()
    for y, row in enumerate(rows, 1):
        for x, (value, code) in enumerate(map(_stored, row), 1):
            workbook.active.cell(y, x, value).number_format = code
    return saved(workbook)


def write_xls(rows):
    import xlwt

    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Parts")
    styles = {code: xlwt.easyxf(num_format_str=code) for code in ("00000", "0%", "General")}
    for y, row in enumerate(rows):
        for x, (value, code) in enumerate(map(_stored, row)):
            sheet.write(y, x, value, styles[code])
    return saved(workbook)


DOCUMENT_WRITERS = {
    "pdf": write_pdf,
    "docx": write_docx,
    "pptx": write_pptx,
    "odt": write_odt,
    "rtf": write_rtf,
    "epub": write_epub,
    "html": write_html,
    "eml": write_eml,
    "md": write_md,
    "txt": write_txt,
}
SHEET_WRITERS = {"xlsx": write_xlsx, "xls": write_xls, "ods": write_ods, "csv": write_csv}
