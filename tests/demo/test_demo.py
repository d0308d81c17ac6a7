import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posterior_pole import Decision
from posterior_pole.cli.main import main
from posterior_pole.demo.alterations import Alterations, altered
from posterior_pole.demo.photographs import HEALTHY
from posterior_pole.demo.tradeoff import Tradeoff, shift_thresholds
from support import encoded, retina

shares = st.floats(0, 1)


def test_an_unchanged_photograph_gets_the_answer_that_grade_gives(scene_grader, grader):
    scene = scene_grader.scene(HEALTHY.file, Alterations())
    np.testing.assert_allclose(
        scene.result.retinopathy.draws, grader.grade(HEALTHY.file).retinopathy.draws, atol=1e-5
    )
    assert len(scene.deterministic.retinopathy.draws) == 1


@pytest.mark.parametrize("change", ["noise", "blur", "darkness"])
def test_a_fault_of_the_photograph_ends_as_ungradable_and_is_not_blamed_on_the_lens(scene_grader, change):
    result = scene_grader.scene(HEALTHY.file, Alterations(**{change: 1})).result
    assert result.decision is Decision.UNGRADABLE
    assert "cataract" not in result.reason.lower()


def test_a_black_frame_is_not_blamed_on_the_lens(scene_grader, tmp_path):
    (tmp_path / "black.png").write_bytes(encoded(0 * retina()))
    for alterations in (Alterations(), Alterations(lesions=1, noise=1, dust=True, profile=True)):
        result = scene_grader.scene(tmp_path / "black.png", alterations).result
        assert result.decision is Decision.NOT_FUNDUS
        assert "cataract" not in result.reason.lower()


def test_the_threshold_moves_for_both_heads_alike(scene_grader):
    scene = scene_grader.scene(HEALTHY.file, Alterations())
    cleared = [
        [one.decision is Decision.ROUTINE for one in scene_grader.verdicts(scene, shift)] for shift in (0, -1)
    ]
    assert cleared == [[True, True], [False, False]]


def test_a_small_picture_stays_too_small_when_it_is_changed(scene_grader, tmp_path):
    (tmp_path / "small.png").write_bytes(encoded(retina(150)))
    assert "too small" in scene_grader.scene(tmp_path / "small.png", Alterations(darkness=0.1)).result.reason


@given(
    st.builds(Alterations, shares, shares, shares, shares, shares, st.tuples(shares, shares), st.booleans())
)
def test_no_change_lights_the_surround(alterations):
    assert np.array_equal(altered(retina(96), alterations)[:8, :8], retina(96)[:8, :8])


def test_a_higher_threshold_refers_fewer_and_misses_more(grader):
    trade = Tradeoff(grader)
    counts = [trade.counts(shift_thresholds(grader.policy, shift / 10)) for shift in range(-10, 11)]
    assert shift_thresholds(grader.policy, 0) == grader.policy
    assert (
        np.diff([one.referred for one in counts]).max() < 0 <= np.diff([one.missed for one in counts]).min()
    )


@pytest.mark.parametrize(
    ("folder", "cause"), [("home/clinic", "clinic's own"), (".", "clinic's own"), ("none", "no such folder")]
)
def test_a_folder_that_is_missing_or_leads_to_any_store_is_refused(
    folder, cause, tmp_path, monkeypatch, capsys
):
    (tmp_path / "home" / "clinic").mkdir(parents=True)
    (tmp_path / "home" / "clinic" / "eye.png").touch()
    (tmp_path / "home" / "clinic" / "cases.sqlite").touch()
    monkeypatch.setattr("runpy.run_module", pytest.fail)
    assert main(["demo", "--folder", str(tmp_path / folder)]) == 2
    assert cause in capsys.readouterr().err
