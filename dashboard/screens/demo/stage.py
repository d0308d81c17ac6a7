"""The demo's one screen. The browser holds the controls, and is sent the scene that they ask for."""

from typing import Any

import numpy as np
import streamlit as st

from posterior_pole.dashboard.components import component
from posterior_pole.dashboard.ui.badges import LOOKS
from posterior_pole.dashboard.web.previews import inline, inline_map
from posterior_pole.demo.pictures import Picture, offered
from posterior_pole.demo.scene import PLACES, Alterations, Studio
from posterior_pole.demo.tradeoff import CONDITION, Tradeoff, shifted
from posterior_pole.errors import UnreadableFileError
from posterior_pole.inference import histogram
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.policy import Policy
from posterior_pole.referral.reasons import NEXT_STEP
from posterior_pole.terms import NOTICE

SLIDERS = ("lesions", "noise", "blur", "darkness", "haze")


@st.cache_resource(show_spinner="Loading the model")
def _ready() -> tuple[list[Picture], Studio, Tradeoff]:
    studio = Studio()
    return offered(), studio, Tradeoff(studio.grader)


@st.fragment
def stage() -> None:
    pictures, studio, trade = _ready()
    asked = st.session_state.get("stage", {}).get("asked") or {}
    picture = next((one for one in pictures if one.name == asked.get("picture")), pictures[0])
    policy = shifted(studio.grader.policy, shift := asked.get("threshold", 0))
    alterations = Alterations(
        **{name: asked.get(name, 0) for name in SLIDERS}, around=tuple(asked.get("around", PLACES[0]))
    )
    data = {
        "asked": asked,
        "names": [one.name for one in pictures],
        "picture": picture.name,
        "places": PLACES,
        "credit": picture.credit,
        "notice": NOTICE,
        "scene": _scene(studio, picture, alterations, shift),
        "axis": {
            "bins": len(histogram.CENTRES),
            "ticks": [[_across(probability), words] for probability, words in histogram.TICKS.items()],
            "look": _across(policy.possible_retinopathy),
            "refer": _across(policy.refer),
        },
        "trade": _trade(trade, policy),
    }
    component("stage")(key="stage", data=data, on_asked_change=lambda: None)


def _scene(studio: Studio, picture: Picture, alterations: Alterations, shift: float) -> dict[str, Any]:
    try:
        scene = studio.scene(picture.file, alterations)
    except UnreadableFileError as error:
        reason = f"{picture.name}: {error.cause}."
        return {"headline": Decision.ERROR.label, "reason": reason, "colour": LOOKS[Decision.ERROR][0]}
    verdict, gated = studio.verdicts(scene, shift)
    needs_grading = verdict.decision in NEXT_STEP
    posterior = {
        "draws": _across(scene.result.referable.draws),
        "referable": str(scene.result.referable),
        "trusted": verdict.gradable,
        "single": {
            "at": _across(scene.single.referable.mean),
            "answer": scene.single_answer,
            "gated": gated.label,
        },
    }
    return {
        "headline": "A person must look" + " first" * verdict.priority if needs_grading else verdict.label,
        "reason": f"{verdict.decision.label}. " * needs_grading + verdict.reason,
        "colour": LOOKS[verdict.decision][0],
        "photograph": inline(scene.pixels),
        "simulated": alterations.spots > 0,
    } | ({} if verdict.decision is Decision.NOT_FUNDUS else posterior | {"map": inline_map(scene.saliency)})


def _trade(trade: Tradeoff, policy: Policy) -> dict[str, str]:
    counts = trade.counts(policy)
    return {
        "threshold": f"{policy.refer:.0%}",
        "referred": f"{counts.referred:.0f}",
        "looked": f"{counts.needs_grading:.0f}",
        "missed": f"{counts.missed:.1f}",
        "basis": f"Per 1,000 eyes, {CONDITION.usual_prevalence:.0%} referable; from "
        f"{len(trade.population.table):,} test photographs",
    }


def _across(probability: Any) -> Any:
    """Along the histogram's axis, from 0 to 1."""
    return np.round(histogram.across(probability), 4).tolist()
