"""Prepare text for the PDF, whose font has Latin, Greek and Cyrillic. No other letter is left blank."""

import unicodedata
from functools import cache
from pathlib import Path
from xml.sax.saxutils import escape

import matplotlib
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

REGULAR, BOLD = "DejaVuSans", "DejaVuSans-Bold"
FOOTNOTE = "[U+…] stands for a letter that this report cannot print, by its Unicode number."


@cache
def _register_fonts() -> frozenset[int]:
    """Register the fonts with ReportLab, and return the code points that both can print."""
    fonts = [
        TTFont(name, Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf"))
        for name in (REGULAR, BOLD)
    ]
    for font in fonts:
        pdfmetrics.registerFont(font)
    pdfmetrics.registerFontFamily(REGULAR, normal=REGULAR, bold=BOLD)
    return frozenset(fonts[0].face.charToGlyph).intersection(fonts[1].face.charToGlyph)


class TextEscaper:
    """Escapes users' text for a paragraph. A letter that the font lacks becomes its Unicode number."""

    def __init__(self) -> None:
        self._printable = _register_fonts()
        self.needs_footnote = False

    def __call__(self, text: str) -> str:
        return escape("".join(map(self._letter, unicodedata.normalize("NFC", " ".join(text.split())))))

    def _letter(self, letter: str) -> str:
        # The font has Arabic and Hebrew, but they would be set backwards.
        if ord(letter) in self._printable and unicodedata.bidirectional(letter) not in ("R", "AL"):
            return letter
        self.needs_footnote = True
        return f"[U+{ord(letter):04X}]"
