"""Draw the PDF's pictures and histograms."""

import io
from collections.abc import Sequence
from typing import Literal

import simplejpeg
from reportlab.graphics.shapes import Circle, Drawing, Line, Rect, String
from reportlab.lib.colors import HexColor
from reportlab.platypus import Image

from posterior_pole.clinic.exports.pdf_text import REGULAR
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference import histogram
from posterior_pole.inference.histogram_rows import HistogramRow

BAR, INK, FAINT, THRESHOLD = map(HexColor, ("#2b8fa3", "#1a222b", "#c9d1d9", "#c0392b"))
TALLEST_PICTURE = 150
ROW_HEIGHT, AXIS_HEIGHT, LABEL_WIDTH, VALUE_WIDTH = 17, 12, 72, 58


def picture(pixels: Pixels, width: float) -> Image:
    scale = min(width / pixels.shape[1], TALLEST_PICTURE / pixels.shape[0])
    jpeg = io.BytesIO(simplejpeg.encode_jpeg(pixels, 90))
    return Image(jpeg, pixels.shape[1] * scale, pixels.shape[0] * scale, hAlign="LEFT")


def histograms(rows: Sequence[HistogramRow], width: float) -> Drawing:
    drawing, span = Drawing(width, AXIS_HEIGHT + ROW_HEIGHT * len(rows)), width - LABEL_WIDTH - VALUE_WIDTH

    def x_of(probability: float) -> float:
        return LABEL_WIDTH + span * float(histogram.across(probability))

    def write(x: float, y: float, text: str, anchor: Literal["start", "middle", "end"] = "start") -> None:
        drawing.add(String(x, y, text, fontName=REGULAR, fontSize=6.5, fillColor=INK, textAnchor=anchor))

    for probability, label in list(histogram.TICKS.items())[::2]:
        drawing.add(
            Line(
                x_of(probability),
                AXIS_HEIGHT - 2,
                x_of(probability),
                drawing.height,
                strokeColor=FAINT,
                strokeWidth=0.3,
            )
        )
        write(x_of(probability), 2, label, "middle")
    for place, row in enumerate(reversed(rows)):
        base, counts = AXIS_HEIGHT + place * ROW_HEIGHT + 4, histogram.counts(row.probability)
        write(0, base, row.label)
        write(width, base, str(row.probability), "end")
        for index, count in enumerate(counts):
            if count:
                bar = Rect(
                    LABEL_WIDTH + span * index / len(counts),
                    base,
                    span / len(counts),
                    11 * count / counts.max(),
                )
                bar.fillColor, bar.strokeColor = BAR, None
                drawing.add(bar)
        low, high = map(x_of, row.probability.interval())
        drawing.add(Line(low, base - 2, high, base - 2, strokeColor=INK, strokeWidth=0.8))
        drawing.add(Circle(x_of(row.probability.mean), base - 2, 1.4, fillColor=INK, strokeColor=None))
        if row.threshold is not None:
            drawing.add(
                Line(x_of(row.threshold), base - 3, x_of(row.threshold), base + 12, strokeColor=THRESHOLD)
            )
    return drawing
