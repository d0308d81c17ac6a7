"""Learn a camera's dust without labels: a spot at one place in different people's eyes is not disease."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import pdtrc, xlogy

from posterior_pole.cameras.observation import Observation
from posterior_pole.cameras.profile import Profile, Speck
from posterior_pole.cameras.spots import SCALES
from posterior_pole.cameras.vessels import different_eyes, without_copies

FEWEST_PHOTOGRAPHS, MOST_PHOTOGRAPHS = 12, 360
NEWEST = 48
"""So many of the newest are also searched on their own, where a new speck stands out sooner."""
FEWEST_PATIENTS = 5
MOST_COMPARED = 40
"""So many different eyes prove a speck beyond doubt, and comparing more would only cost time."""
FALSE_SPECKS = 0.01
"""The number of specks that chance alone is expected to give in one profile, at most."""

# Lengths are in pixels of the frame.
SAME_PLACE = 0.9
NEIGHBOURHOOD = 8.0
SEPARATION = 2.0
RETINA_AREA = 130_000
MARGIN = 1.4

TOO_WIDE = 1.4
"""A spot that is this many times stronger at the widest scale than at the others is anatomy."""
GONE_ODDS = 10_000
CHANCE_SIGHTING = 0.01


def learn_profile(observations: Sequence[Observation]) -> Profile:
    """Return the profile that one camera's newest photographs give. They are passed oldest first."""
    signature = observations[-1].signature
    recent = [one for one in observations[-2 * MOST_PHOTOGRAPHS :] if one.signature.has_shape_of(signature)]
    recent = [recent[index] for index in without_copies([one.vessels for one in recent])][-MOST_PHOTOGRAPHS:]
    if len(recent) < FEWEST_PHOTOGRAPHS:
        return Profile(signature, len(recent))
    specks = _Overlay(recent).specks()
    if len(recent) > NEWEST:
        specks += [new for new in _Overlay(recent[-NEWEST:]).specks() if not any(map(new.is_at, specks))]
    return Profile(signature, len(recent), tuple(specks))


def is_due(learnt_from: int, seen: int) -> bool:
    """Return whether a long run has brought enough photographs for learning again to repay its time."""
    return seen - learnt_from > min(learnt_from // 4, MOST_PHOTOGRAPHS // 3)


class _Overlay:
    """The spots of many photographs, laid over one another."""

    def __init__(self, observations: Sequence[Observation]) -> None:
        self.observations = observations
        self.pixel = float(np.median([one.pixel for one in observations]))
        self.places = np.concatenate([one.spots.places for one in observations]) / self.pixel
        self.contrasts = np.concatenate([one.spots.contrasts for one in observations])
        self.photograph = np.repeat(range(len(observations)), [len(one.spots.places) for one in observations])
        self.tree = KDTree(self.places, balanced_tree=False)

    def specks(self) -> list[Speck]:
        """Return each speck, starting with the one that most photographs show."""
        pairs = self.tree.query_pairs(SAME_PLACE, output_type="ndarray")
        counts = 1 + np.bincount(pairs.ravel(), minlength=len(self.places))
        average = len(self.places) * np.pi * SAME_PLACE**2 / RETINA_AREA
        crowded = np.flatnonzero(self._is_beyond_chance(counts, average))
        found, tried = [], np.zeros(len(self.places), bool)
        for spot in crowded[np.argsort(-counts[crowded], kind="stable")]:
            if not tried[spot]:
                tried[self.tree.query_ball_point(self.places[spot], SEPARATION)] = True
                if speck := self._speck_at(self.places[spot], average):
                    found.append(speck)
        return found

    def _speck_at(self, start: NDArray[np.float64], average: float) -> Speck | None:
        spots = self.tree.query_ball_point(start, SAME_PLACE, return_sorted=True)
        x, y = (self.places[spots].mean(axis=0) * self.pixel).round(6).tolist()
        contrasts = np.median(self.contrasts[spots], axis=0)
        if contrasts[-1] > TOO_WIDE * contrasts[:-1].max():
            return None
        # The disc and the fovea crowd a whole neighbourhood with spots, where dust crowds one place.
        around = int(self.tree.query_ball_point(start, NEIGHBOURHOOD, return_length=True)) - len(spots)
        expected = max(average, around * SAME_PLACE**2 / (NEIGHBOURHOOD**2 - SAME_PLACE**2))
        showing = np.unique(self.photograph[spots])
        if not self._is_beyond_chance(self._patients_among(showing, (x, y)), expected):
            return None
        share, gone_after = self._lifetime(showing)
        radius = round(_radius(contrasts) * self.pixel, 6)
        return Speck(x, y, radius, tuple(contrasts.round(4).tolist()), round(share, 2), gone_after)

    def _is_beyond_chance(self, counts: NDArray[np.intp] | int, expected: float) -> NDArray[np.bool_]:
        """Apply a Poisson test to the other spots that join a spot, with Bonferroni's correction."""
        by_chance = pdtrc(np.maximum(counts - 2, 0), expected) * len(self.places)
        return np.asarray((counts >= FEWEST_PATIENTS) & (by_chance < FALSE_SPECKS))

    def _patients_among(self, showing: NDArray[np.intp], place: tuple[float, float]) -> int:
        """Count the photographs that differ both in their patient and in the retina around a place."""
        by_patient = {
            self.observations[index].patient or index: self.observations[index] for index in showing
        }
        return len(different_eyes([one.vessels for one in by_patient.values()][-MOST_COMPARED:], place))

    def _lifetime(self, showing: NDArray[np.intp]) -> tuple[float, int | None]:
        """Return the share of photographs that showed a speck, and the order of the last if it has gone.

        Each sighting is tried as the last true one. The speck has gone if what follows is far likelier
        under chance sightings alone than under the share that it had until then.
        """
        total = len(self.observations)
        if self.observations[-1].order is None:
            return len(showing) / total, None
        seen = np.arange(1, len(showing) + 1)
        shares = seen / (showing - showing[0] + 2)
        later_hits = len(showing) - seen
        later_misses = total - 1 - showing - later_hits
        log_odds = xlogy(later_hits, CHANCE_SIGHTING / shares)
        log_odds += xlogy(later_misses, (1 - CHANCE_SIGHTING) / (1 - shares))
        last = FEWEST_PATIENTS - 1 + int(log_odds[FEWEST_PATIENTS - 1 :].argmax())
        seen_since = later_hits[last] > 1 + 3 * CHANCE_SIGHTING * later_misses[last]
        if log_odds[last] > np.log(GONE_ODDS) and not seen_since:
            return float(shares[last]), self.observations[showing[last]].order
        return float(len(showing) / (total - showing[0])), None


def _radius(contrasts: NDArray[np.float64]) -> float:
    """Return the radius to paint, with room for a soft edge. A disc of radius r is strongest at r / √2."""
    weights = np.maximum(contrasts, 0) ** 3
    scale = np.exp(np.average(np.log(SCALES), weights=weights))
    return float(1.25 * np.sqrt(2) * scale + MARGIN)
