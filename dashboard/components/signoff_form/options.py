"""Describe a draft as the buttons and keys that the form draws, each with the choice that it makes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from pydantic import TypeAdapter

from posterior_pole.clinic.review.draft import Choice, Draft, EyeDraft, Maculopathy
from posterior_pole.dashboard.ui.badges import LOOKS
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.clinician_grade import OTHER_DISEASES, OUTCOME_LABELS, OUTCOMES, eye_label
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.recall import Action, action_for
from posterior_pole.terms import GRADES

GRADE_LABELS = ("None", "Mild", "Moderate", "Severe", "PDR")
MACULOPATHY: dict[Maculopathy, tuple[str, str]] = {
    "none": ("No", "No maculopathy (X)"),
    "present": ("Yes", "Maculopathy that spares the centre (M)"),
    "centre": ("Centre", "Maculopathy that involves the centre (M twice)"),
}


@dataclass(frozen=True)
class Entry:
    """What the browser holds: where the form started, and each choice since."""

    start: Draft
    choices: list[Choice]

    @property
    def draft(self) -> Draft:
        return self.start.after(self.choices)

    def after_key_m(self, eye: Eye | None) -> Maculopathy:
        """Only a second press means the centre, so that M on the model's own "yes" merely confirms it."""
        of_eye = [choice for choice in self.choices if choice.eye is eye]
        return "centre" if of_eye[-1:] == [Choice("maculopathy", "present", eye)] else "present"


DRAFT_JSON, ENTRY_JSON = TypeAdapter(Draft), TypeAdapter(Entry)


def describe_entry(entry: Entry, intervals: Sequence[str]) -> dict[str, Any]:
    draft = entry.draft
    unanswered = draft.unanswered
    next_outcome = OUTCOMES[(OUTCOMES.index(draft.outcome) + 1) % len(OUTCOMES) if draft.outcome else 0]
    return {
        "eyes": [_describe_eye(draft, eye, entry.after_key_m(eye.eye), next_outcome) for eye in draft.eyes],
        "outcomes": [
            _option(OUTCOME_LABELS[outcome], Choice("outcome", outcome), outcome is draft.outcome)
            for outcome in OUTCOMES
        ],
        "colour": LOOKS[draft.outcome][0] if draft.outcome else "gray",
        "unanswered": unanswered and {"eye": unanswered[0], "text": unanswered[1]},
        "keeps": draft.keeps(entry.start),
        "agrees": draft.agrees_with(entry.start),
        "healthy": asdict(Choice("healthy")) if draft.may_be_healthy else None,
        "earliest": draft.taken.isoformat(),
        **_describe_action(draft, intervals),
    }


def _describe_action(draft: Draft, intervals: Sequence[str]) -> dict[str, str | None]:
    if (grade := draft.so_far()) is None:
        return {"action": "", "due": None}
    due = draft.due or action_for(grade, draft.taken, intervals).due
    return {"action": str(Action(grade.outcome, due, "")), "due": due.isoformat()}


def _describe_eye(draft: Draft, eye: EyeDraft, key_m: Maculopathy, next_outcome: Decision) -> dict[str, Any]:
    side, findings, needs_grade = eye.eye, eye.findings, eye in draft.eyes_to_grade
    grades: dict[str, int | None] = {**{str(grade): grade for grade in range(len(GRADES))}, "U": None}
    keys = {key: Choice("grade", grade, side) for key, grade in grades.items()} | {
        "M": Choice("maculopathy", key_m, side),
        "X": Choice("maculopathy", "none", side),
        "K": Choice("cataract", not findings.cataract, side),
        "P": Choice("laser_scars", not findings.laser_scars, side),
        "O": Choice("outcome", next_outcome),
    }
    return {
        "eye": side,
        "label": eye_label(side),
        "summary": (str(findings) if eye.graded else "") if needs_grade else "No fundus photograph",
        "open": eye.open_questions if needs_grade else [],
        "keys": {key: asdict(choice) for key, choice in keys.items()},
        "grades": [
            _option(
                "Ungradable" if grade is None else GRADE_LABELS[grade],
                keys[key],
                needs_grade and eye.graded and findings.grade == grade,
                "" if grade is None else GRADES[grade],
                key,
            )
            for key, grade in grades.items()
        ],
        "maculopathy": [
            _option(label, Choice("maculopathy", answer, side), eye.maculopathy == answer, title)
            for answer, (label, title) in MACULOPATHY.items()
        ],
        "findings": [
            _option("Cataract", keys["K"], bool(findings.cataract), "Cataract (K)"),
            _option("Laser", keys["P"], findings.laser_scars, "Laser scars (P)"),
        ],
        "rarer": [
            _option(label.capitalize(), Choice("other_disease", name, side), name in findings.other_disease)
            for name, label in OTHER_DISEASES.items()
        ],
        "notFundus": [
            _option(
                "Not a fundus" if len(eye.cases) == 1 else f"Picture {number} is not a fundus",
                Choice("not_fundus", case_id),
                case_id in draft.not_fundus,
            )
            for number, case_id in enumerate(eye.cases, 1)
        ],
    }


def _option(label: str, choice: Choice, chosen: bool, title: str = "", key: str = "") -> dict[str, object]:
    return {"label": label, "choice": asdict(choice), "chosen": chosen, "title": title, "key": key}
