import io
import os
import re
import struct
import subprocess
import sys
import tracemalloc
import zlib
from concurrent.futures import ThreadPoolExecutor, wait

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom.encaps import encapsulate, get_frame
from pydicom.uid import MPEG2MPML, DeflatedExplicitVRLittleEndian

from exports import LOSSY, SAME_PIXELS, STORED, holding_jpeg, oriented, secondary_capture, transcoded, widened
from posterior_pole import Photograph, UnreadableFileError, Upload, read
from posterior_pole.imaging.pixels import MAX_BYTES, picture_size_guard
from support import bordered, dicom, dicom_bytes, dicom_upload, encoded, retina, upload

EYE = retina(160)[20:140]
JPEG = encoded(EYE, "JPEG")


def difference(pixels):
    return np.abs(pixels.astype(int) - EYE).mean()


@pytest.mark.parametrize(
    ("form", "light"),
    [(form, 1) for form in SAME_PIXELS]
    + [(form, light) for form in SAME_PIXELS if "bit" in form for light in (0.2, 0.05)],
)
def test_lossless_forms_give_the_same_pixels_however_dark_and_whatever_their_name(form, light):
    pixels = (EYE * light).astype(np.uint8)
    assert np.array_equal(read(Upload("EYE.JPG", SAME_PIXELS[form](pixels))).pixels, pixels)


@pytest.mark.parametrize("suffix", [".png", ".tiff", ".ppm", ".jp2"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_deep_pictures_give_the_eight_bit_pixels(suffix, bits):
    deep = np.round(EYE / 255 * (2**bits - 1)).astype(np.uint16)
    deep[:6, :150] = np.linspace(0, 65535, 150)[:, None]  # Burned-in text, with its soft edges.
    options = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000] if suffix == ".jp2" else []
    content = cv2.imencode(suffix, deep[..., ::-1], options)[1].tobytes()
    assert np.array_equal(read(Upload("deep", content)).pixels[6:], EYE[6:])


def test_sixteen_bit_grey_is_not_clipped_to_white():
    grey = EYE[..., 0]
    assert np.array_equal(read(upload(grey.astype(np.uint16) * 257)).pixels[..., 1], grey)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_comes_out_upright(format, orientation):
    assert difference(read(Upload("eye", oriented(EYE, orientation, format))).pixels) < 2


def test_cmyk_and_a_cameras_multi_picture_jpeg_are_read():
    image = Image.fromarray(EYE)
    assert difference(read(upload(image.convert("CMYK"), "JPEG", quality=98)).pixels) < 2
    with_preview = upload(image, "MPO", quality=98, save_all=True, append_images=[image.reduce(4)])
    assert difference(read(with_preview).pixels) < 2


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("bits", [8, 12, 16])
def test_what_is_transparent_is_black(suffix, bits):
    rgba = np.dstack([EYE, np.full(EYE.shape[:2], 255, np.uint8)])
    rgba[:10] = (255, 255, 255, 0)
    bgra = (rgba if bits == 8 else widened(rgba, bits))[..., [2, 1, 0, 3]]
    pixels = read(Upload("eye", cv2.imencode(suffix, bgra)[1].tobytes())).pixels
    assert not pixels[:10].any()
    assert np.array_equal(pixels[10:], EYE[10:])


@pytest.mark.parametrize("at_least", [None, 30])
def test_a_jpeg_within_a_dicom_file_gives_the_pixels_that_it_gives_alone(at_least):
    within = read(dicom_upload(holding_jpeg(EYE, JPEG)), at_least)
    assert np.array_equal(within.pixels, read(Upload("alone", JPEG), at_least).pixels)


def tiff(samples, **options):
    stream = io.BytesIO()
    tifffile.imwrite(stream, samples, photometric="rgb", **options)
    return stream.getvalue()


def jpeg_2000(samples, bits):
    """Encode with 16 bits and restate the depth, allowing for the half range that a decoder adds."""
    shifted = samples[..., ::-1] + np.uint16(2**15 - 2 ** (bits - 1))
    content = bytearray(cv2.imencode(".jp2", shifted, [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000])[1])
    depths = content.index(b"\xff\x4f\xff\x51") + 42
    content[depths : depths + 9 : 3] = [bits - 1] * 3
    return bytes(content)


STATED_DEPTH = {
    "DICOM": lambda samples, bits: dicom_upload(dicom(samples, bits=bits)).content,
    "PPM": lambda samples, bits: b"P6\n# 9\n160 120\n%d\n" % (2**bits - 1) + samples.astype(">u2").tobytes(),
    "TIFF": lambda samples, bits: tiff(samples, extratags=[("MaxSampleValue", "H", 3, [2**bits - 1] * 3)]),
    "JPEG 2000": jpeg_2000,
}


def lossless_jpeg(pixels=EYE, bits=8, change=lambda content: content):
    dataset = transcoded(dicom(pixels, bits=bits), "JPEGLosslessProcess14_1")
    dataset.PixelData = encapsulate([change(get_frame(dataset.PixelData, 0))])
    return dicom_upload(dataset).content


def with_jfif(content):
    return content[:2] + JPEG[2:20] + content[2:]


@pytest.mark.filterwarnings("ignore::UserWarning:pydicom")
@pytest.mark.parametrize(
    "content",
    [lossless_jpeg(), lossless_jpeg(widened(EYE, 12), 12), lossless_jpeg(change=with_jfif)],
    ids=["8", "12", "JFIF"],
)
def test_lossless_jpeg_is_never_decoded_smaller_nor_turned_green(content):
    assert np.array_equal(read(Upload("eye", content), at_least=30).pixels, EYE)


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("form", STATED_DEPTH)
def test_a_dark_picture_stays_dark_when_its_file_states_its_depth(form, bits):
    if bits == 16 and form != "DICOM":
        bits = 14  # Only DICOM can say that all 16 bits are in use.
    dark = np.round(cv2.blur(EYE / 255, (3, 3)) * (2**bits - 1) / 8).astype(np.uint16)
    pixels = read(Upload("dark", STATED_DEPTH[form](dark, bits))).pixels
    assert np.abs(pixels - dark / (2**bits - 1) * 255).max() <= 0.51


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize(
    ("nested", "options"), [(False, {}), (False, {"bigtiff": True}), (True, {}), (True, {"byteorder": ">"})]
)
@pytest.mark.parametrize("preview_first", [False, True])
def test_the_photograph_in_a_tiff_is_read_and_not_its_preview(preview_first, nested, options, bits):
    pages = [(EYE if bits == 8 else widened(EYE, 16), 0), (EYE[::4, ::4], 1)]
    stream = io.BytesIO()
    with tifffile.TiffWriter(stream, **options) as writer:
        for number, (pixels, kind) in enumerate(reversed(pages) if preview_first else pages):
            writer.write(pixels, subfiletype=kind, subifds=int(nested and number == 0) or None, metadata=None)
    assert np.array_equal(read(Upload("eye", stream.getvalue())).pixels, EYE)


@pytest.mark.parametrize(
    ("tags", "wide_field"),
    [
        ({}, False),
        ({"HorizontalFieldOfView": None}, False),
        ({"HorizontalFieldOfView": 45}, False),
        ({"HorizontalFieldOfView": 60}, False),
        ({"HorizontalFieldOfView": 133}, True),
        ({"OphthalmicFOV": 200}, True),
        ({"SOPClassUID": "1.2.840.10008.5.1.4.1.1.77.1.5.5"}, True),
        ({"SOPClassUID": "1.2.840.10008.5.1.4.1.1.77.1.5.6"}, True),
    ],
)
def test_dicom_tags_mark_a_wide_field_photograph(tags, wide_field):
    assert read(Upload("eye", dicom_bytes(EYE, **tags))).wide_field is wide_field


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on address space")
def test_running_out_of_memory_is_not_blamed_on_the_file(tmp_path):
    black = np.zeros((4000, 4000, 3), np.uint8)
    for name in ("eye.jpg", "eye.png", "eye.ppm"):
        cv2.imwrite(str(tmp_path / name), black)
    script = """
import pathlib, resource, sys
from posterior_pole import UnreadableFileError, read
used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 20_000_000,) * 2)
for file in pathlib.Path(sys.argv[1]).iterdir():
    try:
        read(file)
    except UnreadableFileError as error:
        print(error)
"""
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert printed.count("ran out of memory") == 3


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


SCAN_END = JPEG.index(b"\xff\xda") + 14
QUIRKS = {
    "notes after the end": JPEG + b"maker notes" * 50,
    "padding": JPEG[:-2] + b"\1" * 20 + JPEG[-2:],
    "much padding": JPEG[:-2] + bytes(500) + JPEG[-2:],
    "stray bytes in the header": JPEG[:20] + bytes(2) + JPEG[20:],
    "a later JFIF": JPEG[:11] + b"\2" + JPEG[12:],
    "a phone's scan header": JPEG[: SCAN_END - 3] + bytes(3) + JPEG[SCAN_END:],
    "malformed EXIF": encoded(EYE, "JPEG", exif=b"Exif\0\0junk junk", dpi=(72, 72)),
    "progressive": encoded(EYE, "JPEG", progressive=True),
}


@pytest.mark.parametrize("quirk", QUIRKS)
def test_a_cameras_quirks_in_a_jpeg_change_nothing(quirk):
    assert np.array_equal(read(Upload(quirk, QUIRKS[quirk])).pixels, read(Upload("clean", JPEG)).pixels)


def test_a_black_foot_is_not_taken_for_padding():
    content = encoded(bordered(EYE, bottom=2000), "JPEG", optimize=True)
    assert content.endswith(bytes(50) + content[-3:])
    assert difference(read(Upload("eye", content)).pixels[: len(EYE)]) < 4


def test_a_progressive_jpeg_that_lacks_any_of_its_last_scans_is_refused():
    content = QUIRKS["progressive"]
    for scan in list(re.finditer(b"\xff\xda", content))[1:]:
        with pytest.raises(UnreadableFileError, match="cut short"):
            read(Upload("soft", content[: scan.start()] + JPEG[-2:]))


def changed_dicom(syntax, change=lambda frame: [frame], **tags):
    dataset = transcoded(dicom(EYE), syntax)
    dataset.PixelData = encapsulate(change(get_frame(dataset.PixelData, 0)))
    dataset.update(tags)
    return dicom_upload(dataset).content


def zeroed(content):
    return content[: len(content) // 3].ljust(len(content), b"\0")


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
    "planar": (tiff(EYE.transpose(2, 0, 1) * np.uint16(257), planarconfig="separate"), "per channel"),
    "preview alone": (tiff(EYE, subfiletype=1), "only a preview"),
    "float": (encoded(EYE[..., 0].astype(np.float32), "TIFF"), "floating-point"),
    "video": (video_dicom(), "not supported"),
    "cut png": (encoded(EYE)[:5000], "cut short"),
    "cut dicom": (dicom_upload(dicom(EYE)).content[:5000], "cut short"),
    "jpeg cut within dicom": (dicom_upload(holding_jpeg(EYE, JPEG[:-400] + JPEG[-2:])).content, "cut short"),
    "lossless cut within dicom": (
        lossless_jpeg(change=lambda one: one[:9000] + one[-2:] + JPEG[-2:]),
        "cut short",
    ),
    "deep lossless ending in zeros": (
        lossless_jpeg(widened(EYE, 12), 12, lambda one: one[:-9000] + bytes(9000)),
        "cut short",
    ),
    "other size within dicom": (dicom_upload(holding_jpeg(EYE[:8], JPEG)).content, "size that its tags"),
    "jpeg with zeros before its end": (JPEG[:-400] + bytes(400) + JPEG[-2:], "cut short"),
    "jpeg 2000 ending in zeros": (zeroed(encoded(EYE, "JPEG2000")), "cut short"),
    "the same within dicom": (changed_dicom("JPEG2000Lossless", lambda one: [zeroed(one)]), "cut short"),
    "deep lossless cut and closed": (
        lossless_jpeg(widened(EYE, 12), 12, lambda one: one[:-9000] + JPEG[-2:]),
        "cut short",
    ),
    "a second frame that the tags leave out": (
        changed_dicom("JPEGLosslessProcess14_1", lambda one: [one, one]),
        "holds 2",
    ),
    "what makes GDCM abort": (changed_dicom("JPEGLSLossless", Rows=len(EYE) + 2), "damaged"),
    "animation": (encoded(EYE, "WEBP", save_all=True, append_images=[Image.fromarray(255 - EYE)]), "holds 2"),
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


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", [*SAME_PIXELS, *LOSSY])
def test_a_file_of_any_form_that_is_cut_short_is_refused(form):
    content = (SAME_PIXELS | LOSSY)[form](EYE)
    with pytest.raises(UnreadableFileError, match=r"^eye: .*(cut short|known format)"):
        read(Upload("eye", content[: round(0.7 * len(content))]))


def test_what_is_past_a_limit_is_refused_without_being_held_in_memory(tmp_path):
    with (tmp_path / "vast").open("wb") as sparse:
        sparse.truncate(MAX_BYTES + 1)
    small = dicom_upload(secondary_capture(EYE, DeflatedExplicitVRLittleEndian)).content
    packer = zlib.compressobj(1, wbits=-zlib.MAX_WBITS)
    block = packer.compress(bytes(10**7)) + packer.flush(zlib.Z_FULL_FLUSH)
    (tmp_path / "inflates").write_bytes(small[: 144 + struct.unpack("<I", small[140:144])[0]] + block * 60)
    (tmp_path / "wide").write_bytes(png_claiming(60_000))
    tracemalloc.start()
    for name, cause in {"vast": "500 MB", "inflates": "500 MB", "wide": "80 megapixels"}.items():
        with pytest.raises(UnreadableFileError, match=cause):
            read(tmp_path / name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < MAX_BYTES / 10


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


def test_a_fourth_sample_that_is_all_zero_hides_nothing():
    bgrx = widened(np.dstack([EYE[..., ::-1], np.zeros(EYE.shape[:2])]), 16)
    assert np.array_equal(read(Upload("eye", cv2.imencode(".tiff", bgrx)[1].tobytes())).pixels, EYE)


def test_large_pictures_are_decoded_one_at_a_time():
    def enter(side):
        with picture_size_guard(side, side):
            return True

    with ThreadPoolExecutor(2) as others:
        with picture_size_guard(6000, 6000):
            large, small = others.submit(enter, 6000), others.submit(enter, 4000)
            assert small.result()
            assert not wait([large], 0.1).done
        assert large.result()
