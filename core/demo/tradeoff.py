"""Count referrals against missed disease, from the shipped model's predictions on the test set."""

import numpy as np
from scipy.special import expit, logit

from posterior_pole.errors import ModelError
from posterior_pole.evaluation.predictions import stored_predictions
from posterior_pole.evaluation.screening import Counts, Population
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.policy import Policy

MAX_LOG_ODDS_SHIFT = 2.5
CONDITION = Condition.RETINOPATHY


def shift_thresholds(policy: Policy, shift: float) -> Policy:
    """Move the referral and review thresholds together on the log-odds scale, by a `shift` from -1 to 1.

    Only the review threshold decides which eyes are cleared, so misses would not change without it.
    """
    review, refer = expit(
        logit(np.array(policy.thresholds_for(CONDITION))) + MAX_LOG_ODDS_SHIFT * shift
    ).tolist()
    return policy.with_thresholds(CONDITION, review, refer).capped() if shift else policy


class Tradeoff:
    def __init__(self, grader: FeatureGrader) -> None:
        predictions = stored_predictions(grader.model)
        if predictions is None:
            raise ModelError(f"{grader.model.folder}: its predictions are missing; install it again")
        self.population = Population(
            predictions.tables[grader.method][predictions.groups()["test"]], CONDITION
        )

    def counts(self, policy: Policy) -> Counts:
        return self.population.counts(self.population.outcomes(policy), CONDITION.usual_prevalence)
