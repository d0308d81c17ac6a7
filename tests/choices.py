"""Preview and confirm, in one call, a change that a clinic makes in the dashboard."""

from posterior_pole.clinic.grading.activation import change_model, preview_activation, preview_roll_back
from posterior_pole.clinic.grading.threshold_versions import apply_thresholds, preview_thresholds


def apply(store, grader, policy, name="Winter"):
    apply_thresholds(store, grader, preview_thresholds(store, grader, policy), name, "Me")


def activate(store, model):
    change_model(store, preview_activation(store, model), "Me", "For a test")


def roll_back(store):
    change_model(store, preview_roll_back(store), "Me", "For a test")
