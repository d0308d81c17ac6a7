"""Work out every figure of a scored table. The fields' names are the keys of evidence.json."""

from collections import Counter
from dataclasses import dataclass

import pandas as pd

from posterior_pole.evaluation.classification import Classification, Question, classify
from posterior_pole.evaluation.cohorts import healthy
from posterior_pole.evaluation.metrics import auc
from posterior_pole.evaluation.misses import PROLIFERATIVE
from posterior_pole.evaluation.predictions import Predictions
from posterior_pole.evaluation.screening import CLEARED, REFERRED, Accuracy, Population
from posterior_pole.inference.summaries import inputs_of_many
from posterior_pole.models.card import Card
from posterior_pole.options import Method
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.policy import Policy
from posterior_pole.terms import FINDINGS, REFERABLE_FROM, SEVERE_FROM


@dataclass(frozen=True)
class Evaluation:
    """The figures of one method on one group of photographs, at its default thresholds."""

    grades: Classification | None
    cataract: Classification | None
    cataract_against_normal: Classification | None
    """This leaves out the eyes that have only other diseases, as the cataract paper does."""
    not_cleared: Accuracy
    referred: Accuracy
    """Both this and `not_cleared` are for referable retinopathy."""
    findings_auc: dict[str, float | None]
    decisions: dict[str, dict[str, int]]
    """How often each decision was made, by true label."""


def evaluate_group(scored: Predictions, group: str, card: Card) -> dict[Method, Evaluation]:
    within = scored.groups()[group]
    return {
        method: _evaluate(table[within], card.methods[method].policy)
        for method, table in scored.tables.items()
    }


def _evaluate(table: pd.DataFrame, policy: Policy) -> Evaluation:
    population = Population(table, Condition.RETINOPATHY)
    decisions = policy.decide_all(inputs_of_many(table))
    outcomes, grade = population.outcomes(policy), table["dr_grade"].to_numpy()
    findings = [finding for finding in FINDINGS if f"p_{finding}" in table]
    kinds = {
        "Healthy": healthy(table),
        "Referable": grade >= REFERABLE_FROM,
        "Grades 3 and 4": grade >= SEVERE_FROM,
        "Proliferative": grade == PROLIFERATIVE,
        **{FINDINGS[finding]: (table[finding] == 1).to_numpy() for finding in findings},
    }
    return Evaluation(
        grades=classify(Question.GRADE.predictions(table)),
        cataract=classify(Question.CATARACT.predictions(table)),
        cataract_against_normal=classify(Question.CATARACT_OR_NORMAL.predictions(table)),
        not_cleared=population.accuracy(outcomes != CLEARED),
        referred=population.accuracy(outcomes == REFERRED),
        findings_auc={finding: auc(table[finding], table[f"p_{finding}"]) for finding in findings},
        decisions={
            kind: dict(Counter(decisions[eyes].tolist())) for kind, eyes in kinds.items() if eyes.any()
        },
    )
