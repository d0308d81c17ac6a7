"""What the referral threshold trades, on the shipped model's predictions for `test`."""

import numpy as np
from scipy.special import expit, logit

from posterior_pole.errors import ModelError
from posterior_pole.evaluation.operating_points import thresholds_of, with_thresholds
from posterior_pole.evaluation.predictions import stored_predictions
from posterior_pole.evaluation.screening import Counts, Population
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.policy import NEVER_CLEARED, Policy

REACH = 2.5
CONDITION = Condition.RETINOPATHY


def shifted(policy: Policy, shift: float) -> Policy:
    """From -1 to 1. The threshold for a person's look moves with it, or no miss would ever change."""
    look, refer = expit(logit(np.array(thresholds_of(policy, CONDITION))) + REACH * shift).tolist()
    return with_thresholds(policy, CONDITION, min(look, NEVER_CLEARED), refer) if shift else policy


class Tradeoff:
    def __init__(self, grader: FeatureGrader) -> None:
        kept = stored_predictions(grader.model)
        if kept is None:
            raise ModelError(f"{grader.model.folder}: its predictions are missing; install it again")
        self.population = Population(kept.tables[grader.method][kept.groups()["test"]], CONDITION)

    def counts(self, policy: Policy) -> Counts:
        return self.population.counts(self.population.outcomes(policy), CONDITION.usual_prevalence)
