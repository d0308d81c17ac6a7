import numpy as np
import pytest

from posterior_pole.imaging.perceptual_hash import has_copy, stack


@pytest.mark.parametrize("seed", range(3))
def test_the_search_for_copies_agrees_with_comparing_every_pair(seed):
    random = np.random.default_rng(seed)
    known = random.random((300, 400)) < 0.5
    known[:50] = known[0] ^ (random.random((50, 400)) < 0.05)  # These crowd under the same keys.
    flips = random.random((1000, 400)).argsort(axis=1) < random.integers(48, 57, (1000, 1))
    copies = known[random.integers(300, size=1000)] ^ flips
    expected = np.array([(copy != known).sum(axis=1).min() <= 52 for copy in copies])
    assert 0 < expected.sum() < len(copies)
    assert (has_copy(np.packbits(copies, axis=1), np.packbits(known, axis=1)) == expected).all()


def test_nothing_is_a_copy_of_no_pictures():
    one, none = stack([bytes(50)]), stack([])
    assert (has_copy(one, none).tolist(), has_copy(none, one).tolist()) == ([False], [])
