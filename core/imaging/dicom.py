"""Decode a DICOM photograph."""

from typing import BinaryIO

import numpy as np
import pydicom
from pydicom.pixels.processing import apply_color_lut

from posterior_pole.imaging.pixels import Pixels, RefusalError, require_one_picture, to_eight_bits


def decode_dicom(stream: BinaryIO) -> Pixels:
    dataset = pydicom.dcmread(stream)
    if "PixelData" not in dataset:
        raise RefusalError("this DICOM file holds no picture; export the photograph itself")
    require_one_picture(dataset.Columns, dataset.Rows, frames=int(dataset.get("NumberOfFrames") or 1))
    samples, depth = dataset.pixel_array, dataset.BitsStored  # pydicom has already turned YBR into RGB.
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        samples = apply_color_lut(samples, dataset)
        depth = 8 * samples.itemsize
    pixels = to_eight_bits(samples, depth)
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        pixels = 255 - pixels
    return np.dstack([pixels] * 3) if pixels.ndim == 2 else np.ascontiguousarray(pixels)
