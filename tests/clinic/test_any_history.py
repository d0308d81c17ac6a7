"""Whatever corrections came before, deleting a patient removes them and nobody else."""

import itertools
import random
from contextlib import suppress

import pytest

from posterior_pole import Upload
from posterior_pole.clinic.deletion.patient import delete_patient
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.records.corrections import amend_case, amend_patient
from posterior_pole.clinic.records.merges import (
    ConfirmationNeededError,
    merge_patients,
    merges_into,
    undo_merge,
)
from posterior_pole.errors import EntryError

IDENTIFIERS = [f"zq{number}0000" for number in range(1, 6)]


def correct_at_random(store, case, chance, name):
    identifier, action = chance.choice(IDENTIFIERS), chance.choice(["move", "rename", "undo"])
    try:
        if action == "move":
            amend_case(store, case.id, identifier, case.eye, case.taken, "Me")
        elif action == "rename":
            amend_patient(store, case.patient.id, identifier, name, "Me")
        elif merges := merges_into(store, case.patient.id):
            with suppress(EntryError):  # A later merge may have to be undone first.
                undo_merge(store, chance.choice(merges).id, "Me")
    except ConfirmationNeededError as needed:
        if action == "move":
            target = needed.proposal.target.patient.id
            amend_case(store, case.id, identifier, case.eye, case.taken, "Me", confirmed_patient_id=target)
        else:
            merge_patients(store, needed.proposal, "Me")


@pytest.mark.parametrize("seed", range(12))
def test_deleting_after_random_moves_merges_and_undos(store, cases, seed):
    chance, names = random.Random(seed), (f"Ada Roth{number}x" for number in itertools.count())
    for number in range(6):
        receive(store, Upload(f"{chance.choice(IDENTIFIERS)}_L.jpg", b"%d" % number), str(number))
    for _ in range(15):
        correct_at_random(store, chance.choice(cases()), chance, next(names))
    assert len(cases()) == 6

    while before := cases():
        gone = chance.choice(before).patient
        delete_patient(store, gone.id, "Me")
        kept = [case for case in before if case.patient.id != gone.id]
        assert [(case.id, case.patient[:-1]) for case in cases()] == [
            (case.id, case.patient[:-1]) for case in kept
        ]
        with store.reading() as database:
            assert database.execute("PRAGMA foreign_key_check").fetchall() == []
            everything = "\n".join(database.iterdump()).lower()
        if gone.name and gone.name not in {case.patient.name for case in kept}:
            assert gone.name.lower() not in everything
    assert [word for word in ("zq", "roth") if word in everything] == []
