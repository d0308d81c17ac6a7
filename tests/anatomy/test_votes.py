"""The geometry and statistics around the network, against closed forms."""

import math

import numpy as np
import pytest
import torch
from scipy.stats import gamma

from posterior_pole.anatomy.landmarks import FieldCentre
from posterior_pole.anatomy.locator import anatomy_from
from posterior_pole.anatomy.network import DISCS_APART, SIDE, AnatomyNetwork, Votes
from posterior_pole.imaging.field import Box
from posterior_pole.imaging.framing import Placement
from posterior_pole.imaging.identity import Eye

DIAMETER = 0.3
WHOLE = Placement(Box(), Box())
ROUND = np.hypot(*((np.indices((SIDE, SIDE)) + 0.5) / SIDE * 2 - 1)) < 1


def votes(discs, foveae, weights=(1.0,), scale=0.005, right_eye=5.0):
    return Votes(
        torch.tensor([[weights, weights]]).log(),
        torch.tensor([[discs, foveae]], dtype=torch.float32),
        torch.full((1, 2, len(weights)), scale),
        torch.tensor([right_eye]),
        torch.tensor([math.log(DIAMETER * DISCS_APART)]),
    )


def test_a_vote_is_a_density():
    steps = torch.linspace(-1, 1, 201)
    points = torch.cartesian_prod(steps, steps)[:, None].expand(-1, 2, -1)
    densities = votes([(0, 0)], [(0.1, 0)], scale=0.08).log_densities(points).exp()
    assert (densities.sum(0) * 0.01**2).flatten().tolist() == pytest.approx([1, 1], abs=0.01)


def test_landmarks_are_given_in_shares_of_the_whole_photograph():
    placement = Placement(photograph=Box(0.2, 0, 0.7, 1), frame=Box(0, 0.1, 1, 0.9))
    seen = anatomy_from(votes([(0.75, -0.4)], [(0, 0)]), ROUND, placement)
    assert (seen.disc.x, seen.disc.y) == pytest.approx((0.6375, 0.25))
    assert seen.fovea.in_pixels(2000, 800) == pytest.approx((900, 400))
    assert seen.disc_diameter == pytest.approx(0.075)


@pytest.mark.parametrize("scale", [0.02, 0.05, 0.07])
def test_confidence_is_the_probability_of_lying_within_a_disc_radius(scale):
    seen = anatomy_from(votes([(0.7, 0)], [(0, 0)], scale=scale), ROUND, WHOLE)
    assert seen.fovea.confidence == pytest.approx(gamma.cdf(DIAMETER / 2, 2, scale=scale), abs=0.08)


def test_two_opinions_are_not_averaged_into_a_place_that_neither_holds():
    split = votes([(0, 0)] * 3, [(-0.6, 0), (0.6, 0), (0.62, 0)], weights=(0.4, 0.3, 0.3))
    fovea = anatomy_from(split, ROUND, WHOLE).fovea
    assert (fovea.x, fovea.confidence) == pytest.approx((0.805, 0.6), abs=0.01)


def test_a_landmark_that_could_be_anywhere_is_not_given():
    assert anatomy_from(votes([(0.7, 0)], [(0, 0)], scale=0.3), ROUND, WHOLE).fovea is None


@pytest.mark.parametrize(
    ("disc", "fovea", "field", "shows_macula", "has_fovea"),
    [
        ((0.75, 0), (0, 0), FieldCentre.MACULA, True, True),
        ((0, 0), (-0.72, 0), FieldCentre.DISC, True, True),
        ((-0.2, 0), (-0.95, 0), FieldCentre.DISC, False, True),
        ((-0.6, 0), (-1.35, 0), FieldCentre.OTHER, False, False),
        ((0.1, 0.85), (0.85, 0.85), FieldCentre.OTHER, False, False),
    ],
)
def test_the_field_and_the_macula_follow_from_the_landmarks(disc, fovea, field, shows_macula, has_fovea):
    seen = anatomy_from(votes([disc], [fovea]), ROUND, WHOLE)
    assert (seen.field, seen.shows_macula, seen.fovea is not None) == (field, shows_macula, has_fovea)


@pytest.mark.parametrize(
    ("log_odds", "stated", "flagged"),
    [
        (5, Eye.LEFT, True),
        (-5, Eye.RIGHT, True),
        (5, Eye.RIGHT, False),
        (2, Eye.LEFT, False),
        (5, None, False),
    ],
)
def test_only_a_sure_answer_contradicts_the_stated_eye(log_odds, stated, flagged):
    seen = anatomy_from(votes([(0.7, 0)], [(0, 0)], right_eye=log_odds), ROUND, WHOLE)
    assert seen.contradicts(stated) is flagged


def test_streamlining_changes_no_answer():
    torch.manual_seed(0)
    network, pictures = AnatomyNetwork(), 255 * torch.rand(2, 3, SIDE, SIDE)
    with torch.no_grad():
        network(pictures)  # The normalisations then hold statistics of their own.
        before, after = network.eval()(pictures), network.streamlined()(pictures)
    torch.testing.assert_close(vars(after), vars(before))
