from datetime import date

import pytest

from posterior_pole import Upload
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.records.amendments import amendments, former_patients
from posterior_pole.clinic.records.corrections import amend_case, amend_patient
from posterior_pole.clinic.records.duplicates import (
    mark_different_people,
    merge_returning_patients,
    possible_duplicates,
    returning_patients,
)
from posterior_pole.clinic.records.merges import (
    ConfirmationNeededError,
    current_patient_id,
    merge_patients,
    merges_into,
    undo_merge,
)
from posterior_pole.clinic.records.visits import visits_of
from posterior_pole.errors import EntryError
from support import dicom_bytes, retina


def identifiers(cases):
    return [case.patient.identifier for case in cases()]


def offered(store, case):
    return [proposal.target.patient.identifier for proposal in possible_duplicates(store, case.patient)]


def proposal_from(change):
    with pytest.raises(ConfirmationNeededError) as needed:
        change()
    return needed.value.proposal


@pytest.fixture
def add_dicom(store, cases):
    def add_dicom(batch, **tags):
        receive(store, Upload("IM0001", dicom_bytes(retina(64), **tags)), batch)
        return cases()[-1]

    return add_dicom


@pytest.fixture
def two_people_with_one_id(store, add):
    first, second = add("503_left.jpg", batch="1"), add("503_left.jpg", batch="2")
    mark_different_people(store, second.patient.id, "Me")
    return first, second


@pytest.mark.parametrize("name", ["503_left.jpg", "503_right_2025-03-04.jpg"])
def test_a_next_visit_is_offered_to_everyone_with_its_id(store, add, cases, two_people_with_one_id, name):
    visit = add(name, batch="3")
    assert offered(store, visit) == ["503", "503 (2)"]
    assert returning_patients(store, [visit.patient]) == []
    merge_patients(store, possible_duplicates(store, visit.patient)[0], "Me")
    assert identifiers(cases) == ["503", "503 (2)", "503"]
    assert not any(case.patient.may_be_duplicate for case in cases())


def test_only_those_who_fit_are_offered_unless_nobody_does(store, add_dicom):
    for batch, (sex, born) in enumerate([("F", "19500101"), ("M", "19600101"), ("F", "19700101")]):
        add_dicom(str(batch), PatientID="5", PatientSex=sex, PatientBirthDate=born)
    assert offered(store, add_dicom("3", PatientID="5", PatientSex="F")) == ["5", "5 (3)"]
    assert len(offered(store, add_dicom("4", PatientID="5", PatientSex="O"))) == 4


def test_the_question_stays_open_when_one_candidate_is_renamed(store, add, cases, two_people_with_one_id):
    add("503_left.jpg", batch="3")
    amend_patient(store, two_people_with_one_id[1].patient.id, "504", "", "Me")
    assert offered(store, cases()[-1]) == ["503"]


def test_returning_patients_are_only_those_with_one_possible_match(store, add, add_dicom, cases):
    add("1_L"), add("2_L"), add_dicom("one", PatientID="5", PatientBirthDate="19500101")
    uploaded = [add(name, batch="two") for name in ("1_L", "a/2_L", "b/2_L", "a/3_L", "b/3_L")]
    uploaded.append(add_dicom("two", PatientID="5", PatientBirthDate="19800101"))
    merge_returning_patients(store, returning_patients(store, [case.patient for case in uploaded]), "Me")
    assert identifiers(cases)[3:] == ["1", "2 (2)", "2 (3)", "3", "3 (2)", "5 (2)"]


def test_returning_patients_are_not_merged_if_another_match_has_arrived_since(store, add, cases):
    add("1_L"), add("2_L")
    proposals = returning_patients(store, [add(name, batch="two").patient for name in ("1_L", "2_L")])
    add("2_L", batch="three")
    with pytest.raises(EntryError, match="changed meanwhile"):
        merge_returning_patients(store, proposals, "Me")
    assert identifiers(cases) == ["1", "2", "1 (2)", "2 (2)", "2 (3)"]


def test_another_patients_id_merges_nothing_until_confirmed_and_can_be_undone(store, add, add_dicom, cases):
    target = add("1_left.jpg").patient
    source = add_dicom("one", PatientID="2", PatientName="Wu^Bo", PatientSex="M").patient
    before = cases()
    proposal = proposal_from(lambda: amend_patient(store, source.id, "1", "Wu Bo", "Me"))
    assert (proposal.source.patient, proposal.target.patient, cases()) == (source, target, before)

    merge_patients(store, proposal, "Me")
    assert {case.patient for case in cases()} == {target._replace(name="Wu Bo", sex="male")}
    assert current_patient_id(store, source.id) == target.id

    (merge,) = merges_into(store, target.id)
    undo_merge(store, merge.id, "You")
    assert (cases(), merges_into(store, target.id)) == (before, [])
    assert [
        (change.change, change.reviewer) for change in amendments(store, 2) if change.field == "patient"
    ] == [
        ("patient changed from 2 to 1", "Me"),
        ("patient changed from 1 to 2", "You"),
    ]
    with pytest.raises(EntryError, match="already been undone"):
        undo_merge(store, merge.id, "You")


def test_a_photograph_moves_only_to_the_patient_who_was_confirmed_and_can_move_back(store, add_dicom, cases):
    target = add_dicom("one", PatientID="1", PatientName="Li^An").patient
    case, before = add_dicom("one", PatientID="2", PatientName="Wu^Bo"), cases()

    def move(confirmed):
        amend_case(store, case.id, "1", case.eye, case.taken, "Me", confirmed_patient_id=confirmed)

    assert proposal_from(lambda: move(None)).differences == ["name"]
    proposal_from(lambda: move(case.patient.id))
    move(target.id)
    assert (identifiers(cases), former_patients(store, case.id)) == (["1", "1"], [case.patient])
    undo_merge(store, merges_into(store, target.id)[0].id, "Me")
    assert cases() == before


def test_undoing_leaves_later_photographs_and_offers_the_other_candidates(
    store, add, cases, two_people_with_one_id
):
    wrong = possible_duplicates(store, add("503_left.jpg", batch="3").patient)[1]
    merge_patients(store, wrong, "Me")
    add("503_left.jpg", batch="4")  # It takes the ID "503 (3)", which the merge has freed.
    undo_merge(store, merges_into(store, wrong.target.patient.id)[0].id, "Me")
    assert len(set(identifiers(cases))) == 4
    assert offered(store, cases()[2]) == ["503", "503 (3)"]


def test_merges_in_a_chain_are_undone_in_turn(store, add, cases):
    patients = [add(f"{number}_left.jpg").patient for number in "123"]
    before = cases()
    for source, target in (patients[:2], patients[1:]):
        with pytest.raises(ConfirmationNeededError) as needed:
            amend_patient(store, source.id, target.identifier, "", "Me")
        merge_patients(store, needed.value.proposal, "Me")
    for target in reversed(patients[1:]):
        undo_merge(store, merges_into(store, target.id)[0].id, "Me")
    assert cases() == before


def test_what_another_tab_changed_meanwhile_is_not_merged_or_overwritten(store, add):
    first, second = add("1_left.jpg"), add("1_left.jpg", batch="two")
    (proposal,) = possible_duplicates(store, second.patient)
    amend_patient(store, first.patient.id, "1", "An Li", "You")
    amend_case(store, first.id, "1", "right", first.taken, "You")
    with pytest.raises(EntryError, match="meanwhile"):
        merge_patients(store, proposal, "Me")
    with pytest.raises(EntryError, match="meanwhile"):
        amend_case(store, first.id, "1", first.eye, date(2024, 5, 6), "Me", seen=first)


@pytest.mark.parametrize("nobody", ["", "  "])
def test_nothing_changes_without_a_reviewers_name(store, add, cases, nobody):
    first, second, third = (add("1_left.jpg", batch=batch) for batch in "abc")
    merge_patients(store, possible_duplicates(store, third.patient)[0], "Me")
    (proposal,), before = possible_duplicates(store, second.patient), cases()
    for change in (
        lambda: amend_case(store, first.id, "9", first.eye, first.taken, nobody),
        lambda: amend_case(store, first.id, "1", "right", date(2024, 5, 6), nobody),
        lambda: amend_patient(store, first.patient.id, "9", "An Li", nobody),
        lambda: merge_patients(store, proposal, nobody),
        lambda: merge_returning_patients(store, [proposal], nobody),
        lambda: mark_different_people(store, second.patient.id, nobody),
        lambda: undo_merge(store, merges_into(store, first.patient.id)[0].id, nobody),
    ):
        with pytest.raises(EntryError, match="your name"):
            change()
    assert cases() == before


def test_a_placeholder_cannot_be_typed_as_an_id(store, add):
    case = add("IMG_1.jpg")
    with pytest.raises(EntryError, match="could stand for anybody"):
        amend_case(store, case.id, "unknown", None, case.taken, "Me")
    with pytest.raises(EntryError, match="could stand for anybody"):
        amend_patient(store, case.patient.id, "N/A", "", "Me")


def test_a_patient_whom_an_earlier_release_made_from_a_placeholder_is_kept_but_not_cleared(store, add):
    patient = add("1_left.jpg", "routine").patient
    add("1_right.jpg", "routine")
    with store.writing() as database:
        database.execute("UPDATE patients SET code = 'REMOVED', key = 'removed', stem = 'removed'")
    (visit,) = visits_of(store, patient.id)
    assert (visit.patient.identifier, len(visit.cases), visit.label) == ("REMOVED", 2, "Not cleared")
    amend_patient(store, patient.id, "1", "", "Me")
    assert visits_of(store, patient.id)[0].status == "routine"


def test_a_later_upload_never_moves_a_photograph_that_a_reviewer_has_placed(store, add, cases):
    add("1_left.jpg"), add("1_right.jpg")
    second_visit = Upload("1_left.jpg", b"second visit")
    receive(store, second_visit, "two")
    merge_patients(store, possible_duplicates(store, cases()[-1].patient)[0], "Me")
    receive(store, second_visit, "three")
    add("1_right.jpg", batch="three")
    assert identifiers(cases) == ["1", "1", "1", "1 (2)"]
