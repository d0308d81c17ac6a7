from posterior_pole.clinic.grading.results import load_result
from posterior_pole.clinic.records.anatomy import anatomy_of, save_anatomy
from posterior_pole.imaging.identity import Eye
from support import retina, upload


def test_anatomy_is_stored_with_a_result_and_leaves_the_stated_eye(store, graded, grader):
    (case,) = graded({"7_right.png": retina()})
    seen = grader.grade(upload(retina())).anatomy
    with store.reading() as database:
        assert anatomy_of(database, [case.id, case.id + 1]) == {case.id: seen}
    assert load_result(store, case).result.anatomy == seen
    assert case.eye is Eye.RIGHT
    assert seen.contradicts(case.eye)


def test_a_result_that_was_stored_without_anatomy_is_decided_as_before(store, graded, grader):
    (case,) = graded({"7_left.png": retina()})
    with store.writing() as database:
        save_anatomy(database, case.id, None)
    result = load_result(store, case).result
    assert result.anatomy is None
    assert grader.regrade(result).decision == "routine"
