"""Put a guaranteed sensitivity into words."""

from posterior_pole.evaluation.operating_points import CONFIDENCE, Guarantee
from posterior_pole.evaluation.screening import Unit


def describe_guarantee(guarantee: Guarantee, chosen_on: str, approximate: bool = False) -> str:
    """`chosen_on` names the cases. The guarantee is `approximate` if the model was also tuned on them."""
    whom = "patients" if guarantee.unit is Unit.VISIT else "eyes"
    text = (
        f"With {CONFIDENCE:.0%} confidence, at least {guarantee.target * 100:g}% of {whom} with "
        f"{guarantee.condition.lower()} are referred or sent for grading. This holds only for the cameras "
        f"and population of {chosen_on}. It rests on one {guarantee.unit} each of {guarantee.patients:,} "
        f"patients with the condition, of whom these thresholds clear {guarantee.missed}."
    )
    return (
        f"{text} The model was also tuned on those patients, so it is approximate." if approximate else text
    )
