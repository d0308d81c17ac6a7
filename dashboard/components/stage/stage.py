"""Draw the demo in the browser, and read its controls."""

import base64
from dataclasses import asdict
from typing import Any

import numpy as np
import simplejpeg
import streamlit as st

from posterior_pole.dashboard.components import component
from posterior_pole.dashboard.components.histograms.histograms import (
    HISTOGRAM_PARTS,
    describe_histograms,
    on_axis,
)
from posterior_pole.dashboard.components.stage.controls import Controls
from posterior_pole.dashboard.ui.badges import colour_of
from posterior_pole.dashboard.ui.text import counted
from posterior_pole.dashboard.web.demo_routes import OUTLINES
from posterior_pole.dashboard.web.previews import inline_map
from posterior_pole.demo.alterations import LESION_POSITIONS
from posterior_pole.demo.dust import DustyCamera
from posterior_pole.demo.photographs import demo_photographs
from posterior_pole.demo.scene import Scene, SceneGrader
from posterior_pole.demo.steps import STEPS
from posterior_pole.demo.tradeoff import CONDITION, Tradeoff
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference import histogram
from posterior_pole.inference.histogram_rows import cataract_row, has_probabilities, retinopathy_rows
from posterior_pole.inference.posterior import Probability
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.policy import Policy
from posterior_pole.terms import GRADES, NOTICE

CLOSE_UPS = 5


def read_controls() -> Controls:
    """Return the controls' values as the browser last sent them."""
    return Controls.model_validate(st.session_state.get("stage", {}).get("request") or {})


def stage(controls: Controls, scene: dict[str, Any], policy: Policy, tradeoff: Tradeoff) -> None:
    """Draw the demo. `scene` comes from `describe_scene` or `describe_error`."""
    counts = tradeoff.counts(policy)
    data = {
        "request": controls.model_dump(),
        "names": [photograph.name for photograph in demo_photographs()],
        "picture": controls.photograph.name,
        "steps": [[name, asdict(alterations)] for name, alterations in STEPS.items()],
        "lesionPositions": LESION_POSITIONS,
        "outlinesUrl": OUTLINES,
        "footer": f"{NOTICE} {controls.photograph.credit}",
        "scene": scene,
        "axis": {
            "bins": len(histogram.CENTRES),
            "ticks": [[on_axis(probability), label] for probability, label in histogram.TICKS.items()],
            "review": on_axis(policy.possible_retinopathy),
            "refer": on_axis(policy.refer),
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
    parts = (*HISTOGRAM_PARTS, "outlines/outlines", "stage/posterior", "stage/marks")
    component("stage", *parts)(key="stage", data=data, on_request_change=lambda: None)


def describe_scene(scene_grader: SceneGrader, controls: Controls) -> dict[str, Any]:
    """Grade what the controls ask for, or raise `UnreadableFileError`."""
    file, alterations = controls.photograph.file, controls.alterations
    scene = scene_grader.scene(file, alterations)
    verdict, deterministic_verdict = scene_grader.verdicts(scene, controls.threshold)
    described = {
        "headline": verdict.label,
        "reason": verdict.reason,
        "colour": colour_of(verdict.decision, verdict.priority),
        "photograph": _inline(scene.pixels),
        "simulated": f"Simulated: {', '.join(alterations.names)}" if alterations.names else "",
        "hasOutlines": verdict.gradable,
        "dust": scene.profile and _describe_dust(scene, scene_grader.dusty_camera),
    }
    if not has_probabilities(scene.result):
        return described
    result, deterministic, policy = scene.result, scene.deterministic, scene_grader.grader.policy
    rows = [*retinopathy_rows(result, policy)[: len(GRADES)], cataract_row(result, policy)]
    before = scene_grader.scene(file, alterations.undamaged)
    return described | {
        "map": inline_map(scene.saliency),
        "draws": on_axis(result.referable.draws),
        "interval": on_axis(result.referable.interval()),
        "referable": str(result.referable),
        "caption": "Mean and 95% interval" if verdict.gradable else "The photograph allows no grade",
        "undamaged": None if before is scene else _describe_undamaged(before.result.referable),
        "histograms": describe_histograms(rows),
        "deterministic": {
            "position": on_axis(deterministic.referable.mean),
            "rows": on_axis([*deterministic.retinopathy.mean, deterministic.cataract.mean]),
            "answer": scene.deterministic_answer,
            "decision": f"With our checks and thresholds: {deterministic_verdict.label.lower()}",
        },
    }


def describe_error(reason: str) -> dict[str, Any]:
    return {"headline": Decision.ERROR.label, "reason": reason, "colour": colour_of(Decision.ERROR)}


def _describe_undamaged(referable: Probability) -> dict[str, Any]:
    return {"draws": on_axis(referable.draws), "text": f"Undamaged: {referable}"}


def _describe_dust(scene: Scene, camera: DustyCamera) -> dict[str, Any]:
    found = counted(len(camera.profile.specks), "speck")
    return {
        "specks": scene.specks,
        "closeUps": [_inline(pixels) for pixels in camera.close_ups[:CLOSE_UPS]],
        "text": f"This camera shows {found} at the same place in {camera.profile.photographs} other "
        f"photographs. {'The ringed spot is left out.' if scene.specks else 'Nothing is left out here.'}",
    }


def _inline(pixels: Pixels) -> str:
    """Return a data URL. It is sent at every step of a slider, so it is smaller than a reviewer's preview."""
    jpeg = simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), 88, colorsubsampling="420", fastdct=True)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
