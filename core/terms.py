"""The grades and findings that a model reports, and what a clinician calls them."""

GRADES = ("No retinopathy", "Mild", "Moderate", "Severe", "Proliferative")
"""The International Clinical Diabetic Retinopathy scale, grades 0 to 4."""

REFERABLE_FROM = 2
SEVERE_FROM = 3

FINDINGS = {
    "cataract": "Cataract",
    "ungradable": "Too poor to grade",
    "not_fundus": "Not a fundus",
    "glaucoma": "Glaucoma",
    "amd": "Age-related macular degeneration",
    "myopia": "Pathological myopia",
    "other_disease": "Another retinal disease",
    "dme": "Maculopathy",
}
"""Yes-or-no findings by their column in a label table, in the order of the backbone's outputs."""

NOTICE = "Decision support for research, not a medical device."


def percent(probability: float) -> str:
    """A probability in words that never claim certainty."""
    if probability < 0.01:
        return "<1%"
    return ">99%" if probability > 0.99 else f"{probability:.0%}"
