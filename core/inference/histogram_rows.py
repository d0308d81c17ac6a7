"""Choose the probabilities that are drawn as histograms, on screen and in the PDF."""

from dataclasses import dataclass

from posterior_pole.inference.posterior import CREDIBLE_LEVEL, Probability
from posterior_pole.inference.result import Result
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.policy import Policy
from posterior_pole.terms import FINDINGS, GRADES, SEVERE_FROM


@dataclass(frozen=True, eq=False)
class HistogramRow:
    label: str
    probability: Probability
    threshold: float | None = None
    likeliest: bool = False
    """This row is the most probable grade's."""


def has_probabilities(result: Result) -> bool:
    """Return False for a picture that is not a fundus, on which probabilities of disease mean nothing."""
    return result.decision is not Decision.NOT_FUNDUS


def histogram_rows(result: Result, policy: Policy, even_if_ungradable: bool = False) -> list[HistogramRow]:
    """Return every row. On an ungradable photograph the grades would mislead, so only cataract is left."""
    if result.verdict.gradable or even_if_ungradable:
        return [
            *retinopathy_rows(result, policy),
            *_maculopathy_rows(result, policy),
            cataract_row(result, policy),
        ]
    return [cataract_row(result, policy)]


def retinopathy_rows(result: Result, policy: Policy) -> list[HistogramRow]:
    """Return the five grades, and then the two sums of grades to which thresholds apply."""
    referral_threshold = policy.refer
    if policy.triggers(result.inputs).poor:
        referral_threshold = max(policy.refer, policy.refer_when_poor)
    return [
        *(
            HistogramRow(f"{grade}  {name}", result.retinopathy[grade], likeliest=grade == result.grade)
            for grade, name in enumerate(GRADES)
        ),
        HistogramRow("Referable (2-4)", result.referable, referral_threshold),
        HistogramRow("Urgent (3-4)", result.retinopathy.at_least(SEVERE_FROM), policy.urgent),
    ]


def _maculopathy_rows(result: Result, policy: Policy) -> list[HistogramRow]:
    """Return no row for a model without that finding, or for a picture without its macula."""
    if "dme" not in result.findings or result.verdict.lacks_macula:
        return []
    return [HistogramRow(FINDINGS["dme"], result.findings["dme"], policy.refer_dme)]


def cataract_row(result: Result, policy: Policy) -> HistogramRow:
    return HistogramRow(FINDINGS["cataract"], result.cataract, policy.refer_cataract)


def severity_line(result: Result, policy: Policy, level: float = CREDIBLE_LEVEL) -> str:
    """Return a sentence on the cataract's severity, or "" if a fault of the picture would distort it."""
    score, triggers = result.cataract_score, policy.triggers(result.inputs)
    if score is None or (triggers.poor and not triggers.cataract):
        return ""
    return f"Cataract severity: {score.as_text(level)}."
