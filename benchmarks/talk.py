"""Grade the talk's steps, and sweep its lesions' places and its pairs of sliders, for docs/demo.md.

python benchmarks/talk.py
"""

from collections import Counter
from itertools import product

import numpy as np
from report import print_table

from posterior_pole import Decision
from posterior_pole.demo.alterations import Alterations
from posterior_pole.demo.photographs import HEALTHY
from posterior_pole.demo.scene import SceneGrader
from posterior_pole.demo.steps import STEPS

GRID = (0.1, 0.3, 0.5, 0.7, 0.9)
PLACES = [place for place in product(GRID, GRID) if np.hypot(*np.subtract(place, 0.5)) < 0.5]
DAMAGE = list(product(("noise", "blur", "darkness", "haze"), (0.25, 0.5, 0.75, 1)))
AMOUNTS = (0.05, 0.1, 0.2, 0.5)


def step_row(scene_grader: SceneGrader, name: str) -> dict[str, object]:
    scene = scene_grader.scene(HEALTHY.file, STEPS[name])
    outlined = scene_grader.lesions(scene).found if scene.result.verdict.gradable else None
    return {
        "step": name,
        "decision": scene.result.decision,
        "referable": scene.result.referable,
        "cataract": scene.result.cataract,
        "deterministic": scene.deterministic_answer,
        "its decision": scene.deterministic.decision,
        "outlines, confident or not": outlined and dict(Counter(one.confident for one in outlined)),
        "precision": scene.result.precision,
    }


def sweep_row(scene_grader: SceneGrader, amount: float) -> dict[str, object]:
    def decide(**changes) -> Decision:
        return scene_grader.scene(HEALTHY.file, Alterations(amount, **changes)).result.decision

    by_place = Counter(str(decide(around=place)) for place in PLACES)
    by_damage = {f"{name} {strength}": decide(**{name: strength}) for name, strength in DAMAGE}
    return {
        "lesions": amount,
        f"at {len(PLACES)} places": dict(by_place),
        f"under {len(DAMAGE)} kinds of damage": dict(Counter(map(str, by_damage.values()))),
        "cleared under": [damage for damage, one in by_damage.items() if one is Decision.ROUTINE],
    }


if __name__ == "__main__":
    scene_grader = SceneGrader()
    print_table("Steps", [step_row(scene_grader, name) for name in STEPS])
    print_table("Sweeps", [sweep_row(scene_grader, amount) for amount in AMOUNTS])
