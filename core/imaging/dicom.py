"""Decode a DICOM photograph."""

from typing import BinaryIO

import numpy as np
import pydicom
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut

from posterior_pole.imaging.pixels import Pixels, RefusalError, require_one_picture, to_eight_bits


def decode_dicom(stream: BinaryIO) -> Pixels:
    dataset = pydicom.dcmread(stream)
    if "PixelData" not in dataset:
        raise RefusalError("this DICOM file holds no picture, or is cut short; export the photograph again")
    require_one_picture(dataset.Columns, dataset.Rows, frames=int(dataset.get("NumberOfFrames") or 1))
    encoding = dataset.file_meta.TransferSyntaxUID
    if not _can_decode(encoding):
        raise RefusalError(f"its encoding, {encoding.name}, is not supported; export it uncompressed")
    samples, depth = dataset.pixel_array, dataset.BitsStored  # pydicom has already turned YBR into RGB.
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        samples = apply_color_lut(samples, dataset)
        depth = 8 * samples.itemsize
    pixels = to_eight_bits(samples, depth)
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        pixels = 255 - pixels
    return np.dstack([pixels] * 3) if pixels.ndim == 2 else np.ascontiguousarray(pixels)


def _can_decode(encoding: str) -> bool:
    try:
        return get_decoder(encoding).is_available
    except NotImplementedError:
        return False
