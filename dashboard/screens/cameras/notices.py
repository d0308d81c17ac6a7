"""Say what needs attention in a camera, and what to do next."""

import streamlit as st

from posterior_pole.clinic.cameras.monitoring import RECENT, Group, Shift, notices
from posterior_pole.clinic.cameras.registry import Camera
from posterior_pole.clinic.grading.dust_effects import (
    model_learnt_with_dust,
    thresholds_set_with_dust,
)
from posterior_pole.clinic.review.cleared_by_dust import cleared_by_dust
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.text import counted, literal

MOST_LISTED = 50
CHECK_ROUTINE = "Sign some of its routine cases with masked review on, to check that no disease is missed."
CHECK_PICTURES = "Look through its latest photographs for dust, smears or reflections."
NEXT_STEPS = {
    Group.UNGRADABLE: "Check its focus, flash and front lens, and how dark the room is.",
    Group.REFERRED: f"{CHECK_PICTURES} If there are none, the patients may have changed.",
    Group.CLEARED: CHECK_ROUTINE,
}
"""These follow a rise in a group's share."""


def has_notice(camera: Camera) -> bool:
    fitted_to_dust = model_learnt_with_dust(store(), camera) or thresholds_set_with_dust(store(), camera)
    return not camera.is_stray and (fitted_to_dust or bool(notices(store(), camera)))


def show_notices(camera: Camera) -> None:
    found = notices(store(), camera)
    if found.is_new:
        advice = f"Give it a name, or merge it if it is one that you have already. {CHECK_ROUTINE}"
        st.info(advice, title="New camera", icon=":material/photo_camera:")
    if found.needs_cleaning:
        st.warning(
            "Its dust is left out before grading, but can still hide a lesion or be taken for one. Clean the "
            "lens as its manual says. If the specks stay, they are inside the camera: have it serviced.",
            title="Clean the lens",
            icon=":material/cleaning_services:",
        )
    for shift in found.shifts:
        _show_shift(shift)
    if model_learnt_with_dust(store(), camera):
        advice = "Without the dust it may clear more eyes than its comparison showed. Retrain it."
        st.warning(advice, title="This camera's model was retrained with the dust still in the photographs")
    if thresholds_set_with_dust(store(), camera):
        advice = "They may now clear more eyes than they did. Check them on Thresholds, and apply them again."
        st.warning(advice, title="Your thresholds were set before this camera's dust was left out")
    _show_cleared(camera)


def _show_shift(shift: Shift) -> None:
    rose = shift.after > shift.before
    next_step = NEXT_STEPS[shift.group]
    if not rose:
        next_step = CHECK_PICTURES if shift.group is Group.CLEARED else CHECK_ROUTINE
    st.warning(
        f"{shift.after:.0%} of its last {RECENT} photographs were {shift.group.lower()}, against "
        f"{shift.before:.0%} before. {next_step}",
        title=f"{'More' if rose else 'Fewer'} photographs are {shift.group.lower()}",
        icon=":material/trending_up:" if rose else ":material/trending_down:",
    )


def _show_cleared(camera: Camera) -> None:
    cases = cleared_by_dust(store(), camera)
    if not cases:
        return
    with st.expander(f"{counted(len(cases), 'open case')} became routine when the dust was left out"):
        for case in cases[:MOST_LISTED]:
            label = f"{literal(case.display_name)} {case.eye_label}"
            st.page_link("views/review.py", label=label, query_params={"case": str(case.id)})
        if len(cases) > MOST_LISTED:
            st.caption(f"These are the first {MOST_LISTED}. The next appear as these are signed.")
