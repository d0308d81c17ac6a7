"""A photograph as the speaker has altered it, and what the shipped model really says of it."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from posterior_pole.demo.lesions import with_lesions
from posterior_pole.demo.tradeoff import shifted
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

MOST_SPOTS, MOST_NOISE, MOST_BLUR, LEAST_LIGHT, MOST_HAZE = 30, 40, 5, 0.08, 0.9
PLACES = ((0.7, 0.33), (0.62, 0.74), (0.36, 0.76), (0.38, 0.22))


@dataclass(frozen=True)
class Alterations:
    """Each from 0 to 1."""

    lesions: float = 0.0
    noise: float = 0.0
    blur: float = 0.0
    darkness: float = 0.0
    haze: float = 0.0
    around: tuple[float, float] = PLACES[0]

    @property
    def spots(self) -> int:
        return round(MOST_SPOTS * self.lesions)


@dataclass(frozen=True, eq=False)
class Scene:
    pixels: Pixels = field(repr=False)
    result: Result
    single: Result
    """The deterministic head's."""
    saliency: Heatmap

    @property
    def single_answer(self) -> str:
        """All that a plain classifier would say."""
        grades = self.single.retinopathy.mean
        return f"{GRADES[grades.argmax()]}, {percent(grades.max())} sure"


class Studio:
    """Threads may share it."""

    def __init__(self) -> None:
        self.grader = Grader()
        self._deterministic = self.grader.using(Method.DETERMINISTIC)
        self._framed = lru_cache(maxsize=8)(self._framed_anew)
        self.scene = lru_cache(maxsize=8)(self._scene)

    def verdicts(self, scene: Scene, shift: float) -> tuple[Verdict, Verdict]:
        """The Bayesian and the deterministic one, with the thresholds of each shifted alike."""
        return (
            shifted(self.grader.policy, shift).decide(scene.result.inputs),
            shifted(self._deterministic.policy, shift).decide(scene.single.inputs),
        )

    def _framed_anew(self, file: Path) -> Frame:
        return frame(file, replace(self.grader.model.card.framing, quality=None))

    def _scene(self, file: Path, alterations: Alterations) -> Scene:
        original, framing = self._framed(file), self.grader.model.card.framing
        pixels = altered(original.pixels, alterations)
        framed = frame(file if np.array_equal(pixels, original.pixels) else Photograph(pixels), framing)
        # Framing has enlarged a small picture, which is no better for that.
        flaws = replace(
            framed.flaws, tiny=original.flaws.tiny, coarse=original.flaws.coarse or framed.flaws.coarse
        )
        whole = replace(framed.placement, photograph=framed.placement.frame)
        result = self.grader.assess(
            self.grader.embed_frames([replace(framed, flaws=flaws, placement=whole)])[0]
        )
        return Scene(framed.pixels, result, self._deterministic.regrade(result), self.grader.explain(result))


def altered(framed: Pixels, alterations: Alterations) -> Pixels:
    """In the order that light meets them: retina, lens, flash and sensor. The surround stays black."""
    pixels = with_lesions(framed, alterations.around, alterations.spots)
    pixels = degrade.haze(pixels, MOST_HAZE * alterations.haze)
    pixels = degrade.defocus(pixels, MOST_BLUR * alterations.blur) if alterations.blur else pixels
    pixels = degrade.darken(pixels, LEAST_LIGHT**alterations.darkness)
    pixels = (
        degrade.add_noise(pixels, MOST_NOISE * alterations.noise, np.random.default_rng(0))
        if alterations.noise
        else pixels
    )
    return np.asarray(cv2.copyTo(pixels, lit_part(framed).view(np.uint8), framed.copy()))
