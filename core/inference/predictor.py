"""From a photograph's features to its posteriors."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

from torch import Tensor

from posterior_pole.imaging.flaws import Flaws
from posterior_pole.inference.posterior import Posterior, Probability
from posterior_pole.models.feature_space import FeatureSpace
from posterior_pole.models.heads import GRADE, Head, log_probabilities
from posterior_pole.options import DEFAULT_DRAWS, MAX_DRAWS
from posterior_pole.referral.evidence import Evidence
from posterior_pole.terms import FINDINGS, REFERABLE_FROM, SEVERE_FROM


@dataclass(frozen=True, eq=False)
class Prediction:
    retinopathy: Posterior
    findings: Mapping[str, Probability]
    unfamiliarity: float

    def evidence(self, flaws: Flaws) -> Evidence:
        return Evidence(
            referable=self.retinopathy.at_least(REFERABLE_FROM).mean,
            severe=self.retinopathy.at_least(SEVERE_FROM).mean,
            uncertainty=self.retinopathy.entropy,
            cataract=self.findings["cataract"].mean,
            dme=self.findings["dme"].mean,
            glaucoma=self.findings["glaucoma"].mean,
            amd=self.findings["amd"].mean,
            other_disease=self.findings["other_disease"].mean,
            ungradable=self.findings["ungradable"].mean,
            not_fundus=self.findings["not_fundus"].mean,
            unfamiliarity=self.unfamiliarity,
            **asdict(flaws),
        )


class Predictor:
    """One method's heads, drawn once. It never changes, so threads may share it."""

    def __init__(self, space: FeatureSpace, heads: Mapping[str, Head], draws: int = DEFAULT_DRAWS) -> None:
        if not 2 <= draws <= MAX_DRAWS:
            raise ValueError(f"draws is {draws}; give a number from 2 to {MAX_DRAWS}")
        self._space = space
        self._classifiers = {task: head.draw(draws, task) for task, head in heads.items()}

    def log_probabilities(self, features: Tensor, task: str) -> Tensor:
        """`(..., features)` to `(..., draws, classes)`, differentiably."""
        return log_probabilities(self._classifiers[task].logits(self._space.standardise(features)).double())

    def draws(self, task: str) -> int:
        return len(self._classifiers[task].weight)

    def paired_log_probabilities(self, features: Tensor, task: str) -> Tensor:
        """`(draws, features)` to `(draws, classes)`: each draw sees its own row."""
        logits = self._classifiers[task].paired_logits(self._space.standardise(features))
        return log_probabilities(logits.double())

    def __call__(self, features: Tensor) -> Prediction:
        def posterior(task: str) -> Posterior:
            return Posterior(self.log_probabilities(features, task).exp().numpy())

        return Prediction(
            retinopathy=posterior(GRADE),
            findings={finding: posterior(finding)[1] for finding in FINDINGS},
            unfamiliarity=float(self._space.unfamiliarity(features)),
        )
