"""The one entry point for grading."""

import copy
import os
from collections.abc import Iterable, Iterator
from typing import Self

from posterior_pole.errors import ModelError, UnreadableFileError
from posterior_pole.imaging.framing import frame
from posterior_pole.imaging.heatmap import Heatmap
from posterior_pole.imaging.reading import Source
from posterior_pole.inference.embedding import Embedding, embed, embed_frames
from posterior_pole.inference.predictor import Predictor
from posterior_pole.inference.result import Failure, Result
from posterior_pole.inference.runtime import open_runtime
from posterior_pole.inference.targets import TARGETS
from posterior_pole.models.bundle import Model
from posterior_pole.models.pooling import pool
from posterior_pole.options import DEFAULT_DRAWS, DEFAULT_MODEL, Device, MapMethod, Method
from posterior_pole.referral.decision import Decision, Verdict
from posterior_pole.referral.policy import Policy


class Grader:
    """Grades photographs with one method of one model. Threads may share it.

    `method` and `policy` default to those in the model's card. `half=False` forces fp32.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        method: str | None = None,
        draws: int = DEFAULT_DRAWS,
        policy: Policy | None = None,
        device: Device = "auto",
        half: bool = True,
    ) -> None:
        self.model = Model.load(model)
        self.draws = draws
        self._choose(method or self.model.card.default_method, policy)
        self.runtime = open_runtime(self.model.trunk, self.model.card.framing.side, device, half)

    def using(self, method: str, policy: Policy | None = None) -> Self:
        """A grader for another method of the same model, which shares this one's trunk."""
        other = copy.copy(self)
        other._choose(method, policy)
        return other

    def _choose(self, method: str, policy: Policy | None) -> None:
        methods = self.model.card.methods
        if method not in methods:
            raise ModelError(f"{self.model.name}: it has no method {method!r}; choose {', '.join(methods)}")
        self.method = Method(method)
        self.policy = policy or methods[self.method].policy
        self.name = f"{self.model.name}/{self.method}@{self.model.version}"
        if self.policy != methods[self.method].policy:
            self.name += "+own-thresholds"
        self._predictor = Predictor(self.model.space, self.model.heads[self.method], self.draws)

    def grade(self, source: Source) -> Result:
        """Grade one photograph, or raise `UnreadableFileError`."""
        return self._judge(embed_frames([frame(source, self.model.card.framing)], self.runtime)[0])

    def grade_all(self, sources: Iterable[Source]) -> Iterator[Result | Failure]:
        """An outcome for each source, in order, as it is ready; a file that cannot be read stops nothing."""
        if isinstance(sources, str | os.PathLike):
            raise TypeError("grade_all takes many photographs; for a folder, pass find_photographs([folder])")
        for one in embed(sources, self.model.card.framing, self.runtime):
            if isinstance(one, UnreadableFileError):
                yield Failure(one.name, self.name, Verdict(Decision.ERROR, (one.cause,)), str(one))
            else:
                yield self._judge(one)

    def regrade(self, result: Result) -> Result:
        """This grader's answer for a photograph that one with the same trunk has graded."""
        return self._judge(result.embedding)

    def explain(self, result: Result, target: str = "retinopathy", method: MapMethod = "hirescam") -> Heatmap:
        """Where this grader finds evidence for the target. The map peaks at the target's probability."""
        from posterior_pole.inference.gradcam import evidence_map

        if target not in TARGETS:
            raise ValueError(f"target is {target!r}; choose one of {', '.join(TARGETS)}")
        cells = evidence_map(result.embedding.feature_map, self._predictor, TARGETS[target], method)
        return Heatmap(cells, result.embedding.placement)

    def _judge(self, embedding: Embedding) -> Result:
        prediction = self._predictor(pool(embedding.feature_map))
        return Result(
            name=embedding.name,
            model=self.name,
            verdict=self.policy.decide(prediction.evidence(embedding.flaws)),
            retinopathy=prediction.retinopathy,
            referable=prediction.referable,
            findings=prediction.findings,
            unfamiliarity=prediction.unfamiliarity,
            embedding=embedding,
        )
