"""List an upload's photographs by patient, each with whether to retake it. No grade is in it."""

import json
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import islice
from typing import NamedTuple

from posterior_pole.clinic.grading.serialisation import inputs_from_json, policy_from_json
from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.records.patients import Patient
from posterior_pole.clinic.records.visits import Visit, visits_of_cases
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.retake import UNREADABLE, Advice, Step, advise_on_quality, advise_on_visit
from posterior_pole.referral.visit_rule import SIDES, Shot

VISITS_PER_PAGE = 6
VISITS_AT_ONCE = 50


class Picture(NamedTuple):
    name: str
    digest: str | None
    """This is None until the grader has shown that the file can be decoded."""
    eye_label: str
    advice: Advice


class SheetVisit(NamedTuple):
    patient: Patient
    taken: date
    pictures: list[Picture]
    """The right eye comes first, and within an eye they are in order of arrival."""
    lacks: list[str]
    doubts: list[str]
    """These are of whose photographs they are."""

    @property
    def step(self) -> Step:
        steps = {picture.advice.step for picture in self.pictures}
        if self.lacks or Step.RETAKE in steps:
            return Step.RETAKE
        if self.doubts or Step.CHECK in steps:
            return Step.CHECK
        return Step.WAIT if Step.WAIT in steps else Step.KEEP


class SheetPage(NamedTuple):
    visits: list[SheetVisit]
    has_more: bool


def contact_sheet(
    store: Store, uploaded: Sequence[Case], page: int = 0, only_faulty: bool = False
) -> SheetPage:
    """Return a page of the whole visits of these cases, starting with the visit that came last.

    Only as many visits are looked at as it takes to fill the page.
    """
    one_case_each = list({(case.patient.id, case.taken): case.id for case in reversed(uploaded)}.values())
    start = page * VISITS_PER_PAGE
    with store.reading() as database:
        if only_faulty:
            advised = _advised(database, one_case_each)
            wanted = islice((one for one in advised if one.step in (Step.RETAKE, Step.CHECK)), start, None)
            visits = list(islice(wanted, VISITS_PER_PAGE + 1))
        else:
            visits = list(_advised(database, one_case_each[start:][: VISITS_PER_PAGE + 1]))
    return SheetPage(visits[:VISITS_PER_PAGE], len(visits) > VISITS_PER_PAGE)


def _advised(database: Database, case_ids: list[int]) -> Iterator[SheetVisit]:
    for start in range(0, len(case_ids), VISITS_AT_ONCE):
        some = case_ids[start : start + VISITS_AT_ONCE]
        # A masked case has no shot, whose anatomy is needed. None of the model's answer leaves this module.
        visits = visits_of_cases(database, some, unmasked=True)
        visit_of = {case.id: visit for visit in visits for case in visit.cases}
        yield from (_advise(database, visit_of[case_id]) for case_id in some if case_id in visit_of)


def _advise(database: Database, visit: Visit) -> SheetVisit:
    # The visit's own order puts the most diseased photograph first.
    cases = sorted(visit.cases, key=lambda case: (SIDES.index(case.eye), case.id))
    qualities = qualities_of(database, cases)
    advice, lacks = advise_on_visit(
        [(case.shot or Shot(case.eye, Decision.UNCERTAIN, None), qualities[case.id]) for case in cases]
    )
    pictures = [
        Picture(case.name, case.digest if case.has_picture else None, case.eye_label, its_advice)
        for case, its_advice in zip(cases, advice, strict=True)
    ]
    doubts = [visit.identity_question.capitalize()] if visit.identity_question else []
    if not visit.patient.identifier:  # Its other eye may well be here, as a visit of its own.
        return SheetVisit(visit.patient, visit.taken, pictures, [], [*doubts, "No patient ID"])
    return SheetVisit(visit.patient, visit.taken, pictures, lacks, doubts)


def qualities_of(database: Database, cases: list[Case]) -> dict[int, Advice]:
    """Judge each picture by the thresholds that graded it. One that was cleared has no fault."""
    known = {Decision.ROUTINE: Advice(Step.KEEP), Decision.ERROR: UNREADABLE}
    qualities = {case.id: known.get(case.shot.decision) if case.shot else Advice(Step.WAIT) for case in cases}
    rows = database.execute(
        "SELECT c.id, evidence, policy FROM cases c JOIN readings r ON r.id = c.reading_id"
        " JOIN posteriors p ON p.id = r.posterior_id WHERE c.id IN (SELECT value FROM json_each(?))",
        [json.dumps([case_id for case_id, quality in qualities.items() if quality is None])],
    )
    for case_id, evidence, policy in rows:
        qualities[case_id] = advise_on_quality(inputs_from_json(evidence), policy_from_json(policy))
    return {case_id: quality or UNREADABLE for case_id, quality in qualities.items()}
