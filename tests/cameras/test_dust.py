from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from dusty import CENTRE, DUST, HEIGHT, OTHER_DUST, WIDTH, as_file, eye, eyes
from posterior_pole import Photograph, read
from posterior_pole.cameras.cleaning import observed, try_to_observe
from posterior_pole.cameras.folder import DustLearner, learn_profiles
from posterior_pole.cameras.learning import FEWEST_PHOTOGRAPHS, learn_profile
from posterior_pole.cameras.observation import Observation
from posterior_pole.cameras.painting import MOST_PAINTED, rings, specks_shown
from posterior_pole.cameras.profile import Profile
from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.framing import Framing, frame

PLAIN = Framing(quality=None)


def places(specks):
    """Return where specks lie, in pixels of the drawn photographs."""
    return sorted((round(speck.x * WIDTH - 0.5), round(speck.y * WIDTH - 0.5)) for speck in specks)


def learnt(sources):
    (profile,) = learn_profiles(sources)
    return profile


@cache
def record(seed, dust):
    return observed(Photograph(eye(seed, dust)), PLAIN).observation


def in_order(*periods):
    """Return the records of so many photographs with this dust, then so many with that, and so on."""
    dusts = [dust for count, dust in periods for _ in range(count)]
    return [replace(record(order, dust), order=order) for order, dust in enumerate(dusts)]


def cleaned(pixels, profile):
    framed = observed(Photograph(pixels), PLAIN, profile).cleaned()
    return framed.pixels.astype(int), framed.dust


def framed(pixels):
    return frame(Photograph(pixels), PLAIN).pixels.astype(int)


@pytest.fixture(scope="module")
def profile():
    return learnt(eyes(FEWEST_PHOTOGRAPHS))


def test_twelve_patients_show_the_dust_and_their_shared_fovea_is_not_dust(profile):
    assert places(profile.specks) == sorted(DUST)


def test_fewer_photographs_or_a_clean_sensor_give_no_dust():
    assert not learnt(eyes(FEWEST_PHOTOGRAPHS - 1)).specks
    assert not learn_profile(in_order((40, ()))).specks


def test_painting_restores_the_clean_picture_and_leaves_the_original_alone(profile):
    dusty, clean = eye(100), framed(eye(100, dust=()))
    painted, dust = cleaned(dusty, profile)
    assert (dust.profile, dust.specks) == (profile.version, len(DUST))
    assert np.abs(painted - clean).sum() < 0.4 * np.abs(framed(dusty) - clean).sum()
    assert np.array_equal(dusty, eye(100))


def test_only_what_a_picture_shows_is_painted(profile):
    pixels = eye(100, dust=(), lesion=(250, 300))
    painted, dust = cleaned(pixels, profile)
    assert dust.specks == 0
    assert np.array_equal(painted, framed(pixels))


@pytest.mark.parametrize("size", [2, 5])
def test_a_lesion_under_a_speck_is_kept(profile, size):
    pixels = eye(100, dust=DUST[:1], lesion=DUST[0], lesion_size=size)
    assert np.array_equal(cleaned(pixels, profile)[0], framed(pixels))


@pytest.mark.parametrize(("shift", "turn"), [(0, 0), (0.5, 1), (2, 8), (0, 180)])
def test_forty_shots_of_one_eye_teach_nothing_whatever_they_are_called(shift, turn):
    random, lesion, shots = np.random.default_rng(0), (250, 230), []
    for number in range(40):
        move = cv2.getRotationMatrix2D(lesion, random.uniform(-turn, turn), 1)
        move[:, 2] += random.normal(0, shift, 2)
        pixels = eye(7, dust=(), lesion=lesion, move=move) * random.uniform(0.7, 1.2)
        shots.append(Photograph(pixels.astype(np.uint8), f"{number}_left.png"))
    assert not learnt([*shots, *eyes(FEWEST_PHOTOGRAPHS, first=100, dust=())]).specks


def test_one_patient_counts_once_however_unlike_the_photographs_are():
    visits = [replace(shot, name=f"visit {n}/1001_left.png") for n, shot in enumerate(eyes(14))]
    assert not learnt(visits).specks


def test_no_more_than_the_stated_share_is_painted():
    grid = [(x, y) for x in range(110, 480, 32) for y in range(25, 380, 32)]
    dirty = tuple(place for place in grid if np.hypot(*np.subtract(place, CENTRE)) < 205)
    shadow = eye(0, dust=dirty).astype(np.float32) / np.maximum(eye(0, dust=()), 1)
    pictures = [(eye(seed, dust=()) * shadow).astype(np.uint8) for seed in range(14)]
    profile = learnt(map(Photograph, pictures))
    painted, dust = cleaned(pictures[0], profile)
    before = framed(pictures[0])
    assert 30 < dust.specks < len(profile.specks)
    assert (painted != before).any(axis=2).sum() <= MOST_PAINTED * before.any(axis=2).sum()


@pytest.mark.parametrize("scale", [0.8, 3.3, 6])
def test_a_profile_holds_at_any_resolution(profile, scale):
    pixels = cv2.resize(eye(100), None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    observation = observed(as_file(Photograph(pixels)), PLAIN).observation
    assert places(specks_shown(profile, observation)) == sorted(DUST)


@pytest.mark.parametrize("format", ["JPEG", "TIFF", "PNG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_dust_is_found_on_the_sensor_and_ringed_on_the_upright_picture(profile, format, orientation):
    file = as_file(Photograph(eye(100)), format, orientation)
    observation = observed(file, PLAIN).observation
    assert observation.signature.matches(profile.signature)
    shown = specks_shown(profile, observation)
    assert places(shown) == sorted(DUST)
    upright, clean = read(file).pixels, read(as_file(Photograph(eye(100, ())), format, orientation)).pixels
    for x, y, _ in rings(observation, shown):
        at = int(y * upright.shape[0]), int(x * upright.shape[1]), 0
        assert upright[at] < 0.85 * clean[at]


def test_a_profile_leaves_a_sensor_of_another_shape_alone(profile):
    assert cleaned(eye(100)[:, :560], profile)[1].specks == 0


def test_pictures_cropped_at_random_lose_no_lesion():
    random = np.random.default_rng(0)
    corners = random.integers(0, 40, (30, 2))
    cut = [eye(n, lesion=(250, 300))[y : y + 360, x : x + 500] for n, (x, y) in enumerate(corners)]
    assert not any(profile.specks for profile in learn_profiles(map(Photograph, cut)))


def test_specks_go_when_the_lens_is_cleaned_but_earlier_photographs_keep_them():
    records = in_order((20, DUST), (10, ()))
    profile = learn_profile(records)
    assert not profile.present
    assert places(specks_shown(profile, records[5])) == sorted(DUST)
    assert not specks_shown(profile, replace(records[5], order=None))


@pytest.mark.slow
def test_new_specks_are_learnt_soon_after_a_long_history():
    profile = learn_profile(in_order((120, DUST), (10, OTHER_DUST)))
    assert places(profile.present) == sorted(OTHER_DUST)


def test_a_speck_in_a_third_of_the_photographs_is_still_present():
    profile = learn_profile(in_order(*[(1, DUST), (2, ())] * 10))
    assert places(profile.present) == sorted(DUST)


def test_records_and_profiles_are_the_same_after_storing(profile):
    records = in_order((14, DUST))
    stored = [
        Observation.from_bytes(fresh.to_bytes(), fresh.signature, order=fresh.order) for fresh in records
    ]
    assert learn_profile(stored) == learn_profile(records)
    assert Profile.from_json(profile.to_json()) == profile


def test_each_camera_in_a_mixed_folder_gets_its_own_dust_and_bad_files_keep_their_place():
    first = [as_file(shot, serial="A") for shot in eyes(12)]
    second = [as_file(shot, serial="B") for shot in eyes(12, first=20, dust=OTHER_DUST)]
    files = [file for pair in zip(first, second, strict=True) for file in pair] + ["missing.jpg"]
    attempts = list(DustLearner().assign_profiles((file, try_to_observe(file, PLAIN)) for file in files))
    assert isinstance(attempts.pop(), UnreadableFileError)
    assert [places(attempt.profile.specks) for attempt in attempts] == [sorted(DUST), sorted(OTHER_DUST)] * 12


def test_the_same_files_in_another_order_get_the_same_profile():
    attempts = [(shot, try_to_observe(shot, PLAIN)) for shot in eyes(8) + eyes(8, first=8, dust=OTHER_DUST)]
    forwards, backwards = (next(DustLearner().assign_profiles(attempts[::step])) for step in (1, -1))
    assert places(forwards.profile.specks) == sorted(DUST + OTHER_DUST)
    assert forwards.profile == backwards.profile


@pytest.mark.parametrize("shape", [(HEIGHT, WIDTH), (1, 1), (3, 900)])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_blank_pictures_have_no_dust(profile, shape, level):
    pixels = np.full((*shape, 3), level, np.uint8)
    assert not learnt([Photograph(pixels)] * 14).specks
    assert cleaned(pixels, profile)[1].specks == 0
