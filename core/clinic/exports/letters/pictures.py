"""Prepare photographs for a letter."""

import simplejpeg

from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.enhance import viewed
from posterior_pole.imaging.field import find_field
from posterior_pole.imaging.heatmap import Heatmap

SIDE, QUALITY = 1200, 88


def picture(store: Store, case: Case | None, heatmap: Heatmap | None = None) -> bytes | None:
    """Return the retina as a JPEG file, without the margins in which cameras print names and dates."""
    if case is None or not case.has_picture:
        return None
    try:
        pixels = viewed(store.originals.path(case.file), side=SIDE)
    except UnreadableFileError:
        return None  # The grades and the action must reach the patient all the same.
    retina = find_field(pixels).box.within(pixels)
    shown = heatmap.over(pixels) if heatmap else pixels
    return bytes(simplejpeg.encode_jpeg(shown[retina].copy(), QUALITY))
