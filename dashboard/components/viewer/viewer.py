"""Draw the photograph with its saliency maps and its camera's dust."""

from dataclasses import astuple

import streamlit as st

from posterior_pole.clinic.cameras.dust import dust_rings
from posterior_pole.clinic.grading.results import StoredResult
from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.review.findings import main_target
from posterior_pole.dashboard.components import component
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.text import counted, literal
from posterior_pole.dashboard.web.previews import PREVIEW_SIDE, inline_map, preview
from posterior_pole.dashboard.web.routes import PHOTOGRAPHS
from posterior_pole.errors import ModelError, UnreadableFileError
from posterior_pole.imaging.heatmap import Heatmap
from posterior_pole.inference.saliency.targets import TARGETS
from posterior_pole.models.card import GRADE
from posterior_pole.options import MapMethod, Method


def viewer(
    case: Case, stored: StoredResult | None, method: Method | None, map_method: MapMethod
) -> str | None:
    """Draw the viewer, and return the photograph's address, or None if it cannot be shown."""
    try:
        picture = preview(store().originals.path(case.file))
    except UnreadableFileError as error:
        st.error(f"The stored photograph cannot be shown: {literal(error.cause)}. Upload it again.")
        return None
    chosen_for, target = st.session_state.get("map-target", (None, ""))
    if chosen_for != case.id and stored:
        target = main_target(stored.result, stored.policy)
    try:
        maps = _maps(stored, target, method, map_method) if stored else {}
    except ModelError as error:
        st.error(f"No map can be drawn. {literal(str(error))}")
        maps = {}
    url = f"{PHOTOGRAPHS}/{case.digest}"
    data = {
        "url": url,
        "alt": f"{case.display_name}, {case.eye_label.lower()}",
        "width": picture.width,
        "height": picture.height,
        "downscaled": max(picture.width, picture.height) > PREVIEW_SIDE / 2,
        "field": astuple(picture.retina),
        "dust": _dust(case, stored),
        "maps": maps,
        "target": target,
        "targets": _target_labels(stored) if stored else [],
    }
    component("viewer")(key="viewer", data=data, on_target_change=lambda: _choose_target(case.id))
    return url


def _dust(case: Case, stored: StoredResult | None) -> dict[str, object]:
    """Return the rings around the camera's known dust, and the words that explain them."""
    rings = dust_rings(store(), case.id)
    legend = f"Rings mark {counted(len(rings), 'speck')} of this camera's dust."
    if stored:
        dust = stored.result.dust
        left_out = f" The model's answer leaves out {dust.specks} (profile {dust.profile})." if dust else ""
        legend += left_out or " The model's answer was made with them in the picture."
    return {"rings": rings, "legend": legend}


def _target_labels(stored: StoredResult) -> list[tuple[str, str]]:
    """Return the name and label of each grade and finding that this result's model can explain."""
    tasks = {GRADE, *stored.result.findings} - {"not_fundus"}
    return [(name, target.label) for name, target in TARGETS.items() if target.task in tasks]


def _choose_target(case_id: int) -> None:
    if (target := st.session_state["viewer"].target) in TARGETS:
        st.session_state["map-target"] = case_id, target


def _maps(
    stored: StoredResult, target: str, method: Method | None, map_method: MapMethod
) -> dict[str, dict[str, str]]:
    grader = stored.feature_grader(method)
    label = TARGETS[target].label
    disagreement = "Violet marks where the model's repeated estimates disagree."
    if grader.method is Method.DETERMINISTIC:
        disagreement = "This method makes a single estimate, so there is no disagreement to show."
    return {
        "saliency": _layer(
            grader.explain(stored.result, target, map_method),
            f"Map of evidence: {label}",
            "Cyan marks what the model relied on, fainter if less likely. It does not outline lesions.",
        ),
        "disagreement": _layer(
            grader.disagreement(stored.result, target),
            f"Map of disagreement: {label}",
            disagreement,
        ),
    }


def _layer(heatmap: Heatmap, alt: str, legend: str) -> dict[str, str]:
    return {"picture": inline_map(heatmap), "alt": alt, "legend": legend}
