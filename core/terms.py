"""The grades and findings that a model reports, and what a clinician calls them."""

from dataclasses import dataclass

GRADES = ("No retinopathy", "Mild NPDR", "Moderate NPDR", "Severe NPDR", "PDR")
"""These are grades 0 to 4 of the International Clinical Diabetic Retinopathy scale."""

REFERABLE_FROM = 2
SEVERE_FROM = 3

NOTICE = "Decision support for research, not a medical device."


@dataclass(frozen=True)
class Finding:
    """A yes-or-no output of a model. Every list of findings in the product is made from these."""

    name: str
    """This is its column in a label table, and the name of its head."""
    label: str
    reason: str = ""
    """These words explain why an eye was not cleared. A finding without them never stops that."""
    false_positive_rate: float = 0.0
    """Its default review threshold flags this share of healthy eyes."""
    is_gate: bool = False
    """A gate judges the picture and not the eye, and is never retrained."""

    @property
    def review_threshold(self) -> str:
        """Return the name of the `Policy` field from which this finding stops an eye being cleared."""
        return f"possible_{self.name}"


FINDING_TABLE = (
    Finding("cataract", "Cataract", "possible cataract", 0.035),
    Finding("ungradable", "Too poor to grade", is_gate=True),
    Finding("not_fundus", "Not a fundus", is_gate=True),
    Finding("glaucoma", "Glaucoma", "possible glaucoma", 0.015),
    Finding("amd", "Age-related macular degeneration", "possible macular degeneration", 0.01),
    Finding("myopia", "Pathological myopia"),
    Finding("other_disease", "Another retinal disease", "possibly another retinal disease", 0.015),
    Finding("dme", "Maculopathy", "possible maculopathy", 0.01),
)
"""The rows are in the order of the backbone's outputs. A model has those that its card lists."""

FINDINGS = {finding.name: finding.label for finding in FINDING_TABLE}
GATES = tuple(finding.name for finding in FINDING_TABLE if finding.is_gate)
DISEASES = tuple(finding.name for finding in FINDING_TABLE if not finding.is_gate)
REVIEWED_FINDINGS = tuple(finding for finding in FINDING_TABLE if finding.reason)
"""Each of these has a review threshold."""

LESIONS = {
    "microaneurysm": "Microaneurysm",
    "haemorrhage": "Haemorrhage",
    "exudate": "Hard exudate",
    "cotton_wool": "Cotton-wool spot",
}
"""These are the kinds of lesion that are outlined. A mask numbers them from 1, in this order."""

CAUSES = {
    "out_of_focus": "out of focus",
    "too_dark": "too dark",
    "too_bright": "too bright",
    "partly_covered": "partly covered",
    "hazy": "hazy",
    "grainy": "grainy",
    "compressed": "compressed",
    "low_resolution": "low in resolution",
    "enhanced": "contrast-enhanced",
}
"""These are the reasons why a picture is poor, in a technician's words and the damage model's order."""

SCORE = "cataract_score"
HIGHEST_CATARACT_SCORE = 10
SEVERITIES = {"none": 0, "mild": 3, "moderate": 5, "severe": 7}
"""Each severity of cataract starts at this score."""


def severity_of(score: float) -> str:
    """Return the severity of cataract that a score stands for, once it is rounded as it is shown."""
    reached = [name for name, least in SEVERITIES.items() if round(score, 1) >= least]
    return reached[-1] if reached else "none"


def percent(probability: float) -> str:
    """Format a probability as a percentage that never claims certainty."""
    if probability < 0.01:
        return "<1%"
    return ">99%" if probability > 0.99 else f"{probability:.0%}"
