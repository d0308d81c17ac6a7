"""Prepare photographs for a letter."""

import io

from PIL import Image

from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.records.visits import Visit
from posterior_pole.clinic.review.contact_sheet import qualities_of
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.enhance import viewed
from posterior_pole.imaging.field import find_field
from posterior_pole.imaging.heatmap import Heatmap
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.retake import Step
from posterior_pole.terms import REFERABLE_FROM

DECODED_SIDE, PRINTED_SIDE, QUALITY = 1400, 800, 85
"""A picture is printed at about 280 dots an inch. A day's pictures are all in memory at once."""


def best_photograph(store: Store, visit: Visit, side: Eye | None) -> Case | None:
    """Return a clear photograph of the eye if there is one, and among equals that which tells most.

    A poor one comes first only if the eye was referred for the retinopathy that it shows.
    """
    cases = [case for case in visit.of_eye(side) if case.has_picture]
    with store.reading() as database:
        qualities = qualities_of(database, cases)
    signed = visit.signoff.grade.eyes.get(side) if visit.signoff else None
    referable = signed is not None and (signed.grade or 0) >= REFERABLE_FROM

    def faults(case: Case) -> tuple[bool, ...]:
        grade = case.shot.grade if case.shot else None
        shows_disease = referable and (grade or 0) >= REFERABLE_FROM
        is_poor = qualities[case.id].step is Step.RETAKE
        return case.status is Decision.NOT_FUNDUS, grade is None, is_poor and not shows_disease

    return min(cases, key=faults, default=None)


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
