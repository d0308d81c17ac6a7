"""Record each case's spots as it is embedded, and give it the profile of its camera."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from posterior_pole.cameras.cleaning import Attempt, Observed, observed, try_to_observe
from posterior_pole.cameras.folder import READ_AHEAD
from posterior_pole.clinic.cameras.dust import profile_and_order, profile_named, update_profiles
from posterior_pole.clinic.cameras.observations import save_observation
from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.store.database import Store
from posterior_pole.imaging.framing import Dust, Frame, Framing, compressed
from posterior_pole.imaging.io.reader import Source
from posterior_pole.inference.embedding import fingerprint
from posterior_pole.inference.runtimes.threads import cores, prefetch
from posterior_pole.progress import Track, untracked


class CaseProfiles:
    """This assigns profiles to the photographs of these cases, which must come in the same order."""

    def __init__(self, store: Store, case_ids: Sequence[int]) -> None:
        self._store, self._case_ids = store, case_ids
        self.fingerprints: dict[int, str] = {}
        """These are of painted cases with their dust still on, so that a copy is known under any profile."""

    def assign(self, attempts: Iterable[tuple[Source, Attempt]]) -> Iterator[Attempt]:
        """Learn from the photographs in hand before any of them is graded."""
        cases = zip(self._case_ids, (attempt for _, attempt in attempts), strict=True)
        while in_hand := dict(islice(cases, READ_AHEAD)):
            with self._store.writing() as database:
                for case_id, attempt in in_hand.items():
                    if isinstance(attempt, Observed):
                        save_observation(database, case_id, attempt.observation)
            update_profiles(self._store, hurried=True)
            for case_id, attempt in in_hand.items():
                yield (
                    self._with_current_profile(case_id, attempt) if isinstance(attempt, Observed) else attempt
                )

    def _with_current_profile(self, case_id: int, photograph: Observed) -> Observed:
        with self._store.reading() as database:
            profile, order = profile_and_order(database, case_id)
            stored = database.execute("SELECT fingerprint FROM cases WHERE id = ?", [case_id]).fetchone()
        if profile and profile.specks:
            self.fingerprints[case_id] = (stored and stored[0]) or fingerprint(compressed(photograph.frame))
        return Observed(photograph.frame, replace(photograph.observation, order=order), profile)


def frame_as_graded(store: Store, case: Case, framing: Framing, dust: Dust | None) -> Frame:
    """Frame a case's original by the profile with which one of its results was made."""
    with store.reading() as database:
        profile = profile_named(database, dust.profile if dust else None)
        _, order = profile_and_order(database, case.id)
    photograph = observed(store.originals.path(case.file), framing, profile)
    return replace(photograph, observation=replace(photograph.observation, order=order)).cleaned()


def observe_cases(store: Store, case_ids: Collection[int], track: Track = untracked) -> None:
    """Record the spots of cases that have been graded already, without running the trunk."""
    files = originals_of(store, case_ids)
    attempts = prefetch(lambda file: try_to_observe(file, Framing()), files.values(), cores(), 2 * cores())
    for case_id, attempt in zip(
        files, track(attempts, total=len(files), description="Looking for dust"), strict=True
    ):
        with store.writing() as database:
            save_observation(
                database, case_id, attempt.observation if isinstance(attempt, Observed) else None
            )


def originals_of(store: Store, case_ids: Collection[int]) -> dict[int, Path]:
    with store.reading() as database:
        query = "SELECT id, file FROM cases WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
        rows = database.execute(query, [json.dumps(list(case_ids))])
        return {row["id"]: store.originals.path(row["file"]) for row in rows}
