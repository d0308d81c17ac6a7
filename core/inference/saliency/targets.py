"""A target is what a map explains: some of one head's classes, against the rest."""

from dataclasses import dataclass

from torch import Tensor

from posterior_pole.models.card import GRADE
from posterior_pole.terms import FINDINGS, GRADES, REFERABLE_FROM, SEVERE_FROM


@dataclass(frozen=True)
class Target:
    label: str
    task: str
    classes: range

    def probabilities(self, log_probabilities: Tensor) -> Tensor:
        """Return the target's probability under each draw, from `(draws, classes)`."""
        return log_probabilities[:, list(self.classes)].exp().sum(1)

    def __call__(self, log_probabilities: Tensor) -> Tensor:
        """Return the mean log odds of the draws. Unlike a probability, it has a gradient near certainty."""
        rest = [index for index in range(log_probabilities.shape[1]) if index not in self.classes]
        inside, outside = log_probabilities[:, list(self.classes)], log_probabilities[:, rest]
        return (inside.logsumexp(1) - outside.logsumexp(1)).mean()


TARGETS = {
    "retinopathy": Target("Any retinopathy", GRADE, range(1, len(GRADES))),
    "referable": Target("Referable retinopathy", GRADE, range(REFERABLE_FROM, len(GRADES))),
    "severe": Target("Severe or proliferative", GRADE, range(SEVERE_FROM, len(GRADES))),
    **{
        f"grade_{n}": Target(f"Grade {n}: {name.lower()}", GRADE, range(n, n + 1))
        for n, name in enumerate(GRADES)
    },
    **{finding: Target(name, finding, range(1, 2)) for finding, name in FINDINGS.items()},
}


def target_named(name: str) -> Target:
    if name not in TARGETS:
        raise ValueError(f"target is {name!r}; choose one of {', '.join(TARGETS)}")
    return TARGETS[name]
