import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from exports import surrounded
from posterior_pole import Photograph
from posterior_pole.imaging.compression import has_grain, recompress
from posterior_pole.imaging.framing import Framing, frame
from posterior_pole.imaging.heatmap import Heatmap
from posterior_pole.imaging.quality import Flaws
from posterior_pole.imaging.sharpness import sharpness
from spoilt import blurred, enlarged, in_blocks, on_a_page, overlapping
from support import bordered, retina, upload

PLAIN = Framing(quality=None)
borders = st.integers(0, 400)


def framed(pixels, framing=PLAIN):
    return frame(Photograph(pixels), framing)


def distance(pixels):
    """From the frame of the clean retina, inside the rim."""
    clean = framed(bordered(retina(), left=20)).pixels
    return np.abs(framed(pixels).pixels.astype(int) - clean)[70:-70, 70:-70].mean()


@given(borders, borders, borders, borders)
def test_black_borders_do_not_change_the_frame(top, bottom, left, right):
    assert distance(bordered(retina(), top, bottom, left + 30, right + 30)) < 2.5


@pytest.mark.parametrize("shade", [40, 128, 255])
def test_a_pale_surround_is_made_black(shade):
    pixels = bordered(retina(), 30, 30, 150, 90)
    pixels[pixels.max(axis=2) < 25] = shade
    assert distance(pixels) < 2.5
    assert framed(pixels).pixels[:40, :40].max() == 0


def test_text_in_a_corner_is_wiped_and_does_not_move_the_frame():
    pixels = bordered(retina(), 0, 0, 120, 120)
    for line in range(3):
        cv2.putText(pixels, "OD 2026-03-01", (5, 22 + 24 * line), 0, 0.7, (255, 255, 255), 2)
    assert distance(pixels) < 2.5
    assert framed(pixels).pixels[:50, :50].max() < 20


def test_wide_borders_on_a_jpeg_cost_no_detail():
    file = upload(bordered(retina(), 700, 700, 1000, 1000), "JPEG", quality=98)
    detail = [
        cv2.Laplacian(one.pixels[100:350, 100:350], cv2.CV_32F).std()
        for one in (frame(file, PLAIN), framed(retina()))
    ]
    assert detail[0] > 0.9 * detail[1]


@given(st.integers(1, 700), st.integers(1, 700), st.integers(1, 256), st.integers(0, 9))
def test_any_pixels_give_a_square_frame(height, width, brightest, seed):
    pixels = np.random.default_rng(seed).integers(brightest, size=(height, width, 3), dtype=np.uint8)
    assert framed(pixels).pixels.shape == (448, 448, 3)


@given(st.lists(st.tuples(*[st.integers(0, 447)] * 2, *[st.integers(1, 40)] * 2), max_size=3))
@example([(101, 101, 15, 15)])
def test_a_few_specks_of_light_give_a_frame_too(specks):
    pixels = np.zeros((448, 448, 3), np.uint8)
    for top, left, height, width in specks:
        pixels[top : top + height, left : left + width] = (200, 90, 40)
    assert framed(pixels, Framing()).flaws.blank


@given(st.floats(0.65, 1.3), st.integers(0, 40), st.booleans())
def test_two_eyes_in_one_picture_are_misshapen_however_they_overlap(apart, clipped, upright):
    eye = retina(300)[clipped : 300 - clipped]
    pixels = np.maximum(*(bordered(eye, **{side: round(300 * apart)}) for side in ("left", "right")))
    assert framed(pixels.swapaxes(0, 1) if upright else pixels).flaws.misshapen


@pytest.mark.parametrize("period", [4.3, 6.1, 9.7])
def test_the_sharpness_of_a_grating_is_the_ratio_of_the_two_filters_gains(period):
    turn = 2 * np.pi / period
    stripes = np.round(128 + 100 * np.sin(turn * np.arange(448))).astype(np.uint8)
    expected = (2 - 2 * np.cos(turn)) ** 2 * np.exp((2**2 - 1.5**2) * turn**2 / 2)
    assert sharpness(np.tile(stripes[:, None], (448, 1, 3))) == pytest.approx(expected, rel=0.05)


@given(st.integers(64, 112), st.floats(0.0035, 0.02), st.floats(0.5, 1))
@pytest.mark.slow
def test_a_large_file_without_fine_detail_is_coarse(thumbnail, blur, light):
    eye = (light * retina()).astype(np.uint8)
    assert not framed(eye, Framing()).flaws.coarse
    labelled = cv2.putText(enlarged(eye, thumbnail), "OD", (250, 200), 0, 1, (255, 255, 255), 2)
    assert framed(labelled, Framing()).flaws.coarse
    assert framed(blurred(eye, blur), Framing()).flaws.coarse
    assert framed(in_blocks(eye, thumbnail), Framing()).flaws.coarse


def test_a_picture_is_compressed_exactly_once():
    fresh = framed(retina(1400)).pixels
    assert has_grain(fresh)
    once = framed(fresh, Framing()).pixels
    assert np.array_equal(once, recompress("WEBP", fresh, 85))
    assert np.array_equal(framed(once, Framing()).pixels, once)


def glaring_on_white():
    pixels = surrounded(retina(), 255)
    for left in (140, 840):
        cv2.circle(pixels, (left, 378), 50, (255, 255, 255), -1)
    return pixels


@pytest.mark.parametrize(
    ("pixels", "flaws"),
    [
        (retina(), Flaws()),
        (retina()[100:600], Flaws()),
        (retina()[..., [1, 1, 1]], Flaws(monochrome=True)),
        (retina() * np.array([0, 1, 0], np.uint8), Flaws(monochrome=True)),
        ((retina()[..., [1]] * np.array([0.6, 1.0, 0.7])).astype(np.uint8), Flaws(tinted=True)),
        (np.tile(retina(), (2, 2, 1)), Flaws(misshapen=True)),
        (on_a_page(retina()), Flaws(misshapen=True)),
        (cv2.resize(np.tile(retina()[95:605, 95:605], (1, 2, 1)), (700, 700)), Flaws(misshapen=True)),
        (retina()[132:568], Flaws()),
        (overlapping(retina()[130:570], 0.13), Flaws(misshapen=True)),
        (glaring_on_white(), Flaws()),
        (retina(150), Flaws(tiny=True)),
        (bordered(retina(150), 100, 100, 100, 100), Flaws(tiny=True)),
        (np.hstack([retina(), retina()]), Flaws(misshapen=True)),
        (np.zeros((500, 500, 3), np.uint8), Flaws(blank=True)),
        (np.full((500, 500, 3), (200, 90, 40), np.uint8), Flaws(blank=True)),
    ],
)
def test_flaws_are_measured_from_the_pixels(pixels, flaws):
    assert framed(pixels).flaws == flaws


@given(
    borders, borders, st.integers(0, 120), st.integers(4, 9), st.integers(4, 9), st.sampled_from([0.5, 1, 2])
)
def test_a_map_lands_on_the_spot_that_its_cell_saw(top, left, clipped, row, column, zoom):
    pixels = bordered(retina()[clipped : 700 - clipped], top, 10, left, 10)
    cells = np.zeros((14, 14), np.float32)
    cells[row, column] = 1
    values = Heatmap(cells, framed(pixels).placement).resized(*(int(zoom * n) for n in pixels.shape[:2]))
    y, x = np.argwhere(values > 0.9).mean(axis=0) / zoom
    cv2.circle(pixels, (round(x), round(y)), 5, (0, 0, 255), -1)
    mark = np.argwhere(framed(pixels).pixels[..., 2] > 240).mean(axis=0)
    assert mark == pytest.approx((32 * row + 15.5, 32 * column + 15.5), abs=3)


def test_an_overlay_leaves_the_photograph_alone_where_there_is_no_evidence():
    cells = np.zeros((14, 14), np.float32)
    cells[3, 3] = 1
    overlay = Heatmap(cells, framed(retina()).placement).over(retina())
    assert np.array_equal(overlay[350:], retina()[350:])
    assert overlay[175, 175, 2] > retina()[175, 175, 2] + 80
