"""Decode a DICOM photograph."""

import io
import zlib
from typing import BinaryIO

import numpy as np
import pydicom
from PIL import Image
from pydicom import uid
from pydicom.encaps import generate_fragments, get_frame
from pydicom.filereader import read_dataset, read_preamble
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut

from posterior_pole.imaging.io.bit_depth import to_eight_bits
from posterior_pole.imaging.io.camera_tags import dicom_camera
from posterior_pole.imaging.io.decoded import Decoded
from posterior_pole.imaging.io.dicom_worker import decode_samples
from posterior_pole.imaging.io.icc_profiles import NAMED_PROFILES, find_icc_profile
from posterior_pole.imaging.io.jpeg import END, START, decode_jpeg, states_colour_space
from posterior_pole.imaging.io.raster import JPEG_2000_START, open_raster, require_end_of_jpeg_2000
from posterior_pole.imaging.pixels import (
    MAX_BYTES,
    Pixels,
    RefusalError,
    picture_size_guard,
    require_one_picture,
    require_size,
)

LOSSY_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
LOSSLESS_JPEG = (uid.JPEGLossless, uid.JPEGLosslessSV1)
FRAME_SIGNATURES = (START + b"\xff", JPEG_2000_START)
WIDE_FIELD_CLASSES = (
    uid.WideFieldOphthalmicPhotographyStereographicProjectionImageStorage,
    uid.WideFieldOphthalmicPhotography3DCoordinatesImageStorage,
)
MAX_STANDARD_FIELD_DEGREES = 60
"""Standard fundus cameras take in 30 to 60 degrees."""


def read_dicom(stream: BinaryIO, tags_only: bool = False) -> pydicom.Dataset:
    """Parse a DICOM file, refusing a deflated one that would inflate past the size limit."""
    read_preamble(stream, force=False)
    meta = read_dataset(stream, False, True, stop_when=lambda tag, *_: tag.group != 2)
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:  # pydicom inflates without limit.
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while size <= MAX_BYTES and (chunk := stream.read(2**14)):
            size += len(inflater.decompress(chunk))
        require_size(size)
    stream.seek(0)
    return pydicom.dcmread(stream, stop_before_pixels=tags_only)


def decode_dicom(stream: BinaryIO, at_least: int | None) -> Decoded:
    dataset = read_dicom(stream)
    if "PixelData" not in dataset:
        raise RefusalError("this DICOM file holds no picture, or is cut short; export the photograph again")
    encoding = dataset.file_meta.TransferSyntaxUID
    if not _can_decode(encoding):
        raise RefusalError(f"its encoding, {encoding.name}, is not supported; export it uncompressed")
    require_one_picture(_count_frames(dataset, encoding))
    with picture_size_guard(dataset.Columns, dataset.Rows):
        jpeg = _open_embedded_jpeg(dataset, encoding)
        profile = dataset.get("ICCProfile") or NAMED_PROFILES.get(str(dataset.get("ColorSpace")))
        if jpeg and not (profile or dataset.get("ColorSpace")):
            profile = find_icc_profile(*jpeg)
        decoded = _decode_embedded_jpeg(dataset, *jpeg, at_least) if jpeg else None
        pixels, reduced = decoded or (_decode_with_pydicom(dataset, stream), False)
    return Decoded(pixels, profile, reduced, _is_wide_field(dataset), dicom_camera(dataset))


def _is_wide_field(dataset: pydicom.Dataset) -> bool:
    classes = (dataset.get("SOPClassUID"), dataset.file_meta.get("MediaStorageSOPClassUID"))
    degrees = max(np.max(dataset.get(tag) or 0) for tag in ("HorizontalFieldOfView", "OphthalmicFOV"))
    return any(name in WIDE_FIELD_CLASSES for name in classes) or bool(degrees > MAX_STANDARD_FIELD_DEGREES)


def _count_frames(dataset: pydicom.Dataset, encoding: uid.UID) -> int:
    """Count the frames in the pixel data too, since the tags may leave some out."""
    fragments = generate_fragments(dataset.PixelData) if encoding.is_compressed else ()
    found = sum(fragment.startswith(FRAME_SIGNATURES) for fragment in fragments)
    return max(int(dataset.get("NumberOfFrames") or 1), found)


def _open_embedded_jpeg(dataset: pydicom.Dataset, encoding: uid.UID) -> tuple[Image.Image, BinaryIO] | None:
    """Check a JPEG or JPEG 2000 frame for damage, which pydicom would hide, and open it if Pillow can."""
    is_jpeg = encoding in LOSSY_JPEG + LOSSLESS_JPEG
    if not (is_jpeg or encoding in uid.JPEG2000TransferSyntaxes):
        return None
    content = get_frame(dataset.PixelData, 0, number_of_frames=1)
    if is_jpeg and dataset.BitsStored > 8:
        if END not in content:
            raise ValueError("its JPEG data has no end")
        return None
    image = open_raster(stream := io.BytesIO(content))
    if image.size != (dataset.Columns, dataset.Rows):
        raise ValueError("its picture is not of the size that its tags give")
    if not is_jpeg:
        require_end_of_jpeg_2000(stream)
    return image, stream


def _decode_embedded_jpeg(
    dataset: pydicom.Dataset, image: Image.Image, stream: BinaryIO, at_least: int | None
) -> tuple[Pixels, bool] | None:
    """Decode a frame as a JPEG file would be, or return None if only pydicom gets its colours right."""
    if image.format == "JPEG2000":
        return None
    try:
        decoded = decode_jpeg(image, stream, at_least)
    except ValueError as error:
        if "Unsupported color conversion" not in str(error):  # It is lossless, with a stray JFIF marker.
            raise
        return None
    tagged = dataset.PhotometricInterpretation
    if dataset.file_meta.TransferSyntaxUID in LOSSLESS_JPEG:
        return decoded if tagged == "RGB" else None
    # Many programs wrap a YCbCr JPEG and tag it RGB, so the JPEG's own header overrules that tag.
    return decoded if tagged.startswith("YBR") or (tagged == "RGB" and states_colour_space(image)) else None


def _decode_with_pydicom(dataset: pydicom.Dataset, stream: BinaryIO) -> Pixels:
    samples, bits = decode_samples(dataset, stream), dataset.BitsStored
    if samples.shape[:2] != (dataset.Rows, dataset.Columns):
        raise RefusalError("it holds more pictures than its tags say; export one photograph per file")
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        samples = apply_color_lut(samples, dataset)
        bits = min(8 * samples.itemsize, dataset.RedPaletteColorLookupTableDescriptor[2])
    pixels = to_eight_bits(samples, white_level=2**bits - 1)
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        pixels = 255 - pixels
    return np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels


def _can_decode(encoding: str) -> bool:
    try:
        return get_decoder(encoding).is_available
    except NotImplementedError:
        return False
