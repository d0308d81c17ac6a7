"""The photograph and its maps."""

from dataclasses import astuple

import streamlit as st

from posterior_pole.clinic.grading.results import StoredResult
from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.review.findings import main_target
from posterior_pole.dashboard.components import component
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import session
from posterior_pole.dashboard.ui.text import literal
from posterior_pole.dashboard.web.previews import PREVIEW_SIDE, inline_map, preview
from posterior_pole.dashboard.web.routes import PHOTOGRAPHS
from posterior_pole.errors import ModelError, UnreadableFileError
from posterior_pole.imaging.heatmap import Heatmap
from posterior_pole.inference.saliency.targets import TARGETS
from posterior_pole.options import MapMethod, Method

CHOICES = [(name, target.label) for name, target in TARGETS.items() if name != "not_fundus"]


def viewer(
    case: Case, reading: StoredResult | None, method: Method | None, map_method: MapMethod
) -> str | None:
    """Returns the photograph's address, if it can be shown."""
    try:
        picture = preview(store().originals.path(case.file))
    except UnreadableFileError as error:
        st.error(f"The stored photograph cannot be shown: {literal(error.cause)}. Upload it again.")
        return None
    target = session().target or (main_target(reading.result, reading.policy) if reading else "")
    try:
        maps = _maps(reading, target, method, map_method) if reading else {}
    except ModelError as error:
        st.error(f"No map can be drawn. {literal(str(error))}")
        maps = {}
    url = f"{PHOTOGRAPHS}/{case.digest}"
    data = {
        "url": url,
        "alt": f"{case.who}, {case.side.lower()}",
        "width": picture.width,
        "height": picture.height,
        "reduced": max(picture.width, picture.height) > PREVIEW_SIDE / 2,
        "field": astuple(picture.retina),
        "maps": maps,
        "target": target,
        "targets": CHOICES,
    }
    component("viewer")(key="viewer", data=data, on_target_change=_choose_target)
    return url


def _choose_target() -> None:
    if (target := st.session_state["viewer"].target) in TARGETS:
        session().target = target


def _maps(
    reading: StoredResult, target: str, method: Method | None, map_method: MapMethod
) -> dict[str, dict[str, str]]:
    grader = reading.feature_grader(method)
    label, single = TARGETS[target].label, grader.method is Method.DETERMINISTIC
    return {
        "evidence": _layer(
            grader.explain(reading.result, target, map_method),
            f"Map of evidence: {label}",
            "Cyan: what the model relied on. It fades with the probability, and outlines no lesion.",
        ),
        "disagreement": _layer(
            grader.disagreement(reading.result, target),
            f"Map of disagreement: {label}",
            "One draw cannot disagree." if single else "Violet: where the draws disagree about the evidence.",
        ),
    }


def _layer(heatmap: Heatmap, alt: str, legend: str) -> dict[str, str]:
    return {"picture": inline_map(heatmap), "alt": alt, "legend": legend}
