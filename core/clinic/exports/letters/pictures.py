"""Prepare photographs for a letter."""

import io

from PIL import Image

from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.enhance import viewed
from posterior_pole.imaging.field import find_field
from posterior_pole.imaging.heatmap import Heatmap

DECODED_SIDE, PRINTED_SIDE, QUALITY = 1400, 800, 85
"""A picture is printed at about 280 dots an inch. A day's pictures are all in memory at once."""


def picture(store: Store, case: Case | None, heatmap: Heatmap | None = None) -> bytes | None:
    """Return the retina as a JPEG file, without the margins in which cameras print names and dates."""
    if case is None or not case.has_picture:
        return None
    try:
        pixels = viewed(store.originals.path(case.file), side=DECODED_SIDE)
    except UnreadableFileError:
        return None  # The grades and the action must reach the patient all the same.
    retina = find_field(pixels).box.within(pixels)
    image, stream = Image.fromarray((heatmap.over(pixels) if heatmap else pixels)[retina]), io.BytesIO()
    image.thumbnail((PRINTED_SIDE, PRINTED_SIDE))
    image.save(stream, "JPEG", quality=QUALITY, subsampling="4:4:4", optimize=True)
    return stream.getvalue()
