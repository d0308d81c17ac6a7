"""Alter a photograph as the speaker asks, and grade it with the shipped model."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from posterior_pole.demo.lesions import with_lesions
from posterior_pole.demo.tradeoff import shift_thresholds
from posterior_pole.imaging import degrade
from posterior_pole.imaging.field import lit_part
from posterior_pole.imaging.framing import Frame, frame
from posterior_pole.imaging.heatmap import Heatmap
from posterior_pole.imaging.io.reader import Photograph
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.grader import Grader
from posterior_pole.inference.result import Result
from posterior_pole.options import Method
from posterior_pole.referral.decision import Verdict
from posterior_pole.terms import GRADES, percent

MAX_SPOTS, MAX_NOISE, MAX_BLUR, MIN_BRIGHTNESS, MAX_HAZE = 30, 40, 5, 0.08, 0.9
LESION_POSITIONS = ((0.7, 0.33), (0.62, 0.74), (0.36, 0.76), (0.38, 0.22))


@dataclass(frozen=True)
class Alterations:
    """The strength of each change to the photograph, from 0 to 1, and where the lesions are centred."""

    lesions: float = 0.0
    noise: float = 0.0
    blur: float = 0.0
    darkness: float = 0.0
    haze: float = 0.0
    around: tuple[float, float] = LESION_POSITIONS[0]

    @property
    def spots(self) -> int:
        return round(MAX_SPOTS * self.lesions)


@dataclass(frozen=True, eq=False)
class Scene:
    """An altered photograph, with its results from the Bayesian and the deterministic heads."""

    pixels: Pixels = field(repr=False)
    result: Result
    deterministic: Result
    saliency: Heatmap
    has_simulated_lesions: bool

    @property
    def deterministic_answer(self) -> str:
        """Return what an ordinary classifier would report: its likeliest grade, with that probability."""
        grades = self.deterministic.retinopathy.mean
        return f"{GRADES[grades.argmax()]}, {percent(grades.max())} sure"


class SceneGrader:
    """Grade altered photographs, and cache the last few. Threads may share one."""

    def __init__(self) -> None:
        self.grader = Grader()
        self._deterministic = self.grader.using(Method.DETERMINISTIC)
        self._framed = lru_cache(maxsize=8)(self._frame)
        self.scene = lru_cache(maxsize=8)(self._scene)

    def verdicts(self, scene: Scene, shift: float) -> tuple[Verdict, Verdict]:
        """Return the Bayesian and the deterministic verdict, with the thresholds of both shifted alike."""
        return (
            shift_thresholds(self.grader.policy, shift).decide(scene.result.inputs),
            shift_thresholds(self._deterministic.policy, shift).decide(scene.deterministic.inputs),
        )

    def _frame(self, file: Path) -> Frame:
        return frame(file, replace(self.grader.model.card.framing, quality=None))

    def _scene(self, file: Path, alterations: Alterations) -> Scene:
        original, framing = self._framed(file), self.grader.model.card.framing
        pixels = altered(original.pixels, alterations)
        framed = frame(file if np.array_equal(pixels, original.pixels) else Photograph(pixels), framing)
        # Framing enlarged a small photograph, which must still count as too small.
        flaws = replace(
            framed.flaws, tiny=original.flaws.tiny, coarse=original.flaws.coarse or framed.flaws.coarse
        )
        whole = replace(framed.placement, photograph=framed.placement.frame)
        result = self.grader.assess(
            self.grader.embed_frames([replace(framed, flaws=flaws, placement=whole)])[0]
        )
        deterministic, saliency = self._deterministic.regrade(result), self.grader.explain(result)
        return Scene(framed.pixels, result, deterministic, saliency, alterations.spots > 0)


def altered(framed: Pixels, alterations: Alterations) -> Pixels:
    """Apply the changes in the order of retina, lens, flash and sensor. The surround stays black."""
    pixels = with_lesions(framed, alterations.around, alterations.spots)
    pixels = degrade.haze(pixels, MAX_HAZE * alterations.haze)
    if alterations.blur:
        pixels = degrade.defocus(pixels, MAX_BLUR * alterations.blur)
    pixels = degrade.darken(pixels, MIN_BRIGHTNESS**alterations.darkness)
    if alterations.noise:
        pixels = degrade.add_noise(pixels, MAX_NOISE * alterations.noise, np.random.default_rng(0))
    return np.asarray(cv2.copyTo(pixels, lit_part(framed).view(np.uint8), framed.copy()))
