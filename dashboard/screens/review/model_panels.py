"""Draw the tabs that show the numbers behind the model's decision."""

import streamlit as st

from posterior_pole.clinic.grading.results import StoredResult
from posterior_pole.clinic.review.findings import OtherFinding, other_findings
from posterior_pole.dashboard.screens.review import display_options
from posterior_pole.dashboard.screens.review.histograms import show_histograms
from posterior_pole.dashboard.ui.badges import badge
from posterior_pole.dashboard.ui.text import table
from posterior_pole.errors import ModelError
from posterior_pole.inference.histogram_rows import has_probabilities, histogram_rows, severity_line
from posterior_pole.options import Method
from posterior_pole.terms import GRADES


def show_probabilities(stored: StoredResult) -> None:
    with st.container(gap="xsmall"):
        display_options.show_controls(stored)
        if display_options.comparison():
            return
        method = display_options.method(stored) or stored.method
        if method is not stored.method:
            verdict = stored.by(method).verdict
            st.markdown(f"For comparison, {method.label} would say {badge(verdict.decision, verdict.label)}")
        show_method(stored, method, "posteriors")
        level = display_options.as_percent(display_options.credible_level())
        st.caption(
            f"Bars: the model's repeated estimates, on a log-odds scale. Yellow: their mean and {level} "
            "credible interval; the model can still be wrong. Red: the referral threshold."
        )


def show_method(stored: StoredResult, method: Method, key: str, narrow: bool = False) -> None:
    """Draw one method's histograms."""
    result = stored.by(method)
    policy = stored.policy if method is stored.method else stored.feature_grader(method).policy
    anyway = False
    if not result.verdict.gradable:
        st.markdown("**No grade is given.** The photograph is too poor to show every lesion.")
        anyway = st.toggle("Show the grades anyway", key=f"{key}-anyway-{result.embedding.fingerprint}")
    rows = histogram_rows(result, policy, anyway)
    show_histograms(rows, key, narrow=narrow, fill_height=len(rows) > 1 and not narrow)
    if severity := severity_line(result, policy, display_options.credible_level()):
        st.markdown(severity)


def show_uncertainty(stored: StoredResult) -> None:
    result = stored.by(display_options.method(stored) or stored.method)
    posterior = result.retinopathy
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


def findings_of(stored: StoredResult) -> list[OtherFinding]:
    try:
        card = stored.feature_grader().model.card.methods[stored.method]
    except ModelError:  # The viewer reports it.
        return []
    return other_findings(stored.result, stored.policy, card) if has_probabilities(stored.result) else []


PANELS = {
    "Probabilities": show_probabilities,
    "Uncertainty": show_uncertainty,
    "Other findings": show_other_findings,
}
