"""Files that cannot be read, for the tests of each kind of worker."""

import io

from reportlab.platypus import Image

from ingestion import limits
from tests.ingestion.writers import pdf_of, pdf_text, picture, rezipped, section, write_docx


def bad_files():
    """By name: the bytes, and words that the reason must hold."""
    pdf, docx = pdf_of([pdf_text("Refunds")]), write_docx([section(1)])
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
    doctype = f'?><!DOCTYPE x [<!ENTITY e0 "ha">{entities}]>'
    laughs = rezipped(docx, "word/document.xml", lambda xml: xml.replace("?>", doctype, 1).replace("Wait", "&e9;"))
    bomb = bytearray(docx)
    size = bomb.rindex(b"PK\x01\x02") + 24
    bomb[size : size + 4] = (limits.MAX_UNPACKED_BYTES + 1).to_bytes(4, "little")
    return {
        "cut.pdf": (pdf[: len(pdf) // 3], "damaged"),
        "locked.pdf": (pdf_of([pdf_text("Refunds")], encrypt="secret"), "password"),
        "scan.pdf": (pdf_of([Image(io.BytesIO(picture()), 420, 105)]), "may be a scan"),
        "laughs.docx": (laughs, "damaged"),
        "bomb.docx": (bytes(bomb), "limit"),
    }
