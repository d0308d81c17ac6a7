import numpy as np

from posterior_pole import Photograph
from posterior_pole.imaging.enhance import View, viewed
from support import bordered, retina

WIDE = Photograph(bordered(retina(), left=350, right=350))


def test_a_view_keeps_the_shape_and_is_never_enlarged():
    assert viewed(WIDE, side=700).shape == (350, 700, 3)
    np.testing.assert_array_equal(viewed(WIDE, side=5000), WIDE.pixels)


def test_red_free_is_the_green_channel():
    grey = viewed(WIDE, View.RED_FREE)
    assert np.ptp(grey, axis=2).max() == 0
    assert np.corrcoef(grey[..., 0].ravel(), WIDE.pixels[..., 1].ravel())[0, 1] > 0.999


def test_enhancing_raises_local_contrast_and_leaves_the_ground_black():
    enhanced = viewed(WIDE, View.ENHANCED)
    middle = np.s_[300:400, 650:750, 1]
    assert enhanced[middle].std() > 1.3 * WIDE.pixels[middle].std()
    assert not enhanced[:, :300].any()
