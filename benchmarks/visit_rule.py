"""The visit rule's figures in docs/visits.md, from a model's stored predictions.

python benchmarks/visit_rule.py [MODEL]

The first table compares rules on `val`. The second reports the one in use on the other sets.
"""

import sys

import numpy as np
import pandas as pd
from report import print_table
from sklearn.metrics import roc_auc_score

from posterior_pole.evaluation.predictions import stored_predictions
from posterior_pole.evaluation.screening import CLEARED, NEGATIVE, POSITIVE, REFERRED, Population, Unit
from posterior_pole.inference.summaries import P_GRADES
from posterior_pole.models.bundle import Model
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.policy import Policy
from posterior_pole.terms import REFERABLE_FROM, SEVERE_FROM

WEIGHTS = (0, 0.25, 0.5)
RESAMPLES = 500


def shrunk(table: pd.DataFrame, weight: float) -> pd.DataFrame:
    """Move each row's log probabilities towards the mean of those of its visit's other rows."""
    logs = np.log(table[P_GRADES].clip(lower=1e-9))
    by_visit = logs.groupby(table["visit"])
    others = (by_visit.transform("sum") - logs).div(by_visit.transform("size") - 1, axis=0)
    moved = np.exp((1 - weight) * logs + weight * others)
    moved = moved.div(moved.sum(axis=1), axis=0)
    return table.assign(
        p_referable=moved[P_GRADES[REFERABLE_FROM:]].sum(axis=1),
        p_severe=moved[P_GRADES[SEVERE_FROM:]].sum(axis=1),
    )


def population(table: pd.DataFrame, unit: str) -> Population:
    """An eye is counted as if it were a visit of its own."""
    if unit == "eye":
        table = table.assign(visit=table.groupby(["visit", "eye"]).ngroup())
    return Population(table, Condition.RETINOPATHY, Unit.VISIT)


def auc(units: Population, rows: np.ndarray | None = None) -> float:
    rows = np.arange(len(units.truth)) if rows is None else rows
    rows = rows[units.truth[rows] >= NEGATIVE]
    return roc_auc_score(units.truth[rows] >= POSITIVE, units.worst(units.score)[rows])


def figures(units: Population, policy: Policy) -> dict[str, object]:
    outcomes, sick, well = units.outcomes(policy), units.truth >= POSITIVE, units.truth == NEGATIVE
    return {
        "AUC": auc(units),
        "referable": sick.sum(),
        "of them cleared": (outcomes[sick] == CLEARED).sum(),
        "of them referred": (outcomes[sick] == REFERRED).sum(),
        "not referable": well.sum(),
        "cleared": (outcomes[well] == CLEARED).sum(),
        "referred": (outcomes[well] == REFERRED).sum(),
    }


def gain(new: Population, old: Population) -> str:
    """Return the 95% interval of the difference in AUC, resampling patients."""
    by_patient = list(pd.Series(old.patients).groupby(old.patients).indices.values())
    picks = np.random.default_rng(0).integers(len(by_patient), size=(RESAMPLES, len(by_patient)))
    samples = (np.concatenate([by_patient[one] for one in pick]) for pick in picks)
    low, high = np.quantile([auc(new, rows) - auc(old, rows) for rows in samples], [0.025, 0.975])
    return f"{low:+.3f} to {high:+.3f}"


def main(model: Model) -> None:
    method = model.card.default_method
    table, policy = stored_predictions(model).tables[method], model.card.methods[method].policy
    table = table[(table["eye"] != "") & (table.groupby("visit")["visit"].transform("size") > 1)]
    val, rows = table[table["split"] == "val"], []
    for unit in ("eye", "visit"):
        for weight in WEIGHTS:
            units = population(shrunk(val, weight), unit)
            change = gain(units, population(val, unit)) if weight else None
            rows.append({"unit": unit, "shrinkage": weight, "gain in AUC": change} | figures(units, policy))
    print_table("Choosing on val", rows)
    reported = table[table["split"].isin(["test", "external"])].groupby(["split", "source"])
    rows = [
        {
            "set": f"{split}: {source}",
            "unit": unit,
            "AUC if shrunk": auc(population(shrunk(part, 0.25), unit)),
        }
        | figures(population(part, unit), policy)
        for (split, source), part in reported
        for unit in ("eye", "visit")
    ]
    print_table("The rule in use", rows)


if __name__ == "__main__":
    main(Model.load(*sys.argv[1:]))
