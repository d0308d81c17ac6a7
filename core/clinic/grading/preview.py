"""Show what other thresholds or another model would do to the open cases, before anything changes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.store.database import Database
from posterior_pole.errors import EntryError
from posterior_pole.referral.clinician_grade import REFERRALS
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.policy import Policy


@dataclass(frozen=True)
class Snapshot:
    """This is the state of the store on which a preview rests."""

    choices: tuple[tuple[int, str], ...]
    """These are the activations and threshold versions that have not been undone."""
    results: frozenset[int]
    """These are the ids of the open cases' current decisions."""
    decisions: Mapping[int, Decision]
    """This holds the decision on each open case that is not masked, by the case's id."""
    masked: int
    listed_first: frozenset[int]

    @classmethod
    def take(cls, database: Database) -> Self:
        choices = database.execute(
            "SELECT id, model FROM activations WHERE undone IS NULL"
            " UNION SELECT id, model FROM thresholds WHERE undone IS NULL ORDER BY 1, 2"
        )
        graded = "c.signoff_id IS NULL AND c.id IN (SELECT case_id FROM features)"
        results = database.execute(f"SELECT reading_id FROM cases c WHERE {graded}")
        cases = select_cases(database, graded)
        decisions = {case.id: case.model_says for case in cases if isinstance(case.model_says, Decision)}
        masked = sum(case.masked for case in cases)
        first = frozenset(case.id for case in cases if case.priority)
        return cls(tuple(map(tuple, choices)), frozenset(row[0] for row in results), decisions, masked, first)

    def require_current(self, database: Database) -> None:
        """Refuse a change whose preview no longer shows all that it would do."""
        present = self.take(database)
        if present.choices != self.choices:
            cause = "The model or its thresholds were changed elsewhere"
        elif not present.results <= self.results:
            cause = "More cases were graded"
        else:
            return
        raise EntryError(
            f"{cause} since this preview was made, so nothing was changed. Close it, and preview again."
        )


@dataclass(frozen=True)
class Preview:
    """This says how the open cases would change. Masked cases are only counted, so nothing of them shows."""

    snapshot: Snapshot
    before: Policy | None
    """This is None if the model that grades now cannot be loaded."""
    after: Policy
    decisions: Mapping[int, Decision]
    """This holds the new decision on each open case that the preview covers."""
    listed_first: frozenset[int]
    """These are the ids of those that would head the worklist."""

    @property
    def moves(self) -> Counter[tuple[Decision, Decision]]:
        """Count the cases that change, by their decision now and afterwards."""
        pairs = ((self.snapshot.decisions[case_id], new) for case_id, new in self.decisions.items())
        return Counter((old, new) for old, new in pairs if old is not new)

    @property
    def loosened(self) -> Counter[tuple[Decision, Decision]]:
        """Count those of the moves that clear a case, or make its referral less urgent."""
        return Counter(
            {
                (old, new): count
                for (old, new), count in self.moves.items()
                if new is Decision.ROUTINE or (old in REFERRALS and old.more_urgent_than(new))
            }
        )

    @property
    def no_longer_first(self) -> int:
        """Count the cases that keep their decision, but would no longer head the worklist."""
        demoted = self.snapshot.listed_first - self.listed_first
        return sum(self.decisions.get(case_id) is self.snapshot.decisions[case_id] for case_id in demoted)

    @property
    def being_graded(self) -> int:
        """Count the open cases that the preview cannot cover, because they are being graded again."""
        return len(self.snapshot.decisions) - len(self.decisions)
