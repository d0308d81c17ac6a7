import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posterior_pole.anatomy.landmarks import Anatomy, FieldCentre
from posterior_pole.clinic.records.anatomy import save_anatomy
from posterior_pole.clinic.review.contact_sheet import VISITS_PER_PAGE, contact_sheet
from posterior_pole.clinic.store.settings import Settings, save_settings
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.retake import Advice, Step, advise_on_visit
from posterior_pole.referral.visit_rule import Shot
from support import diseased, retina

LEFT, RIGHT = Eye.LEFT, Eye.RIGHT
GOOD, BLURRED = Advice(Step.KEEP), Advice(Step.RETAKE, ("out of focus",))
COARSE = Advice(Step.CHECK, ("little fine detail",))


def shot(eye, quality=GOOD, **anatomy):
    return Shot(eye, Decision.ROUTINE, 0, **anatomy), quality


@pytest.mark.parametrize(
    ("photographs", "steps", "lacks"),
    [
        ([shot(RIGHT), shot(LEFT)], ["Keep", "Keep"], []),
        ([shot(LEFT), shot(LEFT)], ["Keep", "Keep"], ["The right eye is missing"]),
        ([shot(RIGHT), shot(LEFT, BLURRED), shot(LEFT)], ["Keep", "Retaken", "Keep"], []),
        (
            [shot(RIGHT), shot(LEFT, BLURRED, field="macula"), shot(LEFT, field="disc", lacks_macula=True)],
            ["Keep", "Retake", "Keep"],
            ["The left macula is not in view"],
        ),
        (
            [shot(RIGHT, looks_like=RIGHT), shot(LEFT, looks_like=RIGHT)],
            ["Keep", "Check"],
            ["The same eye twice: photograph the left eye"],
        ),
        ([shot(RIGHT, looks_like=LEFT), shot(LEFT, looks_like=RIGHT)], ["Check", "Check"], []),
        ([shot(RIGHT), shot(LEFT, COARSE), shot(LEFT)], ["Keep", "Retaken", "Keep"], []),
        ([shot(RIGHT), shot(LEFT, COARSE), shot(LEFT, COARSE)], ["Keep", "Check", "Check"], []),
        ([shot(RIGHT), shot(None)], ["Keep", "Check"], []),
    ],
)
def test_each_photograph_is_advised_on_in_the_light_of_its_visit(photographs, steps, lacks):
    advice, found = advise_on_visit(photographs)
    assert ([one.step for one in advice], found) == (steps, lacks)


@given(st.sampled_from(Decision), st.integers(0, 4), st.booleans(), st.booleans())
def test_the_advice_does_not_depend_on_disease(decision, grade, priority, suspect):
    sick = Shot(LEFT, decision, grade, priority, suspect), BLURRED
    assert advise_on_visit([sick, shot(LEFT)]) == advise_on_visit([shot(LEFT, BLURRED), shot(LEFT)])


def test_faults_are_named_and_a_masked_patient_gets_the_same_sheet(store, graded, cases):
    save_settings(store, Settings(masked_share=1))
    uploaded = graded(
        {
            "1_left_1.png": retina(),
            "1_left_2.png": diseased(),
            "2_left.png": cv2.GaussianBlur(retina(), (0, 0), 6),
            "3_left.png": retina() // 8,
            "4_left.png": b"broken",
        }
    )
    masked = contact_sheet(store, uploaded)
    broken, dark, blurred, sharp = masked.visits
    assert [picture.name for picture in sharp.pictures] == ["1_left_1.png", "1_left_2.png"]
    assert not any(picture.advice.step is Step.RETAKE for picture in sharp.pictures)
    for visit, reason in [(broken, "cannot be read"), (dark, "too dark"), (blurred, "out of focus")]:
        assert visit.pictures[0].advice.step is Step.RETAKE
        assert reason in " ".join(visit.pictures[0].advice.reasons)
    save_settings(store, Settings())
    assert contact_sheet(store, cases()) == masked
    assert not any(case.shown for case in cases())


def test_pages_hold_whole_visits_and_start_with_the_last_to_arrive(store, add, cases):
    for patient in range(1, VISITS_PER_PAGE + 3):
        add(f"{patient}_L", "routine")
        if patient != 2:
            add(f"{patient}_R", "routine", batch="another")
    left_eyes = [case for case in cases() if case.eye is LEFT]

    def listed(**options):
        page = contact_sheet(store, left_eyes, **options)
        return [(visit.patient.identifier, len(visit.pictures)) for visit in page.visits], page.has_more

    assert listed()[1]
    assert listed(page=1) == ([("2", 1), ("1", 2)], False)
    assert listed(only_faulty=True) == ([("2", 1)], False)


def test_a_masked_patients_stored_anatomy_shows_the_same_eye_twice(store, add, cases):
    save_settings(store, Settings(masked_share=1))
    for case in (add("1_R", "routine"), add("1_L", "routine")):
        with store.writing() as database:
            save_anatomy(database, case.id, Anatomy(None, None, 0.1, 0.99, FieldCentre.MACULA, 0.9, 1.0))
    (visit,) = contact_sheet(store, cases()).visits
    assert visit.lacks == ["The same eye twice: photograph the left eye"]
    assert [picture.advice.reasons for picture in visit.pictures] == [
        (),
        ("wrong eye? It looks like a right eye",),
    ]
