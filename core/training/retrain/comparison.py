"""An old model beside a new one, on patients that neither learnt from."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import TypeAdapter

from posterior_pole.disk import write_atomically
from posterior_pole.evaluation.classification import LabelledPredictions
from posterior_pole.evaluation.cohorts import unremarkable
from posterior_pole.evaluation.intervals import Estimate, bootstrap
from posterior_pole.evaluation.screening import CLEARED, POSITIVE, SEVERE, Population
from posterior_pole.inference.summaries import inputs_of_many
from posterior_pole.models.heads import GRADE
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.policy import Policy
from posterior_pole.terms import FINDINGS
from posterior_pole.training.retrain.sample_size import FEWEST_TO_TELL, minority_patients

LEAST_AUC, MOST_AUC_LOST, LEAST_STILL_CLEARED = 0.8, 0.02, 2 / 3
SCORES = {
    "log_loss": "Log loss (lower is better)",
    "kappa": "Quadratic kappa",
    "accuracy": "Accuracy",
    "auc": "AUC",
}
COMPARISON = "comparison.json"


class Conclusion(StrEnum):
    BETTER = "Better"
    UNCLEAR = "No clear difference"
    WORSE = "Worse"
    MISSES_MORE = "Misses more disease"
    CLEARS_FEWER = "Clears far fewer"
    DOUBTFUL_LABELS = "Check the labels"
    TOO_FEW = "Too few cases to tell"


@dataclass(frozen=True)
class Comparison:
    old: str
    patients: int
    rows: list[tuple[str, str, str]]
    verdict: Conclusion
    words: str
    thresholds: str = ""
    """What holds of the new model's."""

    def save(self, folder: Path) -> None:
        write_atomically(folder / COMPARISON, _JSON.dump_json(self, indent=2))


_JSON = TypeAdapter(Comparison)


def saved_comparison(folder: Path) -> Comparison:
    return _JSON.validate_json((folder / COMPARISON).read_bytes())


Side = tuple[pd.DataFrame, Policy]


def compare(
    name: str, old: Side, new: Side, tasks: tuple[str, ...], thresholds: str, first: Side | None = None
) -> Comparison:
    """Of scored tables of the same rows, mainly by the first of the `tasks` that were retrained."""
    task, (rows, misses_more) = tasks[0], _misses(old, new, tasks)
    patients = old[0]["patient"].nunique()
    answers = [
        (LabelledPredictions.of_grades if task == GRADE else LabelledPredictions.of_cataract)(table)
        for table, _ in (old, new)
    ]
    before, after = (bootstrap(one.metrics, one.patients) for one in answers)
    rows = [(label, before[key].as_text(), after[key].as_text()) for key, label in SCORES.items()] + rows
    losses = [one.metrics["log_loss"] for one in answers]
    change = bootstrap({"": lambda weights: losses[1](weights) - losses[0](weights)}, answers[0].patients)[""]
    enough = minority_patients(old[0], task) >= FEWEST_TO_TELL
    verdict, words = _verdict(misses_more, enough, change, before["auc"].value or 0, after["auc"].value or 0)
    if not misses_more and first and _misses(first, new, tasks)[1]:
        verdict, words = (
            Conclusion.MISSES_MORE,
            "The new model clears more of the diseased eyes than the shipped one does.",
        )
    well = unremarkable(old[0])
    cleared = [int(_cleared(side)[well].sum()) for side in (old, new)]
    rows.append(("Cleared, of eyes with no disease", *_of(cleared, int(well.sum()))))
    if verdict is Conclusion.BETTER and cleared[1] < LEAST_STILL_CLEARED * cleared[0]:
        verdict, words = (
            Conclusion.CLEARS_FEWER,
            "It fits better, but would send far more healthy eyes to a person.",
        )
    return Comparison(name, patients, rows, verdict, words, thresholds)


def _cleared(side: Side) -> NDArray[np.bool_]:
    return np.asarray(side[1].decide_all(inputs_of_many(side[0])) == Decision.ROUTINE)


def _of(counts: list[int], total: int) -> tuple[str, str]:
    return f"{counts[0]} of {total}", f"{counts[1]} of {total}"


def _misses(old: Side, new: Side, tasks: tuple[str, ...]) -> tuple[list[tuple[str, str, str]], bool]:
    rows, misses_more = [], False
    for condition in Condition:
        sides = [
            (eyes := Population(table, condition), eyes.outcomes(policy) != CLEARED)
            for table, policy in (old, new)
        ]
        if not eyes.positives:
            continue
        missed, severe = (
            [int((~flagged)[eyes.truth >= least].sum()) for eyes, flagged in sides]
            for least in (POSITIVE, SEVERE)
        )
        before, after = (eyes.accuracy(flagged) for eyes, flagged in sides)
        misses_more |= missed[1] > missed[0] or severe[1] > severe[0]
        rows += [
            (f"{condition}: missed", *_of(missed, eyes.positives)),
            *([("Of which severe", str(severe[0]), str(severe[1]))] if any(severe) else []),
            (
                f"{condition}: sensitivity",
                before.sensitivity.as_text(".0%"),
                after.sensitivity.as_text(".0%"),
            ),
            (
                f"{condition}: specificity",
                before.specificity.as_text(".0%"),
                after.specificity.as_text(".0%"),
            ),
        ]
    for task in tasks:
        if task not in (GRADE, "cataract") and (has_it := (old[0][task] == 1).to_numpy()).any():
            missed = [int(_cleared(side)[has_it].sum()) for side in (old, new)]
            misses_more |= missed[1] > missed[0]
            rows.append((f"{FINDINGS[task]}: missed", *_of(missed, int(has_it.sum()))))
    return rows, misses_more


def _verdict(
    misses_more: bool, enough: bool, change: Estimate, old_auc: float, new_auc: float
) -> tuple[Conclusion, str]:
    keep = "Keep the old model."
    if misses_more:
        return (
            Conclusion.MISSES_MORE,
            f"The new model clears more of the diseased eyes than the old one does. {keep}",
        )
    if not enough or change.low is None or change.high is None:
        return Conclusion.TOO_FEW, (
            f"A comparison needs {FEWEST_TO_TELL} held-out patients with referable retinopathy or cataract, "
            f"and {FEWEST_TO_TELL} without. {keep}"
        )
    # On labels that are mostly noise, a model that has only learnt to shrug has the lower log loss.
    if max(old_auc, new_auc) < LEAST_AUC:
        return (
            Conclusion.DOUBTFUL_LABELS,
            f"Neither model fits these labels, which may belong to other pictures. {keep}",
        )
    if change.low > 0 or new_auc < old_auc - MOST_AUC_LOST:
        return Conclusion.WORSE, f"The new model fits the held-out labels worse. {keep}"
    if change.high < 0:
        return (
            Conclusion.BETTER,
            "The new model fits the held-out labels better, and misses no more disease among them.",
        )
    return Conclusion.UNCLEAR, f"The difference could be chance. {keep}"
