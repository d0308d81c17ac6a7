"""The one entry point for grading."""

import os
from collections.abc import Iterable, Iterator

from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.framing import Frame, frame
from posterior_pole.imaging.io.reader import Source
from posterior_pole.inference.embedding import Embedding, embed, embed_frames
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.inference.result import Failure, Result
from posterior_pole.inference.runtimes.runtime import open_runtime
from posterior_pole.options import DEFAULT_MODEL, Device
from posterior_pole.referral.decision import Decision, Verdict
from posterior_pole.referral.policy import Policy


class Grader(FeatureGrader):
    """Grades photographs with one method of one model. Threads may share it.

    `method` and `policy` default to those in the model's card. `half=False` forces fp32.
    `compiled` has CUDA compile the trunk, which only a very long job repays.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        method: str | None = None,
        draws: int | None = None,
        policy: Policy | None = None,
        device: Device = "auto",
        half: bool = True,
        compiled: bool = False,
    ) -> None:
        super().__init__(model, method=method, draws=draws, policy=policy, device=device, half=half)
        self.runtime = open_runtime(self.model.trunk, self.model.card.framing.side, device, half, compiled)

    def grade(self, source: Source) -> Result:
        """Grade one photograph, or raise `UnreadableFileError`."""
        return self.assess(self.embed_frames([frame(source, self.model.card.framing)])[0])

    def embed(self, sources: Iterable[Source]) -> Iterator[Embedding | UnreadableFileError]:
        return embed(
            sources, self.model.card.framing, self.runtime, keep_pixels=self.network_predictor is not None
        )

    def embed_frames(self, frames: list[Frame], throughput: bool = False) -> list[Embedding]:
        return embed_frames(
            frames, self.runtime, keep_pixels=self.network_predictor is not None, throughput=throughput
        )

    def grade_all(self, sources: Iterable[Source]) -> Iterator[Result | Failure]:
        """An outcome for each source, in order, as it is ready; a file that cannot be read stops nothing."""
        if isinstance(sources, str | os.PathLike):
            raise TypeError("grade_all takes many photographs; for a folder, pass find_photographs([folder])")
        for one in self.embed(sources):
            if isinstance(one, UnreadableFileError):
                yield Failure(one.name, self.name, Verdict(Decision.ERROR, (one.cause,)), str(one))
            else:
                yield self.assess(one)
