"""What a clinician says of a photograph."""

from dataclasses import dataclass

from posterior_pole.errors import EntryError
from posterior_pole.referral.decision import Decision
from posterior_pole.terms import GRADES, REFERABLE_FROM, SEVERE_FROM

REFERRALS = (Decision.URGENT, Decision.REFER)
GRADELESS = (Decision.UNGRADABLE, Decision.NOT_FUNDUS)
OUTCOMES = (Decision.ROUTINE, Decision.REFER, Decision.URGENT, *GRADELESS)


@dataclass(frozen=True)
class ClinicianGrade:
    """`grade` is None for a photograph that is not gradable; a finding is None when it was not judged."""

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
        if self.grade is not None and self.outcome in GRADELESS:
            raise EntryError(
                f"A grade does not fit the outcome “{Decision(self.outcome).label}”. Change one of them."
            )

    @property
    def lenient(self) -> bool:
        """Whether the outcome is milder than retinopathy or maculopathy calls for."""
        return self.overlooks(usual_outcome(self.grade, self.maculopathy, cataract=False))

    def overlooks(self, decision: str) -> bool:
        """Whether that decision is a referral, and this outcome is a milder one."""
        return decision in REFERRALS and Decision(decision).more_urgent_than(self.outcome)

    def __str__(self) -> str:
        """Such as "grade 2 (moderate), no maculopathy, cataract"."""
        if self.outcome == Decision.NOT_FUNDUS:
            return "no grade"
        grade = "not gradable" if self.grade is None else f"grade {self.grade} ({GRADES[self.grade].lower()})"
        findings = {"maculopathy": self.maculopathy, "cataract": self.cataract}
        judged = [
            name if present else f"no {name}" for name, present in findings.items() if present is not None
        ]
        return ", ".join([grade, *judged])


def usual_outcome(grade: int | None, maculopathy: bool | None, cataract: bool | None) -> Decision:
    if (grade or 0) >= SEVERE_FROM:
        return Decision.URGENT
    if (grade or 0) >= REFERABLE_FROM or maculopathy or cataract:
        return Decision.REFER
    return Decision.UNGRADABLE if grade is None else Decision.ROUTINE
