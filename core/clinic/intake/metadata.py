"""Read patient, eye and date from a file's tags, and from its name where they are silent."""

import io
import re
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from typing import BinaryIO

from PIL import ExifTags, Image

from posterior_pole.imaging.file_names import from_name
from posterior_pole.imaging.identity import Eye, Identity, plausible
from posterior_pole.imaging.io.dicom import read_dicom
from posterior_pole.imaging.io.reader import Upload, is_dicom

LATERALITY = {"R": Eye.RIGHT, "L": Eye.LEFT}
DATES = ("AcquisitionDateTime", "AcquisitionDate", "ContentDate", "StudyDate")
PLACEHOLDER = re.compile(
    r"anon(ym\w*)?|unknown|none|null|n/?a|no ?(id|name)|default|patient( ?id)?|[\W0x_]*", re.I
)
"""What exports put in place of a patient, and give to everybody."""


def identify(upload: Upload) -> Identity:
    named, stream = from_name(upload.name), io.BytesIO(upload.content)
    with suppress(Exception):  # A damaged file is named when it is graded.
        if is_dicom(stream):
            return _from_dicom(stream, named)
        if not (named.taken or named.remark):
            exif = Image.open(stream, formats=("JPEG", "TIFF", "WEBP")).getexif().get_ifd(ExifTags.IFD.Exif)
            return replace(named, taken=_day(exif.get(ExifTags.Base.DateTimeOriginal, "")))
    return named


def _from_dicom(stream: BinaryIO, named: Identity) -> Identity:
    dataset = read_dicom(stream, tags_only=True)

    def text(keyword: str) -> str:
        return " ".join(re.sub(r"[\^=]", " ", str(dataset.get(keyword) or "")).split())

    def real(keyword: str) -> str:
        return "" if PLACEHOLDER.fullmatch(text(keyword)) else text(keyword)

    identity = replace(named, name=real("PatientName"), born=real("PatientBirthDate"))
    if code := real("PatientID"):
        identity = replace(identity, code=code, slot=None)
    if taken := next(filter(None, (_day(text(keyword)) for keyword in DATES)), None):
        identity = replace(identity, taken=taken, remark="")
    sides = {text(keyword).upper() for keyword in ("ImageLaterality", "Laterality")} - {"", "U"}
    eyes = {LATERALITY.get(side) for side in sides} | ({named.eye} - {None})
    if len(eyes) > 1:
        return replace(identity, eye=None, remark="its tags and name do not agree on the eye; set it")
    return replace(identity, eye=next(iter(eyes), None))


def _day(text: str) -> date | None:
    with suppress(ValueError):
        day = datetime.strptime(re.sub(r"\D", "", text)[:8], "%Y%m%d").date()
        return day if plausible(day) else None
    return None
