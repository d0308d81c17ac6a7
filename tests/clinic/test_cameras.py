from dataclasses import replace
from datetime import date
from functools import partial

import pytest
from scipy.stats import chi2_contingency

from choices import activate, apply, roll_back
from dusty import DUST, HEIGHT, WIDTH, as_file, eye, eyes
from posterior_pole import Decision, Grader, Photograph
from posterior_pole.cameras.coverage import CAMERAS, compared_cameras, save_compared_cameras
from posterior_pole.cameras.folder import DustLearner
from posterior_pole.clinic.cameras import monitoring
from posterior_pole.clinic.cameras.changes import (
    merge_cameras,
    rename_camera,
    split_from_day,
    split_off_format,
)
from posterior_pole.clinic.cameras.dust import dust_rings
from posterior_pole.clinic.cameras.monitoring import (
    Group,
    Shares,
    compared_since,
    has_shifted,
    history,
    notices,
)
from posterior_pole.clinic.cameras.registry import cameras
from posterior_pole.clinic.grading.activation import preview_activation
from posterior_pole.clinic.grading.active_model import model_stack
from posterior_pole.clinic.grading.camera_models import CameraModels
from posterior_pole.clinic.grading.dust_effects import thresholds_set_with_dust
from posterior_pole.clinic.grading.features import refresh_features
from posterior_pole.clinic.grading.queue import waiting
from posterior_pole.clinic.grading.results import load_result
from posterior_pole.clinic.grading.threshold_versions import as_applied
from posterior_pole.clinic.grading.worker import grade_waiting, keep_cameras_current
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.review.agreement import summarise
from posterior_pole.clinic.review.cleared_by_dust import cleared_by_dust
from posterior_pole.clinic.store.database import Store
from posterior_pole.clinic.store.settings import save_settings, settings
from posterior_pole.errors import EntryError
from posterior_pole.inference.runtimes.openvino_network import is_x86
from posterior_pole.labels.tables import read_labels
from released.format_1 import unpack
from signing import sign_visit
from support import retina, upload


def files(photographs, folder="", **tags):
    return {folder + shot.name: as_file(shot, "PNG", **tags).content for shot in photographs}


def settle(store, grader):
    """Do what an idle worker would."""
    keep_cameras_current(store)
    grade_waiting(store, grader)
    assert not waiting(store)


def results(store, cases):
    return [load_result(store, case).result for case in cases]


@pytest.mark.slow
def test_open_cases_are_graded_again_once_dust_is_known_and_signed_ones_stay(store, graded, cases, grader):
    apply(store, grader, replace(grader.policy, urgent=0.9))
    signed, still_open, *_ = graded(files(eyes(4)))
    sign_visit(store, signed)
    (before,) = results(store, cases()[:1])
    assert before.dust is None

    graded(files(eyes(8, first=4)))
    assert still_open.id in waiting(store)
    settle(store, grader)
    (camera,) = cameras(store)
    kept, *others = results(store, cases())
    assert {result.dust.profile for result in others} == {camera.profile.version}
    assert others[0].dust.specks == len(DUST)
    assert kept.dust is None
    assert notices(store, camera).needs_cleaning
    assert thresholds_set_with_dust(store, camera)

    rings = sorted((int(x * WIDTH), int(y * HEIGHT)) for x, y, _ in dust_rings(store, signed.id))
    assert rings == sorted(DUST)

    # Retraining gets dust-free features, but the signed result's maps still come from what it saw.
    refresh_features(store, grader, [signed.id])
    with store.reading() as database:
        assert database.execute("SELECT dust_specks FROM cases WHERE id = ?", [signed.id]).fetchone()[0] == 3
    (again,) = results(store, cases()[:1])
    assert (again.dust, again.embedding.fingerprint) == (None, before.embedding.fingerprint)

    # A copy with other tags is known as one, though the first was stored before any dust was painted.
    assert len(graded(files(eyes(1), "again/", make="Other"))) == len(graded(files(eyes(2), orientation=0)))
    assert len(cases()) == 12


@pytest.mark.slow
def test_open_cases_that_become_routine_without_their_dust_are_listed(store, data, graded, cases, grader):
    paths = read_labels(data / "sensor" / "labels.csv").query("dr_grade == 0")["file"].tolist()[:40]
    before = graded({path.name: path.read_bytes() for path in paths[:10]})
    graded({path.name: path.read_bytes() for path in paths[10:]})
    settle(store, grader)
    routine = {case.id for case in cases() if case.model_says is Decision.ROUTINE}
    loosened = {case.id for case in before if case.model_says is not Decision.ROUTINE} & routine
    assert {case.id for case in cleared_by_dust(store, cameras(store)[0])} == loosened != set()


def test_the_cases_of_an_upgraded_store_get_their_cameras(tmp_path):
    store = Store(unpack(tmp_path))
    assert cameras(store) == []
    assert keep_cameras_current(store)
    assert not keep_cameras_current(store)
    with store.reading() as database:
        graded = database.execute("SELECT count(*) FROM features").fetchone()[0]
    assert sum(camera.photographs for camera in cameras(store)) == graded > 0


def test_cameras_are_named_merged_and_split(store, graded):
    graded(files(eyes(2), "2024-01-05/", serial="A") | files(eyes(1, first=5), "2024-03-01/", serial="B"))
    first, second = cameras(store)
    rename_camera(store, first.id, "  Room   1 ")
    with pytest.raises(EntryError, match="Another camera has this name"):
        rename_camera(store, second.id, "room 1")

    merge_cameras(store, first.id, second.id)
    (merged,) = cameras(store)
    assert (merged.name, merged.photographs) == ("Room 1", 3)
    with pytest.raises(EntryError, match="changed elsewhere"):
        merge_cameras(store, first.id, second.id)

    split_off_format(store, merged.id, merged.formats[1].id)
    assert [camera.photographs for camera in cameras(store)] == [2, 1]


def test_a_camera_that_was_replaced_is_split_by_day_for_later_uploads_too(store, graded):
    graded(files(eyes(2), "2024-01-05/") | files(eyes(1, first=2), "2024-03-01/"))
    (camera,) = cameras(store)
    with pytest.raises(EntryError, match="Choose a day"):
        split_from_day(store, camera.id, date(2024, 1, 5))
    split_from_day(store, camera.id, date(2024, 2, 1))
    graded(files(eyes(1, first=3), "2024-01-20/") | files(eyes(1, first=4), "2024-04-01/"))
    assert [(camera.photographs, camera.last) for camera in cameras(store)] == [
        (3, date(2024, 1, 20)),
        (2, date(2024, 4, 1)),
    ]


def test_a_retrained_model_grades_only_the_cameras_that_it_was_compared_on(store, graded, cases, grader):
    graded(files(eyes(1), serial="A") | files(eyes(1, first=1), serial="B"))
    first, second = sorted(cameras(store), key=lambda camera: camera.id)
    model = "retrained/1/clinic-1"
    grader.model.save(store.folder / model)
    held_out = [first.signatures[0].to_json()] * 10 + [second.signatures[0].to_json()] * 9
    save_compared_cameras(store.folder / model, held_out)
    assert [camera.signature.serial for camera in compared_cameras(store.folder / model)] == ["A"]

    apply(store, grader, replace(grader.policy, urgent=0.9))
    promised = preview_activation(store, model).preview.decisions
    activate(store, model)
    retrained = Grader(store.folder / model)
    grade_waiting(store, retrained)
    with_thresholds = f"{grader.name}+thresholds-1 (Winter)"
    assert [result.model for result in results(store, cases())] == [retrained.name, with_thresholds]
    assert promised == {case.id: case.model_says for case in cases()}

    originals = [store.originals.path(case.file) for case in cases()]
    models = CameraModels(store, retrained, model_stack(store))
    outcomes = models.outcomes_of_files(originals, retrained.embed(originals), {})
    assert [result.model for result in outcomes] == [retrained.name, grader.name]

    merge_cameras(store, first.id, second.id)
    grade_waiting(store, retrained)
    assert {result.model for result in results(store, cases())} == {retrained.name}
    roll_back(store)
    grade_waiting(store, grader)
    assert {result.model for result in results(store, cases())} == {with_thresholds}


def test_a_retrained_model_does_not_grade_the_camera_that_replaced_its_own(store, graded, cases, grader):
    graded(files(eyes(1), "2024-01-05/") | files(eyes(1, first=1), "2024-03-01/"))
    (camera,), model = cameras(store), "retrained/1/clinic-1"
    grader.model.save(store.folder / model)
    save_compared_cameras(store.folder / model, [camera.signatures[0].to_json()])
    record = store.folder / model / CAMERAS
    record.write_text(record.read_text().replace(date.today().isoformat(), "2024-01-31"))
    activate(store, model)
    retrained = Grader(store.folder / model)

    split_from_day(store, camera.id, date(2024, 2, 1))
    grade_waiting(store, retrained)
    assert [result.model for result in results(store, cases())] == [retrained.name, grader.name]
    originals = [store.originals.path(cases()[1].file)]
    models = CameraModels(store, retrained, model_stack(store))
    assert next(models.outcomes_of_files(originals, retrained.embed(originals), {})).model == grader.name

    merge_cameras(store, *(camera.id for camera in cameras(store)))
    grade_waiting(store, retrained)
    assert {result.model for result in results(store, cases())} == {retrained.name}


@pytest.mark.skipif(not is_x86(), reason="int8 is used only on x86")
def test_a_close_call_for_the_model_that_decides_gets_the_float_trunk(store, grader, cases):
    model, photograph = "retrained/1/clinic-1", upload(retina())
    grader.model.save(store.folder / model)
    save_compared_cameras(store.folder / model, [])
    retrained = Grader(store.folder / model, device="cpu")
    plain = retrained.grade(photograph)
    assert plain.precision == "int8"
    apply(store, grader, replace(grader.policy, possible_retinopathy=plain.referable.mean))
    activate(store, model)
    receive(store, photograph, "one")
    grade_waiting(store, retrained)
    models = CameraModels(store, retrained, model_stack(store), partial(as_applied, store))
    from_files = models.outcomes_of_files([photograph], retrained.embed([photograph]), {})
    floats = retrained.without_int8().runtime.precision
    assert [result.precision for result in (*results(store, cases()), *from_files)] == [floats, floats]


@pytest.mark.slow
def test_a_file_that_goes_to_a_model_with_another_trunk_still_loses_its_dust(store, grader, monkeypatch):
    model = store.folder / "retrained/1/clinic-1"
    grader.model.save(model)
    save_compared_cameras(model, [])
    retrained, learner, photographs = Grader(model), DustLearner(), eyes(12)
    monkeypatch.setattr(CameraModels, "_shares_features", lambda self, other: False)
    embeddings = retrained.embed_with(photographs, learner.assign_profiles)
    models = CameraModels(store, retrained, model_stack(store))
    result = next(models.outcomes_of_files(photographs, embeddings, learner.assigned))
    assert (result.model, result.dust.specks) == (grader.name, len(DUST))


@pytest.fixture
def decided(store, add, graded):
    """Return a function that gives one camera cases with these decisions, and returns that camera."""
    graded(files([Photograph(eye(0), "2024-01-01/0_L")]))

    def decided(day, decisions):
        for number, decision in enumerate(decisions):
            case = add(f"{day}/{day.replace('-', '')[2:]}{number}_L.jpg", decision)
            with store.writing() as database:
                database.execute("INSERT INTO observations (case_id, format_id) VALUES (?, 1)", [case.id])
        return cameras(store)[0]

    return decided


@pytest.mark.slow
def test_a_shift_gives_a_notice_and_masked_cases_stay_out_of_the_shares(store, decided):
    camera = decided("2024-03-04", ["routine", "routine", "routine", "refer"] * 30)
    assert (notices(store, camera).is_new, notices(store, camera).shifts) == (True, ())
    camera = decided("2024-03-12", ["ungradable", "routine", "ungradable", "urgent"] * 15)
    shifts = {shift.group: (shift.before, shift.after) for shift in notices(store, camera).shifts}
    assert shifts == {Group.UNGRADABLE: (0, 0.5), Group.CLEARED: (0.75, 0.25)}
    past = history(store, camera)
    assert (past.period, past.shares[date(2024, 3, 11)][Group.REFERRED]) == ("week", 0.25)

    save_settings(store, replace(settings(store), masked_share=1.0))
    assert (history(store, camera).shares, notices(store, camera).shifts) == ({}, ())


def test_signed_cases_stay_in_the_shares_and_a_busy_camera_is_compared_on_its_latest(
    store, decided, cases, monkeypatch
):
    decided("2024-03-04", ["routine", "refer", "not_fundus"])
    camera = decided("2024-03-12", ["routine", "urgent"])
    before = history(store, camera)
    for case in cases():
        sign_visit(store, case, 2)
    save_settings(store, replace(settings(store), masked_share=1.0))
    assert (history(store, camera), before.overall.photographs) == (before, 5)
    assert compared_since(store, camera) is None
    monkeypatch.setattr(monitoring, "MOST_COMPARED", 1)
    since = compared_since(store, camera)
    assert (since, summarise(store, since, camera_id=camera.id).unmasked.visits) == (date(2024, 3, 12), 2)


@pytest.mark.parametrize("now", range(0, 61, 6))
def test_the_test_for_a_shift_is_the_chi_squared_test_on_patients(now):
    before, after = Shares(300, {Group.CLEARED: 180}), Shares(60, {Group.CLEARED: now})
    statistic = chi2_contingency([[90, 60], [now / 2, 30 - now / 2]], correction=False).statistic
    assert has_shifted(before, after, Group.CLEARED) == (statistic >= 9)
