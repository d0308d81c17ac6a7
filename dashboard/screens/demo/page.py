"""Show a room why uncertainty matters. Nothing on this page comes from the clinic's store."""

import streamlit as st

from posterior_pole.dashboard.components.stage.stage import (
    describe_error,
    describe_scene,
    read_controls,
    stage,
)
from posterior_pole.demo.photographs import DemoPhotograph, demo_photographs
from posterior_pole.demo.scene import SceneGrader
from posterior_pole.demo.tradeoff import Tradeoff, shift_thresholds
from posterior_pole.errors import UnreadableFileError


@st.fragment
def show() -> None:
    photographs, scene_grader, tradeoff = _load()
    controls = read_controls()
    shown = next(
        (offered for offered in photographs if offered.name == controls.photograph_name), photographs[0]
    )
    try:
        scene = scene_grader.scene(shown.file, controls.alterations)
    except UnreadableFileError as error:
        description = describe_error(f"{shown.name}: {error.cause}.")
    else:
        description = describe_scene(scene, *scene_grader.verdicts(scene, controls.threshold_shift))
    policy = shift_thresholds(scene_grader.grader.policy, controls.threshold_shift)
    stage(photographs, shown, description, policy, tradeoff)


@st.cache_resource(show_spinner="Loading the model")
def _load() -> tuple[list[DemoPhotograph], SceneGrader, Tradeoff]:
    scene_grader = SceneGrader()
    return demo_photographs(), scene_grader, Tradeoff(scene_grader.grader)
