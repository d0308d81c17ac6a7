"""How the sign-off form responds to each choice, before anything is signed."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from functools import reduce
from typing import Literal, Self

from posterior_pole.clinic.records.signoffs import SignOff
from posterior_pole.clinic.records.visits import Visit
from posterior_pole.clinic.review.model_answer import VisitAnswer
from posterior_pole.errors import EntryError
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.clinician_grade import (
    OUTCOMES,
    REFERRALS,
    EyeGrade,
    VisitGrade,
    eye_label,
    usual_outcome,
)
from posterior_pole.referral.decision import Decision

NOTHING_ANSWERED = EyeGrade(None)
Maculopathy = Literal["none", "present", "centre"]
Question = Literal[
    "grade",
    "maculopathy",
    "cataract",
    "laser_scars",
    "other_disease",
    "not_fundus",
    "outcome",
    "due",
    "healthy",
]


@dataclass(frozen=True)
class Choice:
    """One click or key press. Choosing another disease, or "not a fundus", a second time takes it back."""

    question: Question
    value: bool | int | str | None = None
    """It is a grade or None for ungradable, a `Maculopathy`, yes or no, a disease, a case id, or a date."""
    eye: Eye | None = None


@dataclass(frozen=True)
class EyeDraft:
    eye: Eye | None
    cases: tuple[int, ...]
    findings: EyeGrade = NOTHING_ANSWERED
    graded: bool = False
    """Until a grade is chosen, the findings' grade of None does not mean ungradable."""
    suspected: Decision | None = None
    """This referral of the model's is more urgent than its findings. It stands until the grade changes."""

    @property
    def maculopathy(self) -> Maculopathy | None:
        if self.findings.maculopathy:
            return "centre" if self.findings.centre_involved else "present"
        return None if self.findings.maculopathy is None else "none"

    @property
    def open_questions(self) -> list[Question]:
        needs_maculopathy = self.maculopathy is None and (not self.graded or self.findings.grade is not None)
        asked: dict[Question, bool] = {"grade": not self.graded, "maculopathy": needs_maculopathy}
        return [question for question, is_open in asked.items() if is_open]

    @property
    def may_be_healthy(self) -> bool:
        """Whether nothing that has been entered or suspected so far says otherwise."""
        findings = self.findings if self.graded else replace(self.findings, grade=0)
        healthy = findings.grade == 0 and findings.calls_for is Decision.ROUTINE
        return healthy and not self.suspected

    def after(self, choice: Choice) -> Self:
        before = self.findings
        match choice.question, choice.value:
            case "grade", None:  # An ungradable eye rules nothing out, so each "no" is taken back.
                findings = _positive(before)
            case "grade", int(grade):
                findings = replace(before, grade=grade)
            case "maculopathy", answer:
                findings = replace(before, maculopathy=answer != "none", centre_involved=answer == "centre")
            case "cataract", present:
                findings = replace(before, cataract=bool(present))
            case "laser_scars", present:
                findings = replace(before, laser_scars=bool(present))
            case "other_disease", str(disease):
                findings = replace(before, other_disease=before.other_disease ^ {disease})
            case _:
                raise ValueError(f"{choice} is no answer about an eye")
        overruled = self.graded and findings.grade not in (None, before.grade)
        graded = self.graded or choice.question == "grade"
        return replace(
            self, findings=findings, graded=graded, suspected=None if overruled else self.suspected
        )

    def keeps(self, proposed: EyeDraft) -> bool:
        """Return whether this is the proposed eye, but for an answer to a maculopathy that was left open."""
        left_open = replace(self.findings, maculopathy=None, centre_involved=False)
        return proposed in (self, replace(self, findings=left_open))


@dataclass(frozen=True)
class Draft:
    """What the form holds. Unlike a `VisitGrade`, it may be incomplete."""

    taken: date
    eyes: tuple[EyeDraft, ...]
    not_fundus: frozenset[int] = frozenset()
    outcome: Decision | None = None
    chosen_outcome: Decision | None = None
    """This outcome was chosen for its own sake. The findings may raise it, and never lower it."""
    due: date | None = None
    """The reviewer chose this date instead of the usual one."""

    @classmethod
    def of(cls, visit: Visit, answer: VisitAnswer | None) -> Self:
        """Start from the visit's sign-off, or else from as much as the model believes."""
        eyes = tuple(EyeDraft(side, tuple(case.id for case in visit.of_eye(side))) for side in visit.sides)
        if visit.signoff:
            return cls(visit.taken, eyes)._from_signoff(visit.signoff, visit.signed, answer)
        if answer is None:
            return cls(visit.taken, eyes)
        eyes = tuple(_suspected(_filled(eye, answer.eyes[eye.eye].proposal), answer) for eye in eyes)
        draft = cls(visit.taken, eyes, answer.not_fundus)._following_findings()
        if answer.outcome and answer.outcome.more_urgent_than(draft.outcome or Decision.ROUTINE):
            return replace(draft, outcome=answer.outcome, chosen_outcome=answer.outcome)
        return draft

    def is_proposal(self, visit: Visit, answer: VisitAnswer | None) -> bool:
        """Return whether this start of a visit's form is an answer that a reviewer can agree with."""
        every_file_was_read = all(case.has_picture for case in visit.cases)
        is_graded = all(eye.graded for eye in self.eyes_to_grade)
        return bool(answer and answer.outcome and not visit.signoff and every_file_was_read and is_graded)

    def after(self, choices: Iterable[Choice]) -> Self:
        """Return the draft as it stands once these choices are made, one after another."""
        return reduce(lambda draft, choice: draft._after(choice), choices, self)

    @property
    def eyes_to_grade(self) -> list[EyeDraft]:
        """The eyes but for one that has no fundus photograph."""
        return [eye for eye in self.eyes if not self.not_fundus.issuperset(eye.cases)]

    @property
    def unanswered(self) -> tuple[Eye | None, str] | None:
        """The first eye with an open question, and what the reviewer must do about it."""
        for eye in self.eyes_to_grade:
            if eye.open_questions:
                request = "say whether it has maculopathy" if eye.graded else "choose a grade"
                return eye.eye, f"{eye_label(eye.eye)}: {request} before you sign."
        return None

    @property
    def may_be_healthy(self) -> bool:
        """Whether answering every open question with "none" would make the visit routine."""
        if not all(eye.may_be_healthy for eye in self.eyes_to_grade):
            return False
        return self._all_healthy().outcome is Decision.ROUTINE

    def keeps(self, proposal: Draft) -> bool:
        """Return whether the draft changes nothing that the model proposed."""
        same = (self.outcome, self.not_fundus) == (proposal.outcome, proposal.not_fundus)
        return same and all(map(EyeDraft.keeps, self.eyes, proposal.eyes, strict=True))

    def agrees_with(self, proposal: Draft) -> bool:
        """Return whether the draft keeps the proposal, and is complete."""
        return self.keeps(proposal) and not self.unanswered

    def so_far(self) -> VisitGrade | None:
        """Return the outcome with the eyes that have a grade, or None while there is no outcome."""
        return VisitGrade(self.outcome, self._findings(), self.not_fundus) if self.outcome else None

    def completed(self) -> VisitGrade:
        if unanswered := self.unanswered:
            raise EntryError(unanswered[1])
        return VisitGrade(self.outcome or usual_outcome(self._findings()), self._findings(), self.not_fundus)

    def _from_signoff(self, signoff: SignOff, still_holds: bool, answer: VisitAnswer | None) -> Self:
        grade, action = signoff.grade, signoff.action
        chosen = grade.outcome if grade.outcome.more_urgent_than(usual_outcome(grade.eyes)) else None
        eyes = tuple(_filled(eye, grade.eyes.get(eye.eye)) for eye in self.eyes)
        draft = replace(self, eyes=eyes, not_fundus=grade.not_fundus, chosen_outcome=chosen)
        if still_holds:
            return replace(draft, outcome=grade.outcome, due=None if action.interval else action.due)
        seen = {(case_id, photograph.eye) for case_id, photograph in signoff.photographs.items()}
        gained = [eye for eye in eyes if any((case_id, eye.eye) not in seen for case_id in eye.cases)]
        eyes = tuple(_reopened(eye, answer) if eye in gained else eye for eye in eyes)
        # A retake that was asked for has perhaps just arrived, so only a chosen referral stands.
        return replace(
            draft, eyes=eyes, chosen_outcome=chosen if chosen in REFERRALS else None
        )._following_findings()

    def _after(self, choice: Choice) -> Self:
        match choice.question, choice.value:
            case "outcome", str(name) if name in OUTCOMES:
                outcome = Decision(name)
                return replace(self, outcome=outcome, chosen_outcome=outcome, due=None)
            case "due", day:
                return replace(self, due=date.fromisoformat(str(day)) if day else None)
            case "healthy", _:
                return self._all_healthy() if self.may_be_healthy else self
            case "not_fundus", int(case_id) if any(case_id in eye.cases for eye in self.eyes):
                return replace(self, not_fundus=self.not_fundus ^ {case_id}, due=None)._following_findings()
            case "not_fundus", _:  # The photograph has left the visit since it was chosen.
                return self
        eyes = tuple(eye.after(choice) if eye.eye is choice.eye else eye for eye in self.eyes)
        not_fundus, gives_a_grade = self.not_fundus, choice.question == "grade" and choice.value is not None
        for eye in self.eyes:  # Giving an eye a grade takes back that none of its pictures is a fundus.
            if gives_a_grade and eye.eye is choice.eye and eye not in self.eyes_to_grade:
                not_fundus = not_fundus.difference(eye.cases)
        changed = replace(self, eyes=eyes, not_fundus=not_fundus)
        return self if changed == self else replace(changed, due=None)._following_findings()

    def _all_healthy(self) -> Self:
        eyes = tuple(eye.after(Choice("grade", 0)).after(Choice("maculopathy", "none")) for eye in self.eyes)
        return replace(self, eyes=eyes)._following_findings()

    def _findings(self) -> dict[Eye | None, EyeGrade]:
        return {eye.eye: eye.findings for eye in self.eyes_to_grade if eye.graded}

    def _following_findings(self) -> Self:
        """Set the outcome. While an eye has no grade, only a referral is certain."""
        eyes = self.eyes_to_grade
        usual = usual_outcome({eye.eye: eye.findings for eye in eyes})
        certain = usual in REFERRALS or all(eye.graded for eye in eyes)
        called_for = [usual if certain else None, self.chosen_outcome, *(eye.suspected for eye in eyes)]
        return replace(self, outcome=next((outcome for outcome in Decision if outcome in called_for), None))


def _positive(findings: EyeGrade) -> EyeGrade:
    """Return the findings without the grade, and without each "no"."""
    return replace(
        findings, grade=None, maculopathy=findings.maculopathy or None, cataract=findings.cataract or None
    )


def _filled(eye: EyeDraft, findings: EyeGrade | None) -> EyeDraft:
    return replace(eye, findings=findings, graded=True) if findings else eye


def _reopened(eye: EyeDraft, answer: VisitAnswer | None) -> EyeDraft:
    """An eye that has gained a photograph since it was signed must be graded again."""
    return _suspected(replace(eye, findings=_positive(eye.findings), graded=False), answer)


def _suspected(eye: EyeDraft, answer: VisitAnswer | None) -> EyeDraft:
    decision = answer.eyes[eye.eye].decision if answer else None
    unexplained = decision and decision in REFERRALS and decision.more_urgent_than(eye.findings.calls_for)
    return replace(eye, suspected=decision if unexplained else None)
