"""The PDF's paragraph and table styles."""

from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import TableStyle

from posterior_pole.clinic.exports.pdf_drawings import INK
from posterior_pole.clinic.exports.pdf_text import BOLD, REGULAR

BODY = ParagraphStyle("body", fontName=REGULAR, fontSize=8.5, leading=11.5, spaceAfter=4, textColor=INK)
SMALL = ParagraphStyle("small", BODY, fontSize=7, leading=9, spaceAfter=2)
HEADING = ParagraphStyle("heading", BODY, fontName=BOLD, fontSize=11, leading=14)
OUTCOME = ParagraphStyle("outcome", HEADING, fontSize=13, leading=16)
TITLE = ParagraphStyle("title", HEADING, fontSize=16, leading=20)
UNPADDED = TableStyle(
    [
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("LEFTPADDING", (0, 0), (-1, -1), 0),
        ("RIGHTPADDING", (0, 0), (-1, -1), 0),
    ]
)
