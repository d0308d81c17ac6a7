"""What is to be done about a photograph, and why."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

SEVERE_DISEASE = "severe or proliferative retinopathy"


class Decision(StrEnum):
    """The members are listed from the most pressing to the least."""

    URGENT = "urgent"
    REFER = "refer"
    UNGRADABLE = "ungradable"
    UNCERTAIN = "uncertain"
    NOT_FUNDUS = "not_fundus"
    ERROR = "error"
    ROUTINE = "routine"

    @property
    def label(self) -> str:
        return _LABELS[self]

    def more_urgent_than(self, other: Decision) -> bool:
        return list(Decision).index(self) < list(Decision).index(other)


_LABELS = {
    Decision.URGENT: "Urgent",
    Decision.REFER: "Refer",
    Decision.UNGRADABLE: "Ungradable",
    Decision.UNCERTAIN: "Uncertain",
    Decision.NOT_FUNDUS: "Not a fundus",
    Decision.ERROR: "Grading failed",
    Decision.ROUTINE: "Routine",
}


def tally(decisions: Iterable[Decision]) -> dict[Decision, int]:
    """Count each decision, the most pressing first."""
    counts = Counter(decisions)
    return {decision: counts[decision] for decision in Decision if counts[decision]}


@dataclass(frozen=True)
class Verdict:
    """A decision on one photograph, with its reasons and its place in the worklist."""

    decision: Decision
    reasons: tuple[str, ...]
    gradable: bool = False
    """A retinopathy grade may be given."""
    priority: bool = False
    """The case is listed first: severe disease is suspected, even if the picture cannot be trusted."""
    risk_score: float = 0.0
    """This is P(severe) + P(referable), which orders cases that share a decision."""
    lacks_macula: bool = False
    """The macula is not in this picture, so it cannot clear an eye on its own."""
    lacks_only_macula: bool = False
    """The picture would be routine but for that, so it does not spoil an eye whose macula is in another."""
    spoilt: bool = False
    """The picture is too poor to clear the eye but shows no sign of disease, so a retake can replace it."""

    @property
    def seen_first(self) -> bool:
        """Return whether the case is listed with the urgent ones although it is not called urgent."""
        return self.priority and self.decision is not Decision.URGENT

    @property
    def label(self) -> str:
        return self.decision.label + (", see first" if self.seen_first else "")

    @property
    def _severe_first(self) -> list[str]:
        """An earlier release put a picture's faults before its disease."""
        return sorted(self.reasons, key=lambda reason: not reason.startswith(SEVERE_DISEASE))

    @property
    def headline(self) -> str:
        """Return the reason that matters most, without a full stop."""
        return _capitalised(self._severe_first[0])

    @property
    def details(self) -> tuple[str, ...]:
        """Return the other reasons as the items of a list, the most pressing first."""
        return tuple(map(_capitalised, self._severe_first[1:]))

    @property
    def reason(self) -> str:
        """Return the headline and the details as one sentence, for a table's cell."""
        return f"{_capitalised('; '.join(self.reasons))}."

    @property
    def rank(self) -> tuple[bool, int, float]:
        """Return a sort key that puts the most pressing case first."""
        return not self.priority, list(Decision).index(self.decision), -self.risk_score


def _capitalised(clause: str) -> str:
    return clause[:1].upper() + clause[1:]
