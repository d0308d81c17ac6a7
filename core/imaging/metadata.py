"""Read the patient, eye and date from a file's tags, and from its name where the tags are silent."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import PurePath
from typing import BinaryIO

from PIL import ExifTags, Image

from posterior_pole.imaging.file_names import from_name
from posterior_pole.imaging.identity import (
    Eye,
    Identity,
    is_placeholder,
    is_plausible_date,
    iso_date,
    real_birth_date,
)
from posterior_pole.imaging.io.in_memory import InMemory
from posterior_pole.imaging.io.reader import Photograph, Source, is_dicom, name_of, open_source
from posterior_pole.imaging.pixels import RefusalError

LATERALITY = {"R": Eye.RIGHT, "L": Eye.LEFT}
SEXES = {"F": "female", "FEMALE": "female", "M": "male", "MALE": "male", "O": "other"}
DATE_TAGS = ("AcquisitionDateTime", "AcquisitionDate", "ContentDate", "StudyDate")
FILLER_DIGITS = re.compile(r"[\W0_]+|9{6,}")
"""In a tag these stand for a missing value. In a file name, 0 may be the first patient's number."""


def identify(source: Source) -> Identity:
    """Return what a source says of its patient, eye and date. Decoded pixels have only their name."""
    name = PurePath(name_of(source)).as_posix()
    if not isinstance(source, Photograph | InMemory):
        with suppress(RefusalError, OSError, ValueError), open_source(source) as stream:
            return identify_stream(name, stream)
    return from_name(name)


def identify_stream(name: str, stream: BinaryIO) -> Identity:
    """Return what an open file says of its patient, eye and date, without decoding its pixels."""
    named = from_name(name)
    with suppress(Exception):  # A damaged file is reported when it is graded.
        if is_dicom(stream):
            return _from_dicom(stream, named)
        if not (named.taken or named.remark):
            exif = Image.open(stream, formats=("JPEG", "TIFF", "WEBP")).getexif().get_ifd(ExifTags.IFD.Exif)
            return _with_date(named, [exif.get(ExifTags.Base.DateTimeOriginal, "")])
    return named


def _from_dicom(stream: BinaryIO, named: Identity) -> Identity:
    from posterior_pole.imaging.io.dicom import read_dicom  # pydicom is slow to import.

    dataset = read_dicom(stream, tags_only=True)

    def text(keyword: str) -> str:
        return " ".join(re.sub(r"[\^=]", " ", str(dataset.get(keyword) or "")).split())

    identity = replace(
        named,
        name=_unless_placeholder(text("PatientName")),
        birth_date=real_birth_date(text("PatientBirthDate")),
        sex=SEXES.get(text("PatientSex").upper(), ""),
    )
    if identifier := _unless_placeholder(text("PatientID")):
        qualifiers = dataset.get("IssuerOfPatientIDQualifiersSequence") or []
        issuers = [text("IssuerOfPatientID"), *(item.get("UniversalEntityID") or "" for item in qualifiers)]
        issuer = next(filter(_unless_placeholder, issuers), "")
        identity = replace(identity, identifier=identifier, issuer=issuer, eye_and_date_in_name=None)
    identity = _with_date(identity, [text(keyword) for keyword in DATE_TAGS])
    sides = {text(keyword).upper() for keyword in ("ImageLaterality", "Laterality")} - {"", "U"}
    eyes = {LATERALITY.get(side) for side in sides} | ({named.eye} - {None})
    if len(eyes) > 1:
        return replace(identity, eye=None, remark="its tags and its name disagree about the eye; set the eye")
    return replace(identity, eye=next(iter(eyes), None))


def _unless_placeholder(text: str) -> str:
    return "" if is_placeholder(text) or FILLER_DIGITS.fullmatch(text) else text


def _with_date(identity: Identity, tags: list[str]) -> Identity:
    """Take the first tag that gives a whole, plausible date. A partial date is never completed by a guess."""
    dates = [iso_date(tag) for tag in tags]
    for text in dates:
        with suppress(ValueError):
            if is_plausible_date(day := date.fromisoformat(text)):
                return replace(identity, taken=day, remark="")
    partial = [text for text in dates if 0 < len(text) < len("YYYY-MM-DD")]
    if partial and not identity.taken:
        return replace(identity, remark=f"its date is given only as {partial[0]}; set the date")
    return identity
