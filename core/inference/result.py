"""Grading a file gives a `Result`, or a `Failure` if the file cannot be read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from posterior_pole.anatomy.landmarks import Anatomy
from posterior_pole.imaging.framing import Dust
from posterior_pole.inference.cataract_score import CataractScore
from posterior_pole.inference.embedding import Embedding
from posterior_pole.inference.posterior import Posterior, Probability
from posterior_pole.referral.decision import Decision, Verdict
from posterior_pole.referral.inputs import DecisionInputs
from posterior_pole.terms import REFERABLE_FROM

if TYPE_CHECKING:
    from posterior_pole.inference.feature_grader import FeatureGrader


@dataclass(frozen=True, eq=False)
class Outcome:
    name: str
    model: str
    """This names the model, method and version that answered, such as `screening/mfvi@1a2b3c4d`."""
    verdict: Verdict

    @property
    def decision(self) -> Decision:
        return self.verdict.decision

    @property
    def reason(self) -> str:
        return self.verdict.reason


@dataclass(frozen=True, eq=False)
class Failure(Outcome):
    """A file that could not be read."""

    error: str


@dataclass(frozen=True, eq=False)
class Result(Outcome):
    retinopathy: Posterior = field(repr=False)
    findings: Mapping[str, Probability] = field(repr=False)
    inputs: DecisionInputs = field(repr=False)
    embedding: Embedding = field(repr=False)
    grader: FeatureGrader | None = field(default=None, repr=False)
    """The grader that answered draws the map in a notebook. A stored or pickled result has none."""

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"grader": None}

    def _repr_html_(self) -> str:
        from posterior_pole.inference.display import as_html

        return as_html(self)

    @property
    def features(self) -> NDArray[np.float32]:
        """Return a copy of the trunk's 1,024 pooled features, on which every head works."""
        return self.embedding.features.numpy().copy()

    @property
    def grade(self) -> int | None:
        """Return the most probable grade, or None when the picture does not allow one."""
        return int(self.retinopathy.mean.argmax()) if self.verdict.gradable else None

    @property
    def referable(self) -> Probability:
        return self.retinopathy.at_least(REFERABLE_FROM)

    @property
    def unfamiliarity(self) -> float:
        return float(self.inputs.unfamiliarity)

    @property
    def dust(self) -> Dust | None:
        """The camera profile's version and the number of specks left out, or None if no dust is known."""
        return self.embedding.dust

    @property
    def precision(self) -> str | None:
        """Return int8, bf16, fp16 or fp32 as the trunk ran, or None if an earlier release stored this."""
        return self.embedding.precision

    @property
    def anatomy(self) -> Anatomy | None:
        """Return None if the picture is not a fundus, or if an earlier release stored this result."""
        return None if self.decision is Decision.NOT_FUNDUS else self.embedding.anatomy

    @property
    def cataract(self) -> Probability:
        return self.findings["cataract"]

    @property
    def cataract_score(self) -> CataractScore | None:
        """Return None if the model does not score cataract, or the picture is blank or not a fundus."""
        mean, deviation = self.inputs.cataract_score, self.inputs.cataract_score_deviation
        if mean is None or deviation is None or self.inputs.blank or self.decision is Decision.NOT_FUNDUS:
            return None
        return CataractScore(NormalDist(float(mean), float(deviation)))
