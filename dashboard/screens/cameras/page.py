"""The Cameras page: each camera's dust, its decisions over time, and its agreement with clinicians."""

import streamlit as st

from posterior_pole.clinic.cameras.monitoring import Group, compared_since, history
from posterior_pole.clinic.cameras.registry import Camera, cameras
from posterior_pole.clinic.grading.active_model import (
    is_retrained_without_cameras,
    model_for,
    model_stack,
    name_of,
)
from posterior_pole.clinic.review.agreement import summarise
from posterior_pole.clinic.review.worklist import has_cases
from posterior_pole.dashboard.screens.cameras.dust_map import show_dust
from posterior_pole.dashboard.screens.cameras.editing import edit_buttons
from posterior_pole.dashboard.screens.cameras.notices import has_notice, show_notices
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.agreement import agreement_table
from posterior_pole.dashboard.ui.empty_state import UPLOAD, empty_state
from posterior_pole.dashboard.ui.sections import show_figures
from posterior_pole.dashboard.ui.text import counted, literal
from posterior_pole.reporting.plots import SHARES, lines, plot

DAY = "%d %b %Y"


def show() -> None:
    st.title("Cameras", anchor=False)
    known = cameras(store())
    if not known and has_cases(store()):
        empty_state("No cameras yet", "Each camera appears here once its photographs have been read.")
    if not known:
        advice = "Once photographs are uploaded, this page shows each camera's dust and how well it does."
        empty_state("No cameras yet", advice, UPLOAD)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        camera = _choose(known)
        edit_buttons(camera, known)
    _summary(camera)
    show_notices(camera)

    left, right = st.columns(2, gap="large")
    with left:
        show_dust(camera)
    with right:
        _decisions(camera)
        since = compared_since(store(), camera)
        agreement_table(summarise(store(), since, camera_id=camera.id))
        if since:
            st.caption(f"These are this camera's visits since {since:{DAY}}.")


def _choose(known: list[Camera]) -> Camera:
    """Offer the cameras, starting with the one in the address or else the first that has a notice."""
    by_id = {str(camera.id): camera for camera in known}
    with_notice = [key for key, camera in by_id.items() if has_notice(camera)]
    wanted = st.query_params.get("camera", "")
    first = wanted if wanted in by_id else next(iter(with_notice or by_id))

    def label(key: str) -> str:
        return f"{by_id[key].name} (needs attention)" if key in with_notice else by_id[key].name

    chosen = st.selectbox("Camera", list(by_id), list(by_id).index(first), label, width=420)
    if chosen != first:
        st.query_params["camera"] = chosen
        st.rerun()
    st.query_params["camera"] = chosen
    return by_id[chosen]


def _summary(camera: Camera) -> None:
    stack = model_stack(store())
    model = model_for(store(), camera.signatures, stack)
    days = f"on {camera.last:{DAY}}"
    if camera.first != camera.last:
        days = f"from {camera.first:{DAY}} to {camera.last:{DAY}}"
    summary = (
        f"This camera took {counted(camera.photographs, 'photograph')} {days}. "
        f"Its open and new cases are graded by the model **{name_of(model)}**."
    )
    if is_retrained_without_cameras(store(), model):
        summary += (
            " An earlier release retrained that model without recording its cameras. If it was made for "
            "another camera, it may miss more disease on this one: retrain it, or roll it back."
        )
    if model != stack[0]:
        summary += (
            f" The active model, {literal(name_of(stack[0]))}, was not compared on this camera. To use it "
            "here, sign this camera's cases and retrain."
        )
    st.markdown(summary)


def _decisions(camera: Camera) -> None:
    st.subheader("The model's decisions", anchor=False)
    past = history(store(), camera)
    if not past.shares:
        st.markdown("There are none to show yet. Masked cases are left out until they are signed.")
        return
    for column, group in zip(st.columns(len(Group)), Group, strict=True):
        column.metric(group, f"{past.overall[group]:.0%}")
    if len(past.shares) > 1:
        series = {
            group.value: (list(past.shares), [shares[group] for shares in past.shares.values()])
            for group in Group
        }
        counts = {"customdata": [shares.photographs for shares in past.shares.values()]}
        hover = {"hovertemplate": "%{y:.0%} of %{customdata} photographs"}
        traces = [trace | counts | hover for trace in lines(series, "lines+markers")]  # type: ignore[arg-type]
        days = {
            "tickformat": "%b %Y" if past.period == "month" else "%d %b",
            "nticks": min(7, len(past.shares)),
        }
        figure = plot(f"By {past.period}", traces, days, SHARES | {"range": [-0.03, 1.03]}, height=260)
        show_figures([figure], "decisions", across=1)
    st.caption(
        f"These are shares of {counted(past.overall.photographs, 'photograph')}; the rest need grading. "
        "Masked cases are left out until they are signed."
    )
