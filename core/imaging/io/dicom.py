"""Decode a DICOM photograph."""

import io
import zlib
from typing import BinaryIO

import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import generate_fragments, get_frame
from pydicom.filereader import read_dataset, read_preamble
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut

from posterior_pole.imaging.io.dicom_worker import samples_of
from posterior_pole.imaging.io.jpeg import END, START, decode_jpeg
from posterior_pole.imaging.io.raster import JPEG_2000_START, open_raster, require_end_of_jpeg_2000
from posterior_pole.imaging.pixels import (
    MAX_BYTES,
    Pixels,
    RefusalError,
    require_size,
    room_for_picture,
    to_eight_bits,
)

AS_LIBJPEG_READS_IT = {
    uid.JPEGBaseline8Bit: ("YBR_FULL", "YBR_FULL_422"),
    uid.JPEGExtended12Bit: ("YBR_FULL", "YBR_FULL_422"),
    uid.JPEGLossless: ("RGB",),
    uid.JPEGLosslessSV1: ("RGB",),
}
FIRST_BYTES = (START + b"\xff", JPEG_2000_START)
"""Of a JPEG or JPEG 2000 picture."""


def read_dicom(stream: BinaryIO, tags_only: bool = False) -> pydicom.Dataset:
    read_preamble(stream, force=False)
    meta = read_dataset(stream, False, True, stop_when=lambda tag, *_: tag.group != 2)
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:  # pydicom inflates without limit.
        inflating, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while size <= MAX_BYTES and (some := stream.read(2**14)):
            size += len(inflating.decompress(some))
        require_size(size)
    stream.seek(0)
    return pydicom.dcmread(stream, stop_before_pixels=tags_only)


def decode_dicom(stream: BinaryIO, at_least: int | None) -> tuple[Pixels, bool]:
    """The RGB pixels, and whether they are smaller than the file's."""
    dataset = read_dicom(stream)
    if "PixelData" not in dataset:
        raise RefusalError("this DICOM file holds no picture, or is cut short; export the photograph again")
    encoding = dataset.file_meta.TransferSyntaxUID
    if not _can_decode(encoding):
        raise RefusalError(f"its encoding, {encoding.name}, is not supported; export it uncompressed")
    with room_for_picture(dataset.Columns, dataset.Rows, frames=_pictures_in(dataset, encoding)):
        return _jpeg_within(dataset, encoding, at_least) or (_by_pydicom(dataset, stream), False)


def _pictures_in(dataset: pydicom.Dataset, encoding: uid.UID) -> int:
    """Its tags may leave the second out."""
    fragments = generate_fragments(dataset.PixelData) if encoding.is_compressed else ()
    return max(int(dataset.get("NumberOfFrames") or 1), sum(one.startswith(FIRST_BYTES) for one in fragments))


def _jpeg_within(
    dataset: pydicom.Dataset, encoding: uid.UID, at_least: int | None
) -> tuple[Pixels, bool] | None:
    """Check it like any JPEG file, since pydicom fills in what is lost. None leaves it to pydicom."""
    is_jpeg = encoding in AS_LIBJPEG_READS_IT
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
        return None
    try:
        decoded = decode_jpeg(image, stream, at_least)
    except ValueError as error:
        if "Unsupported color conversion" not in str(error):  # Lossless, with a marker that belies its tags.
            raise
        return None
    return decoded if dataset.PhotometricInterpretation in AS_LIBJPEG_READS_IT[encoding] else None


def _by_pydicom(dataset: pydicom.Dataset, stream: BinaryIO) -> Pixels:
    samples, depth = samples_of(dataset, stream), dataset.BitsStored
    if samples.shape[:2] != (dataset.Rows, dataset.Columns):
        raise RefusalError("it holds more pictures than its tags say; export one photograph per file")
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        samples = apply_color_lut(samples, dataset)
        depth = 8 * samples.itemsize
    pixels = to_eight_bits(samples, depth)
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        pixels = 255 - pixels
    return np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels


def _can_decode(encoding: str) -> bool:
    try:
        return get_decoder(encoding).is_available
    except NotImplementedError:
        return False
