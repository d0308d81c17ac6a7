"""Refuse a guarantee on a clinic's cases while many of them are unsigned."""

import json
from dataclasses import dataclass

from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.retraining.datasets import SIGNED
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import TooFewError
from posterior_pole.evaluation.operating_points import Guarantee, for_sensitivity
from posterior_pole.evaluation.screening import Population
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.policy import Policy

MIN_VERIFIED = 0.9

_SIGNED_OF = "SELECT count(signoff_id), count(*) FROM cases WHERE id IN"
_CHECKS = {
    "graded photographs are signed": f"{_SIGNED_OF} (SELECT case_id FROM features)",
    # Counting a masked case here would give its decision away.
    "photographs that the model called routine are signed": (
        f"{_SIGNED_OF} (SELECT case_id FROM readings WHERE decision = 'routine')"
        " AND id NOT IN (SELECT value FROM json_each(:masked))"
    ),
}
_CATARACT_CHECK = {
    "signed eyes say whether there is cataract": (
        "SELECT count(cataract), count(*) FROM signed_eyes WHERE signoff_id IN (SELECT signoff_id FROM cases)"
    )
}


@dataclass(frozen=True)
class VerificationBias:
    """Too few cases have a clinician's label, so the model's misses may be among the others."""

    check: str
    verified: int
    total: int

    def __str__(self) -> str:
        return (
            f"Only {self.verified:,} of {self.total:,} {self.check}. The model's misses may be among the "
            "rest, so figures on these cases flatter it. No sensitivity is guaranteed until "
            f"{MIN_VERIFIED:.0%} is reached."
        )


def verification_bias(
    store: Store, key: str, condition: Condition = Condition.RETINOPATHY
) -> VerificationBias | None:
    if key != SIGNED:
        return None
    checks = _CHECKS | _CATARACT_CHECK if condition is Condition.CATARACT else _CHECKS
    with store.reading() as database:
        if not database.execute("SELECT 1 FROM cases WHERE signoff_id IS NOT NULL").fetchone():
            return None  # The source is empty, so it biases nothing.
        of_open_patients = select_cases(
            database, "p.id IN (SELECT patient_id FROM cases WHERE signoff_id IS NULL)"
        )
        masked = json.dumps([case.id for case in of_open_patients if case.masked])
        for check, query in checks.items():
            verified, total = database.execute(query, {"masked": masked}).fetchone()
            if verified < MIN_VERIFIED * total:
                return VerificationBias(check, verified, total)
    return None


def guaranteed_thresholds(
    store: Store, key: str, population: Population, policy: Policy, target: float
) -> Guarantee:
    """Choose thresholds for a sensitivity on a population from the source `key`, or raise `TooFewError`."""
    if bias := verification_bias(store, key, population.condition):
        raise TooFewError(str(bias))
    return for_sensitivity(population, policy, target)
