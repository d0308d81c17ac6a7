"""Set letters as a PDF with Typst, which joins, orders and breaks the text of each script.

The template gets a letter as data, so users' text is never read as markup. Only the fonts in `fonts/` are
used, so a letter looks the same on every computer.
"""

import base64
import json
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from functools import cache
from pathlib import Path

import simplejpeg
import typst
from fontTools.ttLib import TTFont

from posterior_pole.clinic.exports.letters.letter import TITLE, Letter

TEMPLATE, FONTS = Path(__file__).with_name("letter.typ"), Path(__file__).with_name("fonts")
FOOTNOTE = "[U+…] stands for a character that this letter cannot print, by its Unicode number."
JOINERS = "\u200c\u200d"
"""These are invisible, but Persian and Indic names are spelt with them."""
VARIATION_SELECTORS = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]")
START_ISOLATE, END_ISOLATE = "\u2068", "\u2069"


def typeset(letters: Sequence[Letter], dated: datetime) -> bytes:
    """Return one PDF in which each letter starts a page. The same letters always give the same bytes."""
    inputs = {"title": TITLE, "fonts": json.dumps(_families())}
    pages = [_prepared(asdict(letter), inputs) for letter in letters]
    entries = [{"letter": page, "footnote": FOOTNOTE if "[U+" in str(page) else ""} for page in pages]
    inputs["letters"] = json.dumps(entries)
    return typst.compile(TEMPLATE, font_paths=_fonts(), sys_inputs=inputs, timestamp=int(dated.timestamp()))


def _prepared(value: object, inputs: dict[str, str]) -> object:
    """Make text printable, and move each picture to `inputs`, since one within the JSON is copied often."""
    if isinstance(value, dict):
        return {name: _prepared(part, inputs) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [_prepared(part, inputs) for part in value]
    if isinstance(value, bytes):
        inputs[name := f"picture {len(inputs)}"] = _as_svg(value)
        return name
    return printable(value) if isinstance(value, str) else value


def _as_svg(jpeg: bytes) -> str:
    """Wrap a picture in text, which Typst takes from memory. A temporary file could outlast a deletion."""
    height, width, *_ = simplejpeg.decode_jpeg_header(jpeg)
    size, content = f'width="{width}" height="{height}"', base64.b64encode(jpeg).decode()
    image = f'<image {size} href="data:image/jpeg;base64,{content}"/>'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{image}</svg>'


def printable(text: str) -> str:
    """Return text on one line. A character that no font has becomes its Unicode number, and never a blank."""
    text = unicodedata.normalize("NFC", VARIATION_SELECTORS.sub("", " ".join(text.split())))
    text = "".join(map(_printable_character, text))
    if any(unicodedata.bidirectional(character) in ("R", "AL") for character in text):
        return f"{START_ISOLATE}{text}{END_ISOLATE}"  # It then runs in the direction of its first letter.
    return text


def _printable_character(character: str) -> str:
    if character in JOINERS or " " <= character <= "~":
        return character
    if unicodedata.category(character) in ("Cc", "Cf"):  # Such a code could make an ID read backwards.
        return ""
    return character if ord(character) in _coverage() else f"[U+{ord(character):04X}]"


@cache
def _fonts() -> typst.Fonts:
    return typst.Fonts(include_system_fonts=False, include_embedded_fonts=False, font_paths=[FONTS])


def _families() -> list[str]:
    """Return the font families in the order in which they are tried, which starts with Noto Sans."""
    return sorted(_fonts().families())


@cache
def _coverage() -> frozenset[int]:
    codes: set[int] = set()
    for file in FONTS.glob("*.tt[fc]"):
        with TTFont(file, fontNumber=0, lazy=True) as font:
            codes.update(font.getBestCmap())
    return frozenset(codes)
