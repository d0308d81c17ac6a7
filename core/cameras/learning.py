"""Learn a camera's dust without labels: a spot at one place in different people's eyes is not disease."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import pdtrc, xlogy

from posterior_pole.cameras.observation import Observation
from posterior_pole.cameras.profile import Profile, Speck
from posterior_pole.cameras.signature import Signature
from posterior_pole.cameras.spots import SCALES
from posterior_pole.cameras.vessels import different_eyes, without_copies

Place = NDArray[np.float64]

FEWEST_PHOTOGRAPHS, MOST_PHOTOGRAPHS = 12, 360
NEWEST = 48
"""This many of the newest photographs are also searched on their own, where a new speck stands out sooner."""
FEWEST_PATIENTS = 5
DARKEST_SPOTS = 30
MOST_COMPARED = 40
"""This many different eyes prove a speck beyond doubt, and comparing more would only cost time."""
FALSE_SPECKS = 0.01
"""Chance alone is expected to give at most this many specks in one search."""

# Lengths are in pixels of the frame.
SAME_PLACE = 0.9
NEIGHBOURHOOD = 8.0
SEPARATION = 2.0
RETINA_AREA = 130_000
MARGIN = 1.4

TOO_WIDE = 1.4
"""A spot that is this many times stronger at the widest scale than at the others is anatomy."""
FAINTEST = 0.008
"""A speck of less contrast dims the light by under 4% or so, and painting it out gains nothing."""
GONE_ODDS = 10_000
CHANCE_SIGHTING = 0.01


def learn_profile(observations: Sequence[Observation]) -> Profile:
    """Return the profile that one camera's newest photographs give. They are passed oldest first."""
    signature = observations[-1].signature
    recent = of_same_shape(observations[-2 * MOST_PHOTOGRAPHS :], signature)
    originals = without_copies([observation.vessels for observation in recent])
    recent = [recent[index] for index in originals[-MOST_PHOTOGRAPHS:]]
    if len(recent) < FEWEST_PHOTOGRAPHS:
        return Profile(signature, len(recent))
    specks = _specks_in(recent)
    if len(recent) > NEWEST:
        specks += [new for new in _specks_in(recent[-NEWEST:]) if not any(map(new.is_at, specks))]
    return Profile(signature, len(recent), tuple(specks))


def of_same_shape(observations: Sequence[Observation], signature: Signature) -> list[Observation]:
    """Return the observations whose places can be compared with those on this camera's sensor."""
    return [observation for observation in observations if observation.signature.has_shape_of(signature)]


def is_due(learnt_from: int, seen: int) -> bool:
    """Return whether a long run has brought enough photographs for learning again to repay its time."""
    return seen - learnt_from > min(learnt_from // 2, MOST_PHOTOGRAPHS // 3)


def _specks_in(observations: Sequence[Observation]) -> list[Speck]:
    """Search all spots, and then only the darkest, which meet by chance so seldom that a few prove dust."""
    every_spot = _Overlay(observations)
    specks: list[Speck] = []
    for overlay in (every_spot, _Overlay(observations, DARKEST_SPOTS)):
        for place in overlay.crowded_places():
            speck = every_spot.speck_at(place)
            if speck and not any(map(speck.is_at, specks)) and overlay.is_proven(place):
                specks.append(speck)
    return specks


class _Overlay:
    """This lays the spots of many photographs over one another. `darkest` limits the number from each."""

    def __init__(self, observations: Sequence[Observation], darkest: int | None = None) -> None:
        self.observations = observations
        self.pixel = float(np.median([observation.pixel for observation in observations]))
        spots = [observation.spots for observation in observations]
        if darkest:
            spots = [found.darkest(darkest) for found in spots]
        self.places = np.concatenate([found.places for found in spots]) / self.pixel
        self.contrasts = np.concatenate([found.contrasts for found in spots])
        self.photograph = np.repeat(range(len(spots)), [len(found.places) for found in spots])
        self.tree = KDTree(self.places, balanced_tree=False)
        self.by_chance = len(self.places) * np.pi * SAME_PLACE**2 / RETINA_AREA

    def crowded_places(self) -> Iterator[Place]:
        """Yield each place that has more spots than chance would give it, starting with the most crowded."""
        pairs = self.tree.query_pairs(SAME_PLACE, output_type="ndarray")
        counts = 1 + np.bincount(pairs.ravel(), minlength=len(self.places))
        crowded = np.flatnonzero(self._is_beyond_chance(counts, self.by_chance))
        tried = np.zeros(len(self.places), bool)
        for spot in crowded[np.argsort(-counts[crowded], kind="stable")]:
            if not tried[spot]:
                tried[self.tree.query_ball_point(self.places[spot], SEPARATION)] = True
                yield self.places[spot]

    def speck_at(self, place: Place) -> Speck | None:
        """Describe the speck at a place, or return None if it is too rare, too wide or too faint."""
        spots = self._spots_at(place)
        showing, contrasts = np.unique(self.photograph[spots]), np.median(self.contrasts[spots], axis=0)
        if len(showing) < FEWEST_PATIENTS:
            return None
        if contrasts[-1] > TOO_WIDE * contrasts[:-1].max() or contrasts.max() < FAINTEST:
            return None
        x, y = (self.places[spots].mean(axis=0) * self.pixel).round(6).tolist()
        share, gone_after = self._lifetime(showing)
        radius = round(_radius(contrasts) * self.pixel, 6)
        return Speck(x, y, radius, tuple(contrasts.round(4).tolist()), round(share, 2), gone_after)

    def is_proven(self, place: Place) -> bool:
        """Return whether enough different patients have a spot at a place."""
        spots = self._spots_at(place)
        # The disc and the fovea crowd a whole neighbourhood with spots, where dust crowds one place.
        around = int(self.tree.query_ball_point(place, NEIGHBOURHOOD, return_length=True)) - len(spots)
        expected = max(self.by_chance, around * SAME_PLACE**2 / (NEIGHBOURHOOD**2 - SAME_PLACE**2))
        return bool(self._is_beyond_chance(self._patients_among(self.photograph[spots], place), expected))

    def _spots_at(self, place: Place) -> NDArray[np.intp]:
        return np.asarray(self.tree.query_ball_point(place, SAME_PLACE, return_sorted=True), np.intp)

    def _is_beyond_chance(self, counts: NDArray[np.intp] | int, expected: float) -> NDArray[np.bool_]:
        """Apply a Poisson test to the other spots that join a spot, with Bonferroni's correction."""
        by_chance = pdtrc(np.maximum(counts - 2, 0), expected) * len(self.places)
        return np.asarray((counts >= FEWEST_PATIENTS) & (by_chance < FALSE_SPECKS))

    def _patients_among(self, showing: NDArray[np.intp], place: Place) -> int:
        """Count the photographs that differ both in their patient and in the retina around a place."""
        observations = {index: self.observations[index] for index in np.unique(showing)}
        by_patient = {
            observation.patient or index: observation.vessels for index, observation in observations.items()
        }
        return len(different_eyes(list(by_patient.values())[-MOST_COMPARED:], tuple(place * self.pixel)))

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
