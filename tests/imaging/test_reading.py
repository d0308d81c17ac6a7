import io
import os
import struct
import zlib

import cv2
import gdcm
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image
from pydicom.encaps import encapsulate
from pydicom.uid import MPEG2MPML, JPEGBaseline8Bit, RLELossless

from posterior_pole import Photograph, UnreadableFileError, Upload, read
from support import dicom, dicom_upload, encoded, retina, upload

EYE = retina(160)[20:140]
JPEG = encoded(EYE, "JPEG")


def difference(pixels):
    return np.abs(pixels.astype(int) - EYE).mean()


@pytest.mark.parametrize(
    ("format", "options"),
    [
        ("PNG", {}),
        ("BMP", {}),
        ("PPM", {}),
        ("TIFF", {"compression": "tiff_lzw"}),
        ("WEBP", {"lossless": True}),
        ("JPEG2000", {}),
    ],
)
def test_lossless_formats_give_the_same_pixels_whatever_their_name(format, options):
    assert np.array_equal(read(Upload("EYE.JPG", encoded(EYE, format, **options))).pixels, EYE)


@pytest.mark.parametrize("suffix", [".png", ".tiff", ".ppm", ".jp2"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_deep_pictures_give_the_eight_bit_pixels(suffix, bits):
    deep = np.round(EYE / 255 * (2**bits - 1)).astype(np.uint16)
    deep[:6, :30] = 65535  # Burned-in text.
    options = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000] if suffix == ".jp2" else []
    content = cv2.imencode(suffix, deep[..., ::-1], options)[1].tobytes()
    assert np.array_equal(read(Upload("deep", content)).pixels[6:], EYE[6:])


def test_sixteen_bit_grey_is_not_clipped_to_white():
    grey = EYE[..., 0]
    assert np.array_equal(read(upload(grey.astype(np.uint16) * 257)).pixels[..., 1], grey)


STORED = {
    1: EYE,
    2: EYE[:, ::-1],
    3: EYE[::-1, ::-1],
    4: EYE[::-1],
    5: EYE.swapaxes(0, 1),
    6: np.rot90(EYE),
    7: np.rot90(EYE, 2).swapaxes(0, 1),
    8: np.rot90(EYE, -1),
}


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_comes_out_upright(format, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    options = {"quality": 98} if format == "JPEG" else {}
    assert difference(read(upload(STORED[orientation], format, exif=exif, **options)).pixels) < 2


def test_cmyk_and_a_cameras_multi_picture_jpeg_are_read():
    image = Image.fromarray(EYE)
    assert difference(read(upload(image.convert("CMYK"), "JPEG", quality=98)).pixels) < 2
    with_preview = upload(image, "MPO", quality=98, save_all=True, append_images=[image.reduce(4)])
    assert difference(read(with_preview).pixels) < 2


def test_what_is_transparent_is_black():
    rgba = np.dstack([EYE, np.full(EYE.shape[:2], 255, np.uint8)])
    rgba[:10] = (255, 255, 255, 0)
    pixels = read(upload(rgba)).pixels
    assert not pixels[:10].any()
    assert np.array_equal(pixels[10:], EYE[10:])


def test_dicom_is_known_by_its_content_plain_or_compressed():
    dataset = dicom(EYE)
    assert np.array_equal(read(dicom_upload(dataset)).pixels, EYE)
    dataset.compress(RLELossless)
    assert np.array_equal(read(dicom_upload(dataset)).pixels, EYE)


def test_twelve_bit_dicom_gives_the_eight_bit_pixels():
    deep = np.round(EYE / 255 * 4095).astype(np.uint16)
    assert np.array_equal(read(dicom_upload(dicom(deep, bits=12))).pixels, EYE)


def test_a_ybr_dicom_is_not_turned_green():
    dataset = dicom(EYE)
    dataset.PixelData = encapsulate([encoded(EYE, "JPEG", quality=98, subsampling=1)])
    dataset.PhotometricInterpretation = "YBR_FULL_422"
    dataset.file_meta.TransferSyntaxUID = JPEGBaseline8Bit
    assert difference(read(dicom_upload(dataset)).pixels) < 2


def test_lossless_jpeg_dicom_gives_the_same_pixels(tmp_path):
    (tmp_path / "plain").write_bytes(dicom_upload(dicom(EYE)).content)
    reader, change, writer = gdcm.ImageReader(), gdcm.ImageChangeTransferSyntax(), gdcm.ImageWriter()
    reader.SetFileName(str(tmp_path / "plain"))
    assert reader.Read()
    change.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.JPEGLosslessProcess14_1))
    change.SetInput(reader.GetImage())
    assert change.Change()
    writer.SetFileName(str(tmp_path / "lossless"))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    assert writer.Write()
    assert np.array_equal(read(tmp_path / "lossless").pixels, EYE)


def test_inverted_and_palette_dicom_give_their_true_colours():
    grey = EYE[..., 0].copy()
    assert np.array_equal(read(dicom_upload(dicom(255 - grey, "MONOCHROME1"))).pixels[..., 2], grey)
    dataset = dicom(grey, "PALETTE COLOR")
    for colour, step in (("Red", 257), ("Green", 0), ("Blue", 0)):
        dataset.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        dataset.add_new(
            f"{colour}PaletteColorLookupTableData", "OW", (np.arange(256, dtype="<u2") * step).tobytes()
        )
    assert np.array_equal(read(dicom_upload(dataset)).pixels, EYE * [1, 0, 0])


def test_a_cameras_padding_in_a_jpeg_changes_nothing():
    for content in (JPEG + b"maker notes" * 50, JPEG[:-2] + bytes(20) + JPEG[-2:]):
        assert np.array_equal(read(Upload("padded", content)).pixels, read(Upload("clean", JPEG)).pixels)


def planar_tiff():
    stream = io.BytesIO()
    tifffile.imwrite(
        stream, EYE.transpose(2, 0, 1) * np.uint16(257), photometric="rgb", planarconfig="separate"
    )
    return stream.getvalue()


def video_dicom():
    dataset = dicom(EYE)
    dataset.PixelData, dataset.file_meta.TransferSyntaxUID = encapsulate([bytes(64)]), MPEG2MPML
    return dicom_upload(dataset).content


def png_claiming(side):
    content = bytearray(encoded(EYE))
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return bytes(content)


BAD = {
    "empty": (b"", "it is empty"),
    "text": (b"patient list", "known format"),
    "cut jpeg": (JPEG[:1500], "cut short"),
    "jpeg cut and closed": (JPEG[:-400] + JPEG[-2:], "cut short"),
    "jpeg ending in zeros": (JPEG[:-400] + bytes(400), "cut short"),
    "jpeg cut behind a quirk": (JPEG[:20] + bytes(2) + JPEG[20:-400] + JPEG[-2:], "cut short"),
    "planar": (planar_tiff(), "per channel"),
    "float": (encoded(EYE[..., 0].astype(np.float32), "TIFF"), "floating-point"),
    "video": (video_dicom(), "not supported"),
    "cut png": (encoded(EYE)[:5000], "cut short"),
    "cut dicom": (dicom_upload(dicom(EYE)).content[:5000], "cut short"),
    "pages": (
        encoded(EYE, "TIFF", save_all=True, append_images=[Image.fromarray(EYE)] * 2),
        "holds 3 pictures",
    ),
    "frames": (dicom_upload(dicom(np.stack([EYE, EYE]))).content, "holds 2 pictures"),
    "large": (png_claiming(9200), "megapixels"),
    "larger": (png_claiming(10_000), "megapixels"),
    "vast": (png_claiming(60_000), "megapixels"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", BAD)
def test_a_bad_file_is_refused_with_its_name_and_cause(kind):
    content, cause = BAD[kind]
    with pytest.raises(UnreadableFileError, match=f"^scan.tif: .*{cause}.*; "):
        read(Upload("scan.tif", content))


def test_a_missing_file_a_folder_and_a_pipe_are_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path, cause in (
        (tmp_path / "gone.jpg", "No such file"),
        (tmp_path, "directory"),
        (tmp_path / "pipe", "regular"),
    ):
        with pytest.raises(UnreadableFileError, match=cause):
            read(path)


@pytest.mark.parametrize("pixels", [EYE / 255, EYE[..., 0], EYE[:0]])
def test_an_array_that_is_not_rgb_bytes_is_refused(pixels):
    with pytest.raises(UnreadableFileError, match="uint8"):
        Photograph(pixels)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@given(st.sampled_from(["JPEG", "PNG", "TIFF", "WEBP", "BMP"]), st.integers(0, 400), st.binary(max_size=8))
def test_a_corrupted_file_gives_pixels_or_a_clear_error(format, position, junk):
    content = bytearray(encoded(EYE[:32, :32], format))
    content[position : position + len(junk)] = junk
    try:
        outcome = read(Upload("eye", bytes(content))).name
    except UnreadableFileError as error:
        outcome = error.name
    assert outcome == "eye"
