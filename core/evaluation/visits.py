"""Apply the clinic's visit rule to the rows of a scored table."""

from dataclasses import replace
from itertools import pairwise
from pathlib import PurePath

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from posterior_pole.evaluation.dataset import FIELD
from posterior_pole.evaluation.metrics import Classes
from posterior_pole.imaging.file_names import EYE_INITIALS, EYE_WORDS, from_name
from posterior_pole.inference.summaries import P_GRADES
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.inputs import DecisionInputs
from posterior_pole.referral.policy import Policy, is_spoilt
from posterior_pole.referral.visit_rule import Ruling, Shot, is_suspect, rule_on

_EYES = EYE_WORDS | EYE_INITIALS
NO_GRADE = -1


def stated_eyes(table: pd.DataFrame) -> list[str]:
    """Return each row's eye, from a column `eye` or else from its file's name, and "" if neither says."""
    cells, files = (table.get(name, [""] * len(table)) for name in ("eye", "file"))
    return [
        str(_EYES.get(str(cell).lower()) or from_name(PurePath(file).name).eye or "")
        for cell, file in zip(cells, files, strict=True)
    ]


def numbered_eyes(table: pd.DataFrame) -> Classes:
    """Number each eye of each visit from 0. A photograph whose side is not known is an eye of its own."""
    side = table.reindex(columns=["eye"])["eye"].astype(object).fillna("").to_numpy(str)
    alone = np.where(side == "", np.arange(len(table)), -1)
    return np.asarray(table.groupby([table["visit"], side, alone], sort=False).ngroup(), np.int64)


class ScoredVisits:
    """`visits` numbers the visit of each of the table's rows from 0. An older table has no eyes or fields."""

    def __init__(self, table: pd.DataFrame, visits: Classes, inputs: DecisionInputs) -> None:
        self._visits, self._inputs = visits, inputs
        self._eyes, self._fields = (
            table.reindex(columns=["eye", FIELD]).astype(object).fillna("").to_numpy(str).T
        )
        self._grades = table[P_GRADES].to_numpy(float).argmax(axis=1)
        self._order = np.argsort(visits, kind="stable")
        self._starts = [0, *np.cumsum(np.bincount(visits)).tolist()]

    def any_of_eye(self, flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Mark the rows of each known eye that has any flagged row."""
        by_eye = pd.Series(flags).groupby([self._visits, self._eyes]).transform("any")
        return np.asarray(by_eye.to_numpy(bool) & (self._eyes != ""))

    def rulings(self, policy: Policy) -> list[Ruling]:
        shots = self._shots(policy)
        return [rule_on(tuple(shots[start:end])) for start, end in pairwise(self._starts)]

    def decide(self, policy: Policy) -> tuple[NDArray[np.str_], NDArray[np.bool_]]:
        """Return each visit's decision, and whether each row is superseded."""
        rulings, superseded = self.rulings(policy), np.zeros(len(self._visits), bool)
        superseded[self._order] = [flag for ruling in rulings for flag in ruling.superseded]
        return np.array([ruling.decision for ruling in rulings], str), superseded

    def _shots(self, policy: Policy) -> list[Shot]:
        """Return the rows as shots, visit by visit."""
        inputs = self._inputs
        decisions, triggers = policy.decide_all(inputs), policy.triggers(inputs)
        judged = ~(triggers.invalid | triggers.not_fundus)
        routine_with_macula = policy.decide_all(replace(inputs, macula_in_view=1.0)) == Decision.ROUTINE
        columns = (
            self._eyes,
            self._fields,
            decisions,
            np.where(judged & ~triggers.poor, self._grades, NO_GRADE),
            judged & triggers.see_first,
            judged & is_suspect(inputs.severe + inputs.referable),
            judged & triggers.lacks_macula,
            routine_with_macula & triggers.lacks_macula,
            (decisions == Decision.UNCERTAIN) & is_spoilt(triggers, inputs),
        )
        rows = list(zip(*(column[self._order].tolist() for column in columns), strict=True))
        shots = {row: _shot(*row) for row in set(rows)}
        return [shots[row] for row in rows]


def _shot(eye: str, field: str, decision: str, grade: int, *flags: bool) -> Shot:
    priority, suspect, lacks_macula, lacks_only_macula, spoilt = flags
    return Shot(
        _EYES.get(eye),
        Decision(decision),
        None if grade == NO_GRADE else grade,
        priority,
        suspect,
        lacks_macula,
        lacks_only_macula,
        field or None,
        spoilt=spoilt,
    )
