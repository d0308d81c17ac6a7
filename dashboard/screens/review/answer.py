"""The model's answer for one case: the decision, and then as much of the posterior as is asked for."""

import streamlit as st

from posterior_pole.clinic.grading.results import StoredResult, by_papers
from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.records.visits import Visit
from posterior_pole.clinic.review.findings import OtherFinding, also_look_for, classes, other_findings
from posterior_pole.dashboard.screens.review.charts import posterior_histograms
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.badges import badge, banner
from posterior_pole.dashboard.ui.text import literal, table
from posterior_pole.errors import ModelError
from posterior_pole.inference.posterior import CREDIBLE_LEVEL
from posterior_pole.options import MAP_METHODS, MapMethod, Method
from posterior_pole.referral.decision import Decision
from posterior_pole.terms import GRADES

SIDE_BY_SIDE, PAPERS = "Side by side", "Papers"
LEVELS = (0.5, 0.8, 0.9, 0.95, 0.975, 0.99)


def chosen_method(reading: StoredResult | None) -> Method | None:
    """None for the one that made the decision."""
    return next(
        (
            method
            for method in (reading.methods if reading else ())
            if method.label == st.session_state.get("method")
        ),
        None,
    )


def chosen_map_method() -> MapMethod:
    method: MapMethod = st.session_state.get("map", "hirescam")
    return method


def side_by_side_chosen() -> bool:
    return st.session_state.get("method") in (SIDE_BY_SIDE, PAPERS)


def decision(case: Case, visit: Visit, reading: StoredResult) -> None:
    suggested = visit.recall if visit.status is case.status and not case.signed else None
    recall = f"Suggested recall: **{literal(suggested)}**." if suggested else ""
    banner(reading.result.verdict, f"{also_look_for(_prompts(reading))} {recall}", case.signed)


def switch(reading: StoredResult) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.segmented_control(
            "Method",
            [*(method.label for method in reading.methods), SIDE_BY_SIDE, PAPERS],
            default=reading.method.label,
            required=True,
            key="method",
            label_visibility="collapsed",
            size="small",
            persist_state="session",
        )
        with st.popover(
            f"{_level() * 100:g}%", size="small", help="The credible interval, and the kind of map"
        ):
            st.segmented_control(
                "Credible interval",
                LEVELS,
                default=CREDIBLE_LEVEL,
                required=True,
                format_func=lambda level: f"{level * 100:g}%",
                key="level",
                persist_state="session",
            )
            st.segmented_control(
                "Kind of Grad-CAM",
                MAP_METHODS,
                default="hirescam",
                required=True,
                format_func=MAP_METHODS.__getitem__,
                key="map",
                persist_state="session",
            )


def posteriors(reading: StoredResult) -> None:
    method = chosen_method(reading) or reading.method
    if method is not reading.method:
        verdict = reading.by(method).verdict
        st.markdown(f"For comparison, {method.label} would say {badge(verdict.decision, verdict.label)}")
    _histograms(reading, method, "posteriors")
    st.caption(
        f"Log-odds scale. Red tick: threshold. Yellow: mean and {_level() * 100:g}% credible interval, "
        "the model's own spread and no promise about the patient."
    )


def side_by_side(case: Case, reading: StoredResult) -> None:
    if st.session_state.get("method") == PAPERS:
        _papers(case, reading)
        return
    for method, column in zip(reading.methods, st.columns(len(Method)), strict=False):
        with column:
            result = reading.by(method)
            st.markdown(f"**{method.label}** {badge(result.decision, result.verdict.label)}")
            _histograms(reading, method, f"posteriors-{method}", narrow=True)
            grade = result.retinopathy
            st.caption(f"Aleatoric {grade.aleatoric:.2f}, epistemic {grade.epistemic:.2f}")


def _papers(case: Case, reading: StoredResult) -> None:
    if st.session_state.get("papers", (None,))[0] != case.id:
        with st.spinner("Sampling the papers' networks"):
            st.session_state["papers"] = case.id, by_papers(store(), case, reading)
    _, answers = st.session_state["papers"]
    grades, cataract = st.columns(2)
    for name, (result, policy, task) in answers.items():
        shown = classes(result, policy)
        with cataract if task == "cataract" else grades, st.container(gap=None):
            st.markdown(f"**{name}**")
            if task == "cataract" or result.verdict.gradable:
                figure = posterior_histograms(shown[-1:] if task == "cataract" else shown[:-1], _level())
                st.plotly_chart(
                    figure,
                    config={"displayModeBar": False},
                    key=f"paper-{name}",
                    alt=f"The posteriors of {name}",
                )
            else:
                st.markdown("No grade is given on this picture.")


def uncertainty(reading: StoredResult) -> None:
    result = reading.by(chosen_method(reading) or reading.method)
    grade = result.retinopathy
    if result.grade is not None:
        st.markdown(
            f"The most probable grade is **{result.grade}, {GRADES[result.grade].lower()}**. "
            "The decision follows the thresholds, so it can be graver."
        )
    st.markdown(
        f"**Aleatoric {grade.aleatoric:.2f}.** The doubt that the photograph itself leaves, such as an eye "
        "between two grades; more training would not remove it.\n\n"
        f"**Epistemic {grade.epistemic:.2f}.** The doubt that comes from the model's draws disagreeing, "
        "as on an eye unlike those that it learnt from.\n\n"
        f"Together they are the grade's entropy, **{grade.entropy:.2f}**: "
        "0 is one sure grade, and 1 is all five alike."
    )


def other_findings_table(reading: StoredResult) -> None:
    rows = [
        [one.label, one.probability.as_text(_level()), "**Look**" * one.look] for one in _prompts(reading)
    ]
    st.markdown(table(["Finding", "Probability", "Prompt"], rows))
    st.caption(
        "Prompts to look, for the findings that the model card shows to be good enough. "
        "A low probability does not rule one out."
    )


def has_posteriors(reading: StoredResult) -> bool:
    return reading.result.decision is not Decision.NOT_FUNDUS


def _prompts(reading: StoredResult) -> list[OtherFinding]:
    try:
        card = reading.feature_grader().model.card.methods[reading.method]
    except ModelError:  # The viewer names the fault.
        return []
    return other_findings(reading.result, reading.policy, card) if has_posteriors(reading) else []


def _histograms(reading: StoredResult, method: Method, key: str, narrow: bool = False) -> None:
    result = reading.by(method)
    shown = classes(
        result, reading.policy if method is reading.method else reading.feature_grader(method).policy
    )
    if not result.verdict.gradable:
        st.markdown("**No grade is given.** On a poor picture the model is too sure of no retinopathy.")
        if not st.toggle("Show the grades anyway", key=f"{key}-anyway-{result.embedding.fingerprint}"):
            shown = shown[-1:]
    tall = len(shown) > 1 and not narrow  # It then grows with the window.
    st.container(key="all-classes" if tall else None).plotly_chart(
        posterior_histograms(shown, _level(), narrow),
        config={"displayModeBar": False},
        key=key,
        height="stretch" if tall else "content",
        alt="; ".join(f"{one.label}: {one.probability.as_text(_level())}" for one in shown),
    )


def _level() -> float:
    return float(st.session_state.get("level", CREDIBLE_LEVEL))
