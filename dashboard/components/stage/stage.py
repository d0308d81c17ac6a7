"""Draw the demo in the browser, and read its controls."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import streamlit as st
from numpy.typing import ArrayLike

from posterior_pole.dashboard.components import component
from posterior_pole.dashboard.ui.badges import LOOKS
from posterior_pole.dashboard.web.previews import inline, inline_map
from posterior_pole.demo.photographs import DemoPhotograph
from posterior_pole.demo.scene import LESION_POSITIONS, Alterations, Scene
from posterior_pole.demo.tradeoff import CONDITION, Tradeoff
from posterior_pole.inference import histogram
from posterior_pole.referral.decision import Decision, Verdict
from posterior_pole.referral.policy import Policy
from posterior_pole.terms import NOTICE

SLIDERS = ("lesions", "noise", "blur", "darkness", "haze")


@dataclass(frozen=True)
class Controls:
    """What the speaker has chosen."""

    photograph_name: str | None
    alterations: Alterations
    threshold_shift: float


def read_controls() -> Controls:
    request = _request()
    strengths = {name: request.get(name, 0) for name in SLIDERS}
    alterations = Alterations(**strengths, around=tuple(request.get("around", LESION_POSITIONS[0])))
    return Controls(request.get("picture"), alterations, request.get("threshold", 0))


def stage(
    photographs: list[DemoPhotograph],
    shown: DemoPhotograph,
    scene: dict[str, Any],
    policy: Policy,
    tradeoff: Tradeoff,
) -> None:
    """Draw the demo. `scene` comes from `describe_scene` or `describe_error`."""
    counts = tradeoff.counts(policy)
    data = {
        "request": _request(),
        "names": [photograph.name for photograph in photographs],
        "picture": shown.name,
        "lesionPositions": LESION_POSITIONS,
        "footer": f"{NOTICE} {shown.credit}",
        "scene": scene,
        "axis": {
            "bins": len(histogram.CENTRES),
            "ticks": [[_on_axis(probability), label] for probability, label in histogram.TICKS.items()],
            "review": _on_axis(policy.possible_retinopathy),
            "refer": _on_axis(policy.refer),
        },
        "tradeoff": {
            "threshold-value": f"{policy.refer:.0%}",
            "referred": f"{counts.referred:.0f}",
            "need-grading": f"{counts.needs_grading:.0f}",
            "missed": f"{counts.missed:.1f}",
            "basis": f"Per 1,000 eyes, {CONDITION.usual_prevalence:.0%} referable; from "
            f"{len(tradeoff.population.table):,} test photographs",
        },
    }
    component("stage")(key="stage", data=data, on_request_change=lambda: None)


def describe_scene(scene: Scene, verdict: Verdict, deterministic_verdict: Verdict) -> dict[str, Any]:
    described = {
        "headline": verdict.label,
        "reason": verdict.reason,
        "colour": LOOKS[verdict.decision][0],
        "photograph": inline(scene.pixels),
        "simulated": scene.has_simulated_lesions,
    }
    if verdict.decision is Decision.NOT_FUNDUS:
        return described
    return described | {
        "map": inline_map(scene.saliency),
        "draws": _on_axis(scene.result.referable.draws),
        "referable": str(scene.result.referable),
        "caption": "Mean and 95% interval" if verdict.gradable else "Not to be trusted on this photograph",
        "deterministic": {
            "position": _on_axis(scene.deterministic.referable.mean),
            "answer": scene.deterministic_answer,
            "decision": f"With our checks and thresholds: {deterministic_verdict.label.lower()}",
        },
    }


def describe_error(reason: str) -> dict[str, Any]:
    return {"headline": Decision.ERROR.label, "reason": reason, "colour": LOOKS[Decision.ERROR][0]}


def _request() -> dict[str, Any]:
    """Return the controls' values as the browser last sent them."""
    return st.session_state.get("stage", {}).get("request") or {}


def _on_axis(probability: ArrayLike) -> Any:
    """Return where probabilities lie along the histogram's axis, from 0 to 1."""
    return np.round(histogram.across(probability), 4).tolist()
