"""Stored photographs as the browser gets them. They are kept in memory only, and only the last few."""

import threading
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import simplejpeg

from posterior_pole.imaging.field import Box, find_field
from posterior_pole.imaging.views import View, viewed

PREVIEW_SIDE = 1600


@dataclass(frozen=True)
class Picture:
    jpeg: bytes = field(repr=False)
    width: int
    height: int
    retina: Box


def render(file: Path, view: View, side: int | None) -> Picture:
    pixels = viewed(file, view, side)
    jpeg = simplejpeg.encode_jpeg(pixels.copy(), 95, colorsubsampling="444")
    return Picture(jpeg, pixels.shape[1], pixels.shape[0], find_field(pixels).box if side else Box())


_previews = lru_cache(maxsize=24)(render)
_turn = threading.Lock()  # So that a preview that is being made ahead is waited for, and not made twice.
forget_previews = _previews.cache_clear


def preview(file: Path, view: View = View.COLOUR) -> Picture:
    with _turn:
        return _previews(file, view, PREVIEW_SIDE)
