"""A clinician's grade of one photograph, and the outcome that its findings call for."""

from dataclasses import dataclass

from posterior_pole.errors import EntryError
from posterior_pole.referral.decision import Decision
from posterior_pole.terms import GRADES, REFERABLE_FROM, SEVERE_FROM

REFERRALS = (Decision.URGENT, Decision.REFER)
OUTCOMES_WITHOUT_GRADE = (Decision.UNGRADABLE, Decision.NOT_FUNDUS)
OUTCOMES = (Decision.ROUTINE, Decision.REFER, Decision.URGENT, *OUTCOMES_WITHOUT_GRADE)


@dataclass(frozen=True)
class ClinicianGrade:
    """The grade is None for an ungradable photograph, and a finding is None if it was not assessed."""

    outcome: Decision
    grade: int | None
    maculopathy: bool | None = None
    cataract: bool | None = None

    def require_consistent(self) -> None:
        if self.outcome not in OUTCOMES:
            raise EntryError(f"The outcome is {self.outcome}; choose one of {', '.join(OUTCOMES)}.")
        if self.grade not in (None, *range(len(GRADES))):
            raise EntryError(f"The grade is {self.grade}; give one from 0 to {len(GRADES) - 1}.")
        if self.grade is None and self.outcome == Decision.ROUTINE:
            raise EntryError(
                "An ungradable photograph cannot clear an eye. Give a grade, or another outcome."
            )
        if self.grade is not None and self.outcome in OUTCOMES_WITHOUT_GRADE:
            raise EntryError(
                f"A grade does not fit the outcome “{Decision(self.outcome).label}”. Change one of them."
            )

    @property
    def under_refers(self) -> bool:
        """Whether the outcome is milder than the retinopathy or maculopathy calls for."""
        return is_under_referral(self.outcome, usual_outcome(self.grade, self.maculopathy, cataract=False))

    def __str__(self) -> str:
        """Return the findings in words, such as "Moderate NPDR (grade 2), no maculopathy, cataract"."""
        if self.outcome == Decision.NOT_FUNDUS:
            return "No grade"
        words = ["No grade" if self.grade is None else f"{GRADES[self.grade]} (grade {self.grade})"]
        for finding, present in (("maculopathy", self.maculopathy), ("cataract", self.cataract)):
            if present is not None:
                words.append(finding if present else f"no {finding}")
        return ", ".join(words)


def usual_outcome(grade: int | None, maculopathy: bool | None, cataract: bool | None) -> Decision:
    """Return the outcome that these findings call for."""
    if (grade or 0) >= SEVERE_FROM:
        return Decision.URGENT
    if (grade or 0) >= REFERABLE_FROM or maculopathy or cataract:
        return Decision.REFER
    return Decision.UNGRADABLE if grade is None else Decision.ROUTINE


def is_under_referral(outcome: str, called_for: str) -> bool:
    """Return whether a referral is called for, and the outcome is less urgent than that referral."""
    return called_for in REFERRALS and Decision(called_for).more_urgent_than(Decision(outcome))
