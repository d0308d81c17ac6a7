"""Encode pictures for the browser. Only the last few previews are cached, and only in memory."""

import base64
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import simplejpeg

from posterior_pole.dashboard.web.background import Prefetcher
from posterior_pole.dashboard.web.outlines import forget_outlines
from posterior_pole.imaging.enhance import View, viewed
from posterior_pole.imaging.field import Box, find_field
from posterior_pole.imaging.heatmap import Heatmap

PREVIEW_SIDE, THUMBNAIL_SIDE, MAP_SIDE = 1600, 360, 128


@dataclass(frozen=True)
class Preview:
    jpeg: bytes = field(repr=False)
    retina: Box
    """It is looked for only in a shrunken colour view, and is otherwise the whole picture."""


def render(file: Path, view: View, side: int | None) -> Preview:
    """Encode a view of the photograph, at most `side` pixels wide and high, or at full size."""
    pixels = viewed(file, view, side)
    retina = find_field(pixels).box if side and view is View.COLOUR else Box()
    return Preview(bytes(simplejpeg.encode_jpeg(pixels.copy(), 95, colorsubsampling="444")), retina)


_previews = Prefetcher[tuple[Path, View, int], Preview](
    lambda key: render(*key), kept=32, pool=ThreadPoolExecutor(2)
)


def preview(file: Path, view: View = View.COLOUR, side: int = PREVIEW_SIDE) -> Preview:
    return _previews.get((file, view, side)).result()


def expect_previews(files: Iterable[Path]) -> None:
    _previews.expect((file, View.COLOUR, PREVIEW_SIDE) for file in files)


def forget_previews() -> None:
    """Drop from memory all that was made of any photograph, as when one is deleted."""
    _previews.forget()
    forget_outlines()


def inline_map(heatmap: Heatmap) -> str:
    """Return the heat map, as a transparent overlay, in a data URL."""
    _, png = cv2.imencode(".png", cv2.cvtColor(heatmap.layer(MAP_SIDE), cv2.COLOR_RGBA2BGRA))
    return f"data:image/png;base64,{base64.b64encode(png.tobytes()).decode()}"
