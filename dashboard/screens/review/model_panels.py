"""Show the split of a photograph's uncertainty, and its other findings."""

import streamlit as st

from posterior_pole.clinic.grading.results import StoredResult
from posterior_pole.clinic.review.findings import findings_of
from posterior_pole.dashboard.screens.review import display_options
from posterior_pole.dashboard.ui.text import table
from posterior_pole.terms import GRADES


def show_uncertainty(stored: StoredResult) -> None:
    result, posterior = stored.result, stored.result.retinopathy
    if result.grade is not None:
        st.markdown(
            f"The most probable grade is **{GRADES[result.grade]} (grade {result.grade})**. An eye is "
            "referred once a referable grade is likely enough, even if a milder one is more probable."
        )
    st.markdown(
        f"The uncertainty about the grade (its entropy) is **{posterior.entropy:.2f}**, where 0 means that "
        "one grade is certain and 1 that all five are equally likely. It has two parts.\n\n"
        f"**From the eye (aleatoric): {posterior.aleatoric:.2f}.** This part rises for an eye "
        "between two grades, and more training would not lower it.\n\n"
        f"**From the model (epistemic): {posterior.epistemic:.2f}.** This part rises when the model's "
        "repeated estimates disagree, as on an eye unlike those that it was trained on, or on a "
        "blurred, dark or compressed photograph that may hide lesions."
    )


def show_other_findings(stored: StoredResult) -> None:
    level = display_options.credible_level()
    rows = [
        [finding.label, finding.probability.as_text(level), "**Look for this**" if finding.flagged else ""]
        for finding in findings_of(stored)
    ]
    st.markdown(table(["Finding", "Probability", "Advice"], rows))
    st.caption(
        "Only findings that the model detected well on its validation set are listed. "
        "A low probability does not rule one out."
    )
