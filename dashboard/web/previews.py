"""Encode pictures for the browser. Only the last few previews are cached, and only in memory."""

import base64
import threading
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import cv2
import simplejpeg

from posterior_pole.imaging.enhance import View, viewed
from posterior_pole.imaging.field import Box, find_field
from posterior_pole.imaging.heatmap import Heatmap
from posterior_pole.imaging.pixels import Pixels

PREVIEW_SIDE, MAP_SIDE = 1600, 128


@dataclass(frozen=True)
class Preview:
    jpeg: bytes = field(repr=False)
    width: int
    height: int
    retina: Box


def render(file: Path, view: View, side: int | None) -> Preview:
    """Encode a view of the photograph, at most `side` pixels wide and high, or at full size."""
    pixels = viewed(file, view, side)
    return Preview(_jpeg(pixels), pixels.shape[1], pixels.shape[0], find_field(pixels).box if side else Box())


_previews = lru_cache(maxsize=24)(render)
_lock = threading.Lock()  # A request waits for a preview that is being prefetched, and does not repeat it.
forget_previews = _previews.cache_clear


def preview(file: Path, view: View = View.COLOUR) -> Preview:
    with _lock:
        return _previews(file, view, PREVIEW_SIDE)


def inline(pixels: Pixels) -> str:
    """Return the picture as a data URL."""
    return _data_url("jpeg", _jpeg(pixels))


def inline_map(heatmap: Heatmap) -> str:
    """Return the heat map, as a transparent overlay, in a data URL."""
    _, png = cv2.imencode(".png", cv2.cvtColor(heatmap.layer(MAP_SIDE), cv2.COLOR_RGBA2BGRA))
    return _data_url("png", png.tobytes())


def _jpeg(pixels: Pixels) -> bytes:
    return bytes(simplejpeg.encode_jpeg(pixels.copy(), 95, colorsubsampling="444"))


def _data_url(format: str, content: bytes) -> str:
    return f"data:image/{format};base64,{base64.b64encode(content).decode()}"
