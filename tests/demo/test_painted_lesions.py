import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from posterior_pole.demo.lesions import with_lesions
from support import retina

PLAIN = np.full((448, 448, 3), (190, 90, 40), np.uint8)
shares = st.floats(0, 1)


def painted(pixels, *arguments, **options):
    return (with_lesions(pixels, *arguments, **options) != pixels).any(axis=2)


def test_more_lesions_keep_the_earlier_ones():
    few, many = (painted(retina(), (0.5, 0.5), amount) for amount in (0.3, 1))
    assert 0 < few.sum() < many.sum()
    assert many[few].mean() > 0.99


def test_lesions_lie_alike_at_any_resolution():
    large = with_lesions(cv2.resize(PLAIN, (896, 896)), (0.6, 0.4))
    shrunk = cv2.resize(large, (448, 448), interpolation=cv2.INTER_AREA)
    assert np.corrcoef(shrunk[..., 1].ravel(), with_lesions(PLAIN, (0.6, 0.4))[..., 1].ravel())[0, 1] > 0.9


@given(st.tuples(shares, shares))
def test_lesions_gather_on_the_retina_near_any_point(around):
    places = np.argwhere(painted(PLAIN, around))[:, ::-1] / len(PLAIN)
    assert np.mean(np.hypot(*(places - 0.5).T) < 0.5) > 0.9
    if np.hypot(*np.subtract(around, 0.5)) < 0.35:
        assert np.hypot(*np.median(places, axis=0) - around) < 0.1


def test_the_disc_is_spared():
    middle = np.s_[204:244, 204:244]
    assert painted(PLAIN, (0.5, 0.5), 2)[middle].any()
    assert not painted(PLAIN, (0.5, 0.5), 2, disc=(0.5, 0.5))[middle].any()
