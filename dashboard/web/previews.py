"""Pictures as the browser gets them. Previews are kept in memory only, and only the last few."""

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
    pixels = viewed(file, view, side)
    return Preview(_jpeg(pixels), pixels.shape[1], pixels.shape[0], find_field(pixels).box if side else Box())


_previews = lru_cache(maxsize=24)(render)
_lock = threading.Lock()  # So that a preview that is being made ahead is waited for, and not made twice.
forget_previews = _previews.cache_clear


def preview(file: Path, view: View = View.COLOUR) -> Preview:
    with _lock:
        return _previews(file, view, PREVIEW_SIDE)


def inline(pixels: Pixels) -> str:
    return _address("jpeg", _jpeg(pixels))


def inline_map(heatmap: Heatmap) -> str:
    _, png = cv2.imencode(".png", cv2.cvtColor(heatmap.layer(MAP_SIDE), cv2.COLOR_RGBA2BGRA))
    return _address("png", png.tobytes())


def _jpeg(pixels: Pixels) -> bytes:
    return bytes(simplejpeg.encode_jpeg(pixels.copy(), 95, colorsubsampling="444"))


def _address(format: str, content: bytes) -> str:
    return f"data:image/{format};base64,{base64.b64encode(content).decode()}"
