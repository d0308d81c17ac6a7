"""Whatever colour space a file is in, it is read as the same sRGB picture."""

import io
import struct

import cv2
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageCms

from exports import holding_jpeg, transcoded, widened
from posterior_pole import UnreadableFileError, Upload, read
from posterior_pole.imaging.io.icc_profiles import NAMED_PROFILES
from support import dicom, dicom_bytes, dicom_upload, encoded, retina

EYE = retina(160)
ADOBE_PROFILE = NAMED_PROFILES["ADOBERGB"]
SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
# These matrices take linear sRGB to each space, and owe nothing to the profiles under test.
FROM_LINEAR_SRGB = {
    "ADOBERGB": [[0.7152, 0.2848, 0], [0, 1, 0], [0, 0.0412, 0.9588]],
    "ROMMRGB": [[0.5293, 0.3301, 0.1406], [0.0984, 0.8735, 0.0281], [0.0169, 0.1177, 0.8654]],
    "DISPLAYP3": [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]],
}


def in_colour_space(name):
    srgb = EYE / 255
    light = np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    light = light @ np.transpose(FROM_LINEAR_SRGB[name])
    coded = {
        "ADOBERGB": light ** (256 / 563),
        "ROMMRGB": np.where(light < 1 / 512, 16 * light, light ** (1 / 1.8)),
        "DISPLAYP3": np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055),
    }
    return np.round(255 * coded[name]).astype(np.uint8)


def error(content, expected=EYE):
    return np.abs(read(Upload("eye", content)).pixels.astype(int) - expected).mean()


def jpeg(pixels, **options):
    return encoded(pixels, "JPEG", **{"quality": 100, "subsampling": 0} | options)


def deep_tiff(pixels, profile):
    stream = io.BytesIO()
    tifffile.imwrite(stream, widened(pixels, 16), iccprofile=profile)
    return stream.getvalue()


def jpeg_2000(pixels, profile):
    content = encoded(pixels, "JPEG2000")
    header, old = content.index(b"jp2h") - 4, content.index(b"colr") - 4
    box = struct.pack(">I4sB2x", 11 + len(profile), b"colr", 2) + profile
    size = int.from_bytes(content[header : header + 4]) + len(box) - 15
    return content[:header] + size.to_bytes(4) + content[header + 4 : old] + box + content[old + 15 :]


def bmp(pixels, profile):
    content = encoded(pixels, "BMP")
    rows = content[54:]
    added = struct.pack("<16x4s52xII4x", b"DEBM", 124 + len(rows), len(profile))
    return content[:10] + struct.pack("<II", 138, 124) + content[18:54] + added + rows + profile


WITH_PROFILE = {
    "JPEG": lambda pixels, profile: jpeg(pixels, icc_profile=profile),
    "PNG": lambda pixels, profile: encoded(pixels, icc_profile=profile),
    "TIFF": lambda pixels, profile: encoded(pixels, "TIFF", icc_profile=profile),
    "TIFF, 16-bit": deep_tiff,
    "WebP": lambda pixels, profile: encoded(pixels, "WEBP", lossless=True, icc_profile=profile),
    "JPEG 2000": jpeg_2000,
    "BMP": bmp,
    "DICOM": lambda pixels, profile: dicom_bytes(pixels, ICCProfile=profile),
    "JPEG within DICOM": lambda pixels, profile: (
        dicom_upload(holding_jpeg(pixels, jpeg(pixels, icc_profile=profile))).content
    ),
}


@pytest.mark.parametrize("form", WITH_PROFILE)
def test_an_embedded_profile_is_applied(form):
    adobe = in_colour_space("ADOBERGB")
    assert error(encoded(adobe)) > 5
    assert error(WITH_PROFILE[form](adobe, ADOBE_PROFILE)) < 1


@pytest.mark.parametrize("form", WITH_PROFILE)
def test_an_srgb_profile_changes_no_pixel(form):
    untagged = read(Upload("eye", jpeg(EYE))).pixels if form in ("JPEG", "JPEG within DICOM") else EYE
    assert error(WITH_PROFILE[form](EYE, SRGB_PROFILE), untagged) == 0


@pytest.mark.parametrize("name", NAMED_PROFILES)
def test_a_colour_space_that_dicom_only_names_is_converted(name):
    assert error(dicom_bytes(in_colour_space(name), ColorSpace=name)) < 1


def test_a_camera_that_is_set_to_adobe_rgb_is_recognised_by_its_exif():
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.ColorSpace: 0xFFFF, ExifTags.IFD.Interop: {1: "R03"}}
    assert error(jpeg(in_colour_space("ADOBERGB"), exif=exif)) < 1


def test_a_dark_16_bit_picture_with_a_profile_is_not_brightened():
    dark, stream = EYE // 8, io.BytesIO()
    fine_detail = np.random.default_rng(0).integers(0, 128, dark.shape, np.uint16)
    tifffile.imwrite(stream, dark.astype(np.uint16) * 257 + fine_detail, iccprofile=SRGB_PROFILE)
    assert np.array_equal(read(Upload("eye", stream.getvalue())).pixels, dark)


def test_a_damaged_profile_is_named_as_the_cause():
    with pytest.raises(UnreadableFileError, match="colour profile is damaged"):
        read(Upload("eye", encoded(EYE, icc_profile=ADOBE_PROFILE[:150])))


def tagged_rgb(pixels, content):
    """Wrap a JPEG in DICOM, without the JFIF or Adobe marker that would give its colour space."""
    bare = content[:2] + content[4 + int.from_bytes(content[4:6]) :]
    dataset = holding_jpeg(pixels, bare)
    dataset.PhotometricInterpretation = "RGB"
    return dicom_upload(dataset).content


def test_ycbcr_that_is_tagged_rgb_gives_its_true_colours():
    ycbcr = np.asarray(Image.fromarray(EYE).convert("YCbCr"))
    no_surround = EYE[40:120, 40:120]
    assert error(tagged_rgb(no_surround, jpeg(no_surround, subsampling=2)), no_surround) < 2
    assert error(tagged_rgb(EYE, jpeg(EYE))) < 2
    assert error(dicom_bytes(ycbcr)) < 2
    assert error(dicom_upload(transcoded(dicom(ycbcr), "RLELossless")).content) < 2
    assert error(encoded(ycbcr)) < 2


def test_true_rgb_is_not_taken_for_ycbcr():
    assert error(tagged_rgb(EYE, jpeg(EYE, keep_rgb=True))) < 1
    on_teal = cv2.copyMakeBorder(EYE, 9, 9, 9, 9, cv2.BORDER_CONSTANT, value=(0, 128, 128))
    assert error(encoded(on_teal), on_teal) == 0
