"""Describe a photograph's saliency maps for the viewer."""

from posterior_pole.clinic.grading.results import StoredResult
from posterior_pole.dashboard.web.previews import inline_map
from posterior_pole.inference.saliency.targets import TARGETS, target_named
from posterior_pole.models.card import GRADE
from posterior_pole.options import MapMethod, Method


def target_labels(stored: StoredResult) -> list[tuple[str, str]]:
    """Return the name and label of each grade and finding that this result's model can explain."""
    tasks = {GRADE, *stored.result.findings} - {"not_fundus"}
    return [(name, target.label) for name, target in TARGETS.items() if target.task in tasks]


def describe_map(
    stored: StoredResult, disagreement: bool, target: str, method: Method, map_method: MapMethod
) -> dict[str, str]:
    """Return the map of the evidence for a target, or of where the draws disagree about it."""
    grader = stored.feature_grader(method)
    if not disagreement:
        heatmap = grader.explain(stored.result, target, map_method)
        legend = "Cyan marks what the model relied on, fainter if less likely. It does not outline lesions."
    else:
        heatmap = grader.disagreement(stored.result, target)
        legend = "Violet marks where the model's repeated estimates disagree."
        if grader.method is Method.DETERMINISTIC:
            legend = "This method makes a single estimate, so there is no disagreement to show."
    alt = f"Map of {'disagreement' if disagreement else 'evidence'}: {target_named(target).label}"
    return {"picture": inline_map(heatmap), "alt": alt, "legend": legend}
