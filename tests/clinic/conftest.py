import itertools

import pytest

from posterior_pole import Upload
from posterior_pole.clinic.grading.queue import add_decision
from posterior_pole.clinic.grading.worker import grade_waiting
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.store.database import Store
from posterior_pole.referral.decision import Decision, Verdict
from support import encoded

USUAL_GRADES = {"routine": 0, "uncertain": 1, "refer": 2, "urgent": 3}


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


@pytest.fixture
def cases(store):
    def every():
        with store.reading() as database:
            return select_cases(database)

    return every


@pytest.fixture
def add(store, cases):
    """A case with a given decision, and no picture: for tests of lists and records.

    Its most probable grade is the usual one for the decision, unless `grade` gives another.
    """
    numbers = itertools.count()

    def add(name, decision=None, batch="one", risk_score=0.0, grade=None, priority=False, **flags):
        receive(store, Upload(name, b"%d" % next(numbers)), batch)
        case = cases()[-1]
        if decision:
            verdict = Verdict(
                Decision(decision), ("why",), True, priority or decision == "urgent", risk_score, **flags
            )
            grade = USUAL_GRADES.get(decision) if grade is None else grade
            with store.writing() as database:
                add_decision(database, case.id, "model", verdict, grade)
        return cases()[-1]

    return add


@pytest.fixture
def graded(store, cases, grader):
    """Pictures through intake and the real model."""

    def graded(pictures, batch="one"):
        for name, picture in pictures.items():
            receive(store, Upload(name, picture if isinstance(picture, bytes) else encoded(picture)), batch)
        grade_waiting(store, grader)
        return cases()

    return graded
