import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
from sklearn.metrics import cohen_kappa_score

from posterior_pole import Decision
from posterior_pole.clinic.deletion.photograph import delete_case
from posterior_pole.clinic.records.cases import find_case
from posterior_pole.clinic.review.agreement import Share, summarise
from posterior_pole.clinic.review.signoff import sign, signoffs
from posterior_pole.clinic.store.database import Store
from posterior_pole.clinic.store.settings import Settings, save_settings
from posterior_pole.errors import AlreadySignedError, EntryError
from posterior_pole.referral.clinician_grade import ClinicianGrade, usual_outcome


def graded_as(grade):
    return ClinicianGrade(usual_outcome(grade, False, False), grade, False, False)


def test_an_amendment_adds_a_record_and_the_last_decides(store, add):
    case = add("1_L", "routine")
    first = sign(store, case.id, graded_as(0), "One")
    second = sign(store, case.id, graded_as(4), "Two", "new vessels", first.id)
    assert signoffs(store, case.id) == [first, second]
    case = find_case(store, case.id)
    assert (case.status, case.model_says, case.recall) == ("urgent", "routine", "under 1 month")


def test_the_store_itself_refuses_to_change_a_signed_case(store, add):
    case = add("1_L", "routine")
    sign(store, case.id, graded_as(0), "Me")
    for change in ("signoffs SET grade = 1", "readings SET need = 1", "cases SET reading_id = NULL"):
        with pytest.raises(sqlite3.IntegrityError), store.writing() as database:
            database.execute(f"UPDATE {change}")
    with pytest.raises(EntryError, match="stays on record"):
        delete_case(store, case.id, "Me")


def test_of_many_who_sign_at_once_one_succeeds_and_the_rest_are_told(store, add):
    case = add("1_L", "routine")
    with ThreadPoolExecutor(5) as threads:
        tries = [
            threads.submit(sign, Store(store.folder.parent), case.id, graded_as(n), "Me") for n in range(5)
        ]
    assert sum(isinstance(one.exception(), AlreadySignedError) for one in tries) == 4
    assert len(signoffs(store, case.id)) == 1


@pytest.mark.parametrize(
    ("entered", "reviewer", "complaint"),
    [
        (graded_as(0), " ", "your name"),
        (ClinicianGrade(Decision.ROUTINE, None), "Me", "cannot clear"),
        (ClinicianGrade("routine", None), "Me", "cannot clear"),
        (ClinicianGrade(Decision.UNGRADABLE, 2), "Me", "does not fit"),
        (ClinicianGrade(Decision.UNCERTAIN, 0), "Me", "choose one of"),
        (ClinicianGrade(Decision.URGENT, 5), "Me", "from 0 to 4"),
        (ClinicianGrade(Decision.ROUTINE, 2), "Me", "Say why"),
        (ClinicianGrade(Decision.REFER, 4), "Me", "Say why"),
        (ClinicianGrade(Decision.ROUTINE, 0, maculopathy=True), "Me", "Say why"),
    ],
)
def test_a_sign_off_that_contradicts_itself_is_refused(store, add, entered, reviewer, complaint):
    with pytest.raises(EntryError, match=complaint):
        sign(store, add("1_L", "routine").id, entered, reviewer)


def test_a_new_interval_changes_open_cases_only(store, add, cases):
    sign(store, add("1_L", "routine").id, graded_as(0), "Me"), add("2_L", "routine")
    save_settings(store, Settings(recall=tuple("abcde")))
    assert [case.recall for case in cases()] == ["1-2 years", "a"]


def test_agreement_keeps_masked_and_unmasked_apart(store, add):
    unmasked = [("routine", 0, 0), ("routine", 1, 2), ("refer", 2, 2), ("urgent", 3, 4), ("uncertain", 0, 1)]
    for code, (decision, model, clinician) in enumerate(unmasked):
        sign(store, add(f"{code}_L", decision, grade=model).id, graded_as(clinician), "Me")
    add("8_L", "routine")
    save_settings(store, Settings(masked_share=1))
    masked = sign(store, add("9_L", "urgent", grade=4).id, graded_as(0), "Me")
    sign(store, masked.case_id, graded_as(4), "Me", amends=masked.id)
    assert summarise(store).signed["blind"] == Share(0, 1)
    save_settings(store, Settings())

    summary = summarise(store)
    assert (summary.masked.cases, summary.masked.same_outcome) == (1, Share(0, 1))
    found = summary.unmasked
    assert (found.same_outcome, found.same_grade, found.missed) == (Share(3, 4), Share(2, 5), Share(1, 3))
    _, model, clinician = zip(*unmasked, strict=True)
    assert found.kappa == pytest.approx(
        cohen_kappa_score(model, clinician, labels=range(5), weights="quadratic")
    )
    assert summary.signed["routine"] == Share(2, 3)
