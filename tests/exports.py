"""Save one photograph in each of the ways that cameras and clinics export it."""

import tempfile
from functools import partial
from pathlib import Path

import cv2
import gdcm
import numpy as np
import pydicom
from PIL import ExifTags, Image
from pydicom import uid
from pydicom.encaps import encapsulate

from support import bordered, dicom, dicom_upload, encoded

STORED = {
    1: lambda pixels: pixels,
    2: np.fliplr,
    3: partial(np.rot90, k=2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: partial(np.rot90, k=-1),
}


def oriented(pixels, orientation, format="JPEG"):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return encoded(
        STORED[orientation](pixels),
        format,
        exif=exif,
        **({"quality": 98} if format in ("JPEG", "WEBP") else {}),
    )


def widened(pixels, bits):
    return np.round(pixels / 255 * (2**bits - 1)).astype(np.uint16)


def deep(pixels, suffix, bits):
    return cv2.imencode(suffix, widened(pixels, bits)[..., ::-1])[1].tobytes()


def transcoded(dataset, syntax):
    """Compress a dataset with GDCM, given GDCM's own name for the transfer syntax."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "plain").write_bytes(dicom_upload(dataset).content)
        reader, change, writer = gdcm.ImageReader(), gdcm.ImageChangeTransferSyntax(), gdcm.ImageWriter()
        reader.SetFileName(f"{folder}/plain")
        assert reader.Read()
        change.SetTransferSyntax(gdcm.TransferSyntax(getattr(gdcm.TransferSyntax, syntax)))
        change.SetInput(reader.GetImage())
        assert change.Change()
        writer.SetFileName(f"{folder}/changed")
        writer.SetFile(reader.GetFile())
        writer.SetImage(change.GetOutput())
        assert writer.Write()
        return pydicom.dcmread(f"{folder}/changed")


def holding_jpeg(pixels, jpeg=None):
    dataset = dicom(pixels)
    dataset.PixelData = encapsulate([jpeg or encoded(pixels, "JPEG", quality=98, subsampling=1)])
    dataset.PhotometricInterpretation = "YBR_FULL_422"
    dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    return dataset


def planar(pixels):
    dataset = dicom(pixels)
    dataset.PlanarConfiguration, dataset.PixelData = 1, pixels.transpose(2, 0, 1).tobytes()
    return dataset


def secondary_capture(pixels, syntax=uid.ImplicitVRLittleEndian):
    dataset = dicom(pixels)
    dataset.SOPClassUID = dataset.file_meta.MediaStorageSOPClassUID = uid.SecondaryCaptureImageStorage
    dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def as_dicom(make):
    return lambda pixels: dicom_upload(make(pixels)).content


def margin(pixels, **shares):
    return bordered(pixels, **{side: round(share * len(pixels)) for side, share in shares.items()})


def surrounded(pixels, shade):
    pixels = margin(pixels, top=0.04, bottom=0.04, left=0.2, right=0.2)
    lit = cv2.medianBlur(pixels.max(axis=2), 5) > 20
    field = cv2.fillConvexPoly(
        np.zeros(lit.shape, np.uint8), cv2.convexHull(cv2.findNonZero(lit.view(np.uint8))), 1
    )
    pixels[field == 0] = shade
    return pixels


def lettered(pixels):
    pixels, size = margin(pixels, left=0.15, right=0.15), len(pixels) / 1000
    for line, words in enumerate(("ID 004217", "OD 45 deg", "2026-03-01"), 1):
        cv2.putText(
            pixels, words, (8, round(40 * size * line)), 0, size, (255, 255, 255), max(1, round(2 * size))
        )
    return pixels


SAME_PIXELS = {
    "PNG with alpha": lambda pixels: encoded(Image.fromarray(pixels).convert("RGBA"), compress_level=1),
    "PNG, 16-bit": partial(deep, suffix=".png", bits=16),
    "TIFF, LZW": partial(encoded, format="TIFF", compression="tiff_lzw"),
    "TIFF, 16-bit": partial(deep, suffix=".tiff", bits=16),
    "TIFF, 12 bits in 16": partial(deep, suffix=".tiff", bits=12),
    "BMP": partial(encoded, format="BMP"),
    "PPM": partial(encoded, format="PPM"),
    "WebP, lossless": partial(encoded, format="WEBP", lossless=True, method=0, quality=0),
    "JPEG 2000, lossless": partial(encoded, format="JPEG2000"),
    "DICOM": as_dicom(dicom),
    "DICOM, planar": as_dicom(planar),
    "DICOM, 12-bit": as_dicom(lambda pixels: dicom(widened(pixels, 12), bits=12)),
    "DICOM, secondary capture": as_dicom(secondary_capture),
    "DICOM, deflated": as_dicom(partial(secondary_capture, syntax=uid.DeflatedExplicitVRLittleEndian)),
    **{
        f"DICOM, {name}": as_dicom(lambda pixels, syntax=syntax: transcoded(dicom(pixels), syntax))
        for name, syntax in {
            "lossless JPEG": "JPEGLosslessProcess14_1",
            "JPEG 2000": "JPEG2000Lossless",
            "JPEG-LS": "JPEGLSLossless",
            "RLE": "RLELossless",
        }.items()
    },
}
LOSSY = {
    "JPEG": partial(encoded, format="JPEG", quality=92),
    "JPEG, progressive": partial(encoded, format="JPEG", quality=92, progressive=True),
    "JPEG, CMYK": lambda pixels: encoded(Image.fromarray(pixels).convert("CMYK"), "JPEG", quality=95),
    "JPEG, turned": partial(oriented, orientation=6),
    "JPEG with a preview": lambda pixels: encoded(
        pixels, "MPO", quality=95, save_all=True, append_images=[Image.fromarray(pixels).reduce(4)]
    ),
    "WebP": partial(encoded, format="WEBP", quality=95, method=2),
    "JPEG 2000, sYCC": lambda pixels: encoded(Image.fromarray(pixels).convert("YCbCr"), "JPEG2000"),
    "DICOM, JPEG in YBR": as_dicom(holding_jpeg),
}
LAYOUTS = {
    "wide black borders": partial(margin, top=0.3, bottom=0.3, left=0.6, right=0.6),
    "off centre": partial(margin, top=0.02, bottom=0.15, left=0.45, right=0.03),
    "white surround": partial(surrounded, shade=255),
    "grey surround": partial(surrounded, shade=110),
    "grey surround in a black frame": lambda pixels: margin(
        surrounded(pixels, 110), top=0.03, bottom=0.03, left=0.1, right=0.1
    ),
    "text in a corner": lettered,
    "clipped": lambda pixels: pixels[len(pixels) // 14 : -len(pixels) // 14],
}
