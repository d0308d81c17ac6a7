"""Show a room why uncertainty matters. Nothing on this page comes from the clinic's store."""

import streamlit as st

from posterior_pole.dashboard.components.stage.stage import (
    describe_error,
    describe_scene,
    read_controls,
    stage,
)
from posterior_pole.demo.scene import SceneGrader, shared_scene_grader
from posterior_pole.demo.tradeoff import Tradeoff, shift_thresholds
from posterior_pole.errors import UnreadableFileError


@st.fragment
def show() -> None:
    scene_grader, tradeoff = _load()
    controls = read_controls()
    try:
        scene = describe_scene(scene_grader, controls)
    except UnreadableFileError as error:
        scene = describe_error(f"{controls.photograph.name}: {error.cause}.")
    stage(controls, scene, shift_thresholds(scene_grader.grader.policy, controls.threshold), tradeoff)


@st.cache_resource(show_spinner="Loading the model")
def _load() -> tuple[SceneGrader, Tradeoff]:
    return shared_scene_grader(), Tradeoff(shared_scene_grader().grader)
