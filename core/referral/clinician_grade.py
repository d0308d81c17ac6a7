"""A clinician's grades of a visit, and the outcome that they call for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

from posterior_pole.errors import EntryError
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.decision import Decision
from posterior_pole.terms import GRADES, REFERABLE_FROM, SEVERE_FROM

REFERRALS = (Decision.URGENT, Decision.REFER)
OUTCOME_LABELS = {
    Decision.ROUTINE: "Routine",
    Decision.REFER: "Refer",
    Decision.URGENT: "Urgent",
    Decision.UNGRADABLE: "Retake",
}
OUTCOMES = tuple(OUTCOME_LABELS)
OTHER_DISEASES = {
    "glaucoma": "suspected glaucoma",
    "amd": "suspected macular degeneration",
    "other_disease": "another eye disease",
}


def eye_label(side: Eye | None) -> str:
    return f"{side.capitalize()} eye" if side else "Eye not known"


def most_pressing(decisions: Iterable[Decision]) -> Decision:
    return min(decisions, key=list(Decision).index)


@dataclass(frozen=True)
class EyeGrade:
    """The grade is None for an ungradable eye, and a finding is None if it was not assessed."""

    grade: int | None
    maculopathy: bool | None = None
    cataract: bool | None = None
    centre_involved: bool = False
    laser_scars: bool = False
    other_disease: frozenset[str] = frozenset()
    """This holds keys of `OTHER_DISEASES`."""

    @classmethod
    def worst_of(cls, grades: Iterable[EyeGrade]) -> Self:
        """Combine several answers for one eye, so that no disease that any of them found is lost."""
        each = list(grades)

        def worst(name: str) -> int | None:
            return max((value for one in each if (value := getattr(one, name)) is not None), default=None)

        maculopathy, cataract = worst("maculopathy"), worst("cataract")
        return cls(
            worst("grade"),
            None if maculopathy is None else bool(maculopathy),
            None if cataract is None else bool(cataract),
            any(one.centre_involved for one in each),
            any(one.laser_scars for one in each),
            frozenset().union(*(one.other_disease for one in each)),
        )

    @property
    def has_other_finding(self) -> bool:
        """Whether it has a finding for which the guideline's table of retinopathy has no row."""
        return bool(self.cataract or self.laser_scars or self.other_disease)

    @property
    def calls_for(self) -> Decision:
        """Return the outcome that this eye calls for."""
        if (self.grade or 0) >= SEVERE_FROM:
            return Decision.URGENT
        if (self.grade or 0) >= REFERABLE_FROM or self.maculopathy or self.has_other_finding:
            return Decision.REFER
        return Decision.UNGRADABLE if self.grade is None else Decision.ROUTINE

    def require_complete(self, side: Eye | None) -> None:
        if self.grade not in (None, *range(len(GRADES))):
            fault = f"the grade is {self.grade}; give one from 0 to {len(GRADES) - 1}"
        elif self.grade is not None and self.maculopathy is None:
            fault = "say whether there is maculopathy"
        elif self.centre_involved and not self.maculopathy:
            fault = "the centre can only be involved if there is maculopathy"
        elif not self.other_disease <= OTHER_DISEASES.keys():
            fault = f"choose the other disease from {', '.join(OTHER_DISEASES)}"
        else:
            return
        raise EntryError(f"{eye_label(side)}: {fault}.")

    def __str__(self) -> str:
        """Return the findings in words, such as "Moderate NPDR (grade 2), no maculopathy, cataract"."""
        words = ["Ungradable" if self.grade is None else f"{GRADES[self.grade]} (grade {self.grade})"]
        maculopathy = "maculopathy involving the centre" if self.centre_involved else "maculopathy"
        for finding, present in ((maculopathy, self.maculopathy), ("cataract", self.cataract)):
            if present is not None:
                words.append(finding if present else f"no {finding}")
        if self.laser_scars:
            words.append("laser scars")
        words += [label for name, label in OTHER_DISEASES.items() if name in self.other_disease]
        return ", ".join(words)


@dataclass(frozen=True)
class VisitGrade:
    """One answer for each eye, and one outcome, which may be more urgent than those answers call for."""

    outcome: Decision
    """`UNGRADABLE` means that the patient is to be photographed again."""
    eyes: Mapping[Eye | None, EyeGrade]
    """The photographs whose eye is not known are graded together, under None."""
    not_fundus: frozenset[int] = frozenset()
    """These are the ids of the cases that are no fundus photographs."""

    def require_complete(self) -> None:
        if self.outcome not in OUTCOMES:
            raise EntryError(f"The outcome is {self.outcome}; choose one of {', '.join(OUTCOMES)}.")
        for side, eye in self.eyes.items():
            eye.require_complete(side)
        grades = [eye.grade for eye in self.eyes.values()]
        if self.outcome == Decision.ROUTINE and (None in grades or not grades):
            raise EntryError("An ungradable eye cannot be cleared. Give a grade, or another outcome.")

    @property
    def is_milder_than_findings(self) -> bool:
        """A cataract is left out of this, because many are too slight to refer."""
        called_for = usual_outcome({side: replace(eye, cataract=None) for side, eye in self.eyes.items()})
        return called_for.more_urgent_than(Decision(self.outcome))


def usual_outcome(eyes: Mapping[Eye | None, EyeGrade]) -> Decision:
    """Return the outcome that these eyes call for. A patient is cleared only on both eyes."""
    at_least = Decision.ROUTINE if has_both_eyes(eyes) else Decision.UNGRADABLE
    return most_pressing([at_least, *(eye.calls_for for eye in eyes.values())])


def has_both_eyes(sides: Iterable[Eye | None]) -> bool:
    return {Eye.RIGHT, Eye.LEFT}.issubset(sides)
