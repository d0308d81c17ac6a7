"""All the figures of a scored table, as `evaluate` writes them in JSON."""

from collections import Counter
from dataclasses import dataclass

import pandas as pd

from posterior_pole.evaluation.classification import Classification, LabelledPredictions, classify
from posterior_pole.evaluation.cohorts import healthy
from posterior_pole.evaluation.metrics import auc
from posterior_pole.evaluation.predictions import Predictions
from posterior_pole.evaluation.screening import CLEARED, REFERRED, Accuracy, Population
from posterior_pole.inference.summaries import inputs_of_many
from posterior_pole.models.card import Card
from posterior_pole.options import Method
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.policy import Policy
from posterior_pole.terms import FINDINGS, GRADES, REFERABLE_FROM, SEVERE_FROM


@dataclass(frozen=True)
class Evaluation:
    """One method on one group, at its default thresholds. Counts are of photographs."""

    grades: Classification | None
    cataract: Classification | None
    not_cleared: Accuracy
    referred: Accuracy
    """These two are for referable retinopathy."""
    findings_auc: dict[str, float | None]
    decisions: dict[str, dict[str, int]]
    """By kind of eye."""


def measure(scored: Predictions, group: str, card: Card) -> dict[Method, Evaluation]:
    within = scored.groups()[group]
    return {
        method: _measure(table[within], card.methods[method].policy)
        for method, table in scored.tables.items()
    }


def _measure(table: pd.DataFrame, policy: Policy) -> Evaluation:
    population, decisions = (
        Population(table, Condition.RETINOPATHY),
        policy.decide_all(inputs_of_many(table)),
    )
    outcomes, grade = population.outcomes(policy), table["dr_grade"].to_numpy()
    kinds = {
        "Healthy": healthy(table),
        "Referable": grade >= REFERABLE_FROM,
        "Grades 3 and 4": grade >= SEVERE_FROM,
        GRADES[-1]: grade == len(GRADES) - 1,
        **{name: (table[finding] == 1).to_numpy() for finding, name in FINDINGS.items()},
    }
    return Evaluation(
        grades=classify(LabelledPredictions.of_grades(table)),
        cataract=classify(LabelledPredictions.of_cataract(table)),
        not_cleared=population.accuracy(outcomes != CLEARED),
        referred=population.accuracy(outcomes == REFERRED),
        findings_auc={finding: auc(table[finding], table[f"p_{finding}"]) for finding in FINDINGS},
        decisions={
            kind: dict(Counter(decisions[some].tolist())) for kind, some in kinds.items() if some.any()
        },
    )
