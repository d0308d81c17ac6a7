"""Grade an altered photograph with the shipped model."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from posterior_pole.cameras.cleaning import observed
from posterior_pole.cameras.painting import rings, specks_shown
from posterior_pole.cameras.profile import Profile
from posterior_pole.demo.alterations import Alterations, altered
from posterior_pole.demo.dust import DustyCamera
from posterior_pole.demo.lesions import Point
from posterior_pole.demo.photographs import HEALTHY
from posterior_pole.demo.tradeoff import shift_thresholds
from posterior_pole.imaging.framing import Frame, Framing, frame
from posterior_pole.imaging.heatmap import Heatmap
from posterior_pole.imaging.io.reader import Photograph, read
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.grader import Grader
from posterior_pole.inference.lesions.found import Lesions
from posterior_pole.inference.result import Result
from posterior_pole.options import Method
from posterior_pole.referral.decision import Verdict
from posterior_pole.terms import GRADES, percent


@dataclass(frozen=True, eq=False)
class Scene:
    """An altered photograph, with its results from the Bayesian and the deterministic heads."""

    pixels: Pixels = field(repr=False)
    result: Result
    deterministic: Result
    saliency: Heatmap
    profile: Profile | None = None
    specks: list[tuple[float, float, float]] = field(default_factory=list)
    """These are the x, y and radius of each speck that the profile left out, in shares of the picture."""

    @property
    def deterministic_answer(self) -> str:
        """Return what an ordinary classifier would report: its likeliest grade, with that probability."""
        grades = self.deterministic.retinopathy.mean
        return f"{GRADES[grades.argmax()]}, {percent(grades.max())} sure"


@dataclass(frozen=True, eq=False)
class _Original:
    shown: Frame
    scene: Scene

    @property
    def disc(self) -> Point | None:
        anatomy = self.scene.result.anatomy
        return (anatomy.disc.x, anatomy.disc.y) if anatomy and anatomy.disc else None


class SceneGrader:
    """Grade altered photographs, and cache the last few. Threads may share one."""

    def __init__(self) -> None:
        self.grader = Grader()
        self._framing = self.grader.model.card.framing
        self._deterministic = self.grader.using(Method.DETERMINISTIC)
        self._original = lru_cache(maxsize=8)(self._read)
        self.scene = lru_cache(maxsize=16)(self._scene)
        self.lesions = lru_cache(maxsize=1)(self._lesions)  # Their maps take 26 MB.
        self._camera = ThreadPoolExecutor(1).submit(DustyCamera.learnt_from, self._shown(HEALTHY.file).pixels)

    @property
    def dusty_camera(self) -> DustyCamera:
        return self._camera.result()

    def verdicts(self, scene: Scene, shift: float) -> tuple[Verdict, Verdict]:
        """Return the Bayesian and the deterministic verdict, with the thresholds of both shifted alike."""
        return (
            shift_thresholds(self.grader.policy, shift).decide(scene.result.inputs),
            shift_thresholds(self._deterministic.policy, shift).decide(scene.deterministic.inputs),
        )

    def _shown(self, file: Path) -> Frame:
        """Frame a photograph for the room: at twice the model's size, if it has the pixels for that."""
        side = self._framing.side
        photograph = read(file, at_least=2 * side)
        is_large = min(photograph.pixels.shape[:2]) >= 1.5 * side
        return frame(file, Framing(2 * side if is_large else side, quality=None))

    def _read(self, file: Path) -> _Original:
        shown, framed = self._shown(file), frame(file, self._framing)
        on_shown = replace(framed.placement, photograph=framed.placement.frame)
        scene = self._graded(shown.pixels, replace(framed, placement=on_shown))
        return _Original(replace(shown, flaws=framed.flaws), scene)

    def _scene(self, file: Path, alterations: Alterations) -> Scene:
        original = self._original(file)
        pixels = altered(original.shown.pixels, alterations, original.disc)
        if np.array_equal(pixels, original.shown.pixels):
            return original.scene
        profile, specks = self.dusty_camera.profile if alterations.profile else None, []
        if profile:
            seen = observed(Photograph(pixels), self._framing, profile)
            framed, specks = seen.cleaned(), rings(seen.observation, specks_shown(profile, seen.observation))
        else:
            framed = frame(Photograph(pixels), self._framing)
        # Framing enlarged a small photograph, which must still count as too small.
        before = original.shown.flaws
        flaws = replace(
            framed.flaws,
            tiny=before.tiny,
            coarse=before.coarse or framed.flaws.coarse,
            wide_field=before.wide_field,
        )
        return replace(self._graded(pixels, replace(framed, flaws=flaws)), profile=profile, specks=specks)

    def _graded(self, shown: Pixels, framed: Frame) -> Scene:
        result = self.grader.assess(self.grader.embed_frames([framed])[0])
        return Scene(shown, result, self._deterministic.regrade(result), self.grader.explain(result))

    def _lesions(self, scene: Scene) -> Lesions:
        return self.grader.lesions_of(Photograph(scene.pixels), scene.result, scene.profile)


shared_scene_grader = cache(SceneGrader)
