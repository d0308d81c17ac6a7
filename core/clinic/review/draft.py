"""How the sign-off form responds to each choice, before anything is signed."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Final, Literal, NamedTuple, Self

from posterior_pole.errors import EntryError
from posterior_pole.referral.clinician_grade import (
    OUTCOMES,
    OUTCOMES_WITHOUT_GRADE,
    REFERRALS,
    ClinicianGrade,
    usual_outcome,
)
from posterior_pole.referral.decision import Decision
from posterior_pole.terms import GRADES

NOT_CHOSEN: Final = "not chosen"
GRADE_CHOICES = (*range(len(GRADES)), None)


class Choice(NamedTuple):
    """One click or key press. The values of "toggle" are the findings; "next outcome" has none."""

    field: Literal["grade", "maculopathy", "cataract", "outcome", "toggle", "next outcome"]
    value: Any = None


CHOICES = (
    *(Choice("grade", grade) for grade in GRADE_CHOICES),
    *(Choice("maculopathy", present) for present in (False, True)),
    *(Choice("cataract", present) for present in (False, True)),
    *(Choice("outcome", outcome) for outcome in OUTCOMES),
    *(Choice("toggle", finding) for finding in ("maculopathy", "cataract")),
    Choice("next outcome"),
)


@dataclass(frozen=True)
class Draft:
    """What the form holds. Unlike a `ClinicianGrade`, it may be incomplete."""

    grade: int | Literal["not chosen"] | None = NOT_CHOSEN
    maculopathy: bool | None = None
    cataract: bool | None = None
    outcome: Decision | None = None
    chosen_referral: Decision | None = None
    """A referral that was chosen for its own sake, and did not follow from the findings."""

    @classmethod
    def starting_from(cls, start: ClinicianGrade | None) -> Self:
        if start is None:
            return cls()
        usual = usual_outcome(start.grade, start.maculopathy, start.cataract)
        chosen = start.outcome if start.outcome in REFERRALS and start.outcome != usual else None
        return cls(start.grade, start.maculopathy, start.cataract, start.outcome, chosen)

    def after(self, choice: Choice) -> Self:
        """Return the draft as it stands once this choice is made."""
        match choice:
            case ("grade", grade):
                return replace(self, grade=grade)._without_unseen_negatives()._with_outcome_of_findings()
            case ("outcome", outcome):
                return self._with_outcome(outcome, keep_grade=False)
            case ("next outcome", _):
                place = OUTCOMES.index(self.outcome) + 1 if self.outcome else 0
                # Passing "ungradable" on the way to another outcome must not drop the grade.
                return self._with_outcome(OUTCOMES[place % len(OUTCOMES)], self.grade != NOT_CHOSEN)
            case ("toggle", finding):
                return self._with_finding(finding, not getattr(self, finding))
        # Choosing a finding's answer a second time withdraws it.
        withdrawn = getattr(self, choice.field) is choice.value
        return self._with_finding(choice.field, None if withdrawn else choice.value)

    def completed(self) -> ClinicianGrade:
        if self.grade == NOT_CHOSEN or self.outcome is None:
            raise EntryError("Choose a grade first: 0 to 4, or U for ungradable.")
        return ClinicianGrade(Decision(self.outcome), self.grade, self.maculopathy, self.cataract)

    def agrees_with(self, proposal: ClinicianGrade) -> bool:
        entered = (self.outcome, self.grade, self.maculopathy, self.cataract)
        return entered == (proposal.outcome, proposal.grade, proposal.maculopathy, proposal.cataract)

    def _with_finding(self, finding: str, present: Any) -> Self:
        return replace(self, **{finding: present})._with_outcome_of_findings()

    def _with_outcome(self, outcome: Decision, keep_grade: bool) -> Self:
        grade = None if outcome in OUTCOMES_WITHOUT_GRADE and not keep_grade else self.grade
        chosen = outcome if outcome in REFERRALS else None
        return replace(self, grade=grade, outcome=outcome, chosen_referral=chosen)._without_unseen_negatives()

    def _without_unseen_negatives(self) -> Self:
        """An ungradable photograph rules nothing out, so each "no" goes back to "not assessed"."""
        if self.grade is not None:
            return self
        return replace(self, maculopathy=self.maculopathy or None, cataract=self.cataract or None)

    def _with_outcome_of_findings(self) -> Self:
        """The findings set the outcome. They may raise a chosen referral, and never lower it."""
        if self.grade == NOT_CHOSEN:
            return self
        usual = usual_outcome(self.grade, self.maculopathy, self.cataract)
        if self.chosen_referral and self.chosen_referral.more_urgent_than(usual):
            return replace(self, outcome=self.chosen_referral)
        return replace(self, outcome=usual)


@dataclass(frozen=True)
class TransitionTable:
    """Every draft that the form can hold, so that a browser can respond without knowing any rule."""

    drafts: Sequence[Draft]
    transitions: Sequence[Sequence[int]]
    """`transitions[d][c]` is the index of the draft that follows `drafts[d]` after `CHOICES[c]`."""


def transition_table() -> TransitionTable:
    answers = (None, False, True)
    starts = itertools.starmap(ClinicianGrade, itertools.product(OUTCOMES, GRADE_CHOICES, answers, answers))
    drafts = [Draft(), *map(Draft.starting_from, starts)]
    index = {draft: place for place, draft in enumerate(drafts)}
    transitions = []
    for draft in drafts:  # The list grows until no choice leads to a new draft.
        following = [draft.after(choice) for choice in CHOICES]
        for successor in following:
            if successor not in index:
                index[successor] = len(drafts)
                drafts.append(successor)
        transitions.append([index[successor] for successor in following])
    return TransitionTable(drafts, transitions)
