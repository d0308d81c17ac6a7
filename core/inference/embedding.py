"""Carry files through reading, framing and the trunk. Grading and training share this one path."""

import hashlib
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import numpy as np
import simplejpeg
from torch import Tensor

from posterior_pole.anatomy.landmarks import Anatomy
from posterior_pole.anatomy.locator import locate
from posterior_pole.cameras.cleaning import AssignProfiles, Attempt, Observed, try_to_observe
from posterior_pole.cameras.signature import Signature, signature_of
from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.framing import Dust, Frame, Framing, Placement, frame
from posterior_pole.imaging.io.reader import Source
from posterior_pole.imaging.perceptual_hash import perceptual_hash
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.imaging.quality import Flaws
from posterior_pole.inference.runtimes.runtime import Runtime
from posterior_pole.inference.runtimes.threads import cores, on_one_core, prefetch
from posterior_pole.models.pooling import pool
from posterior_pole.referral.reasons import NOT_A_NUMBER


@dataclass(frozen=True, eq=False)
class Embedding:
    """This is all that is kept of a photograph once the trunk has seen it, about 0.4 MB."""

    name: str
    extractor: str
    """This names the trunk and framing that made the features, as `Card.extractor` does."""
    feature_map: Tensor = field(repr=False)
    placement: Placement
    flaws: Flaws
    fingerprint: str
    """This is a checksum of the framed pixels, so tags and lossless formats do not change it."""
    perceptual_hash: bytes = field(repr=False)
    pixels: Pixels | None = field(default=None, repr=False)
    """The framed picture is kept only for a model that needs it."""
    camera: Signature | None = None
    dust: Dust | None = None
    anatomy: Anatomy | None = None
    """Features that an earlier release stored have none."""
    thumbnail: bytes = field(default=b"", repr=False)
    """This is the frame as a JPEG, for a notebook to show. Stored features have none."""
    precision: str | None = None
    """This is the trunk's. Features that an earlier release stored have none."""

    @property
    def macula_in_view(self) -> float:
        """Return the probability that the macula is in view, which is taken for granted without anatomy."""
        return self.anatomy.macula_in_view if self.anatomy else 1.0

    @cached_property
    def features(self) -> Tensor:
        with on_one_core():
            return pool(self.feature_map)


@dataclass(frozen=True, eq=False)
class Embedder:
    """This frames photographs and runs one trunk on them. Threads may share it."""

    extractor: str
    framing: Framing
    runtime: Runtime
    keep_pixels: bool = False
    second_pass: Callable[[Embedding, Pixels], Runtime | None] = lambda *_: None
    """This gives a more precise runtime for a photograph that needs one."""

    def embed(
        self, sources: Iterable[Source], assign_profiles: AssignProfiles | None = None
    ) -> Iterator[Embedding | UnreadableFileError]:
        """Yield an embedding or an error per source, in order. Reading, the trunk and the caller overlap.

        Dust is painted out only by the profiles that `assign_profiles` gives.
        """
        size, streams = self.runtime.batch_size, self.runtime.streams
        with closing(self._frames(sources, assign_profiles, most=2 * cores() + size)) as framed:
            batches = iter(lambda: list(islice(framed, size)), [])
            with closing(prefetch(self._embed_batch, batches, streams, most=2 * streams)) as embedded:
                for batch in embedded:
                    yield from batch

    def embed_frames(self, frames: list[Frame], throughput: bool = False) -> list[Embedding]:
        maps = self.runtime([framed.pixels for framed in frames], throughput)
        embeddings = [
            Embedding(
                framed.name,
                self.extractor,
                feature_map,
                framed.placement,
                framed.flaws,
                fingerprint(framed),
                perceptual_hash(framed.pixels),
                framed.pixels if self.keep_pixels else None,
                precision=self.runtime.precision,
                camera=signature_of(framed),
                dust=framed.dust,
                anatomy=_anatomy_of(framed),
                thumbnail=simplejpeg.encode_jpeg(np.ascontiguousarray(framed.pixels), 85, "RGB", "420", True),
            )
            for framed, feature_map in zip(frames, maps, strict=True)
        ]
        return [self._settled(*pair, throughput) for pair in zip(frames, embeddings, strict=True)]

    def _settled(self, framed: Frame, embedding: Embedding, throughput: bool) -> Embedding:
        if runtime := self.second_pass(embedding, framed.pixels):
            (feature_map,) = runtime([framed.pixels], throughput)
            return replace(embedding, feature_map=feature_map, precision=runtime.precision)
        return embedding

    def _frames(
        self, sources: Iterable[Source], assign_profiles: AssignProfiles | None, most: int
    ) -> Generator[Frame | UnreadableFileError]:
        if assign_profiles is None:
            yield from prefetch(self._try_to_frame, sources, cores(), most)
            return
        with closing(prefetch(self._try_to_observe, sources, cores(), most)) as attempts:
            yield from prefetch(_cleaned, assign_profiles(attempts), cores(), most)

    def _try_to_frame(self, source: Source) -> Frame | UnreadableFileError:
        try:
            return frame(source, self.framing)
        except UnreadableFileError as error:
            return UnreadableFileError(error.name, error.cause)  # Its traceback would hold on to pixels.

    def _try_to_observe(self, source: Source) -> tuple[Source, Attempt]:
        return source, try_to_observe(source, self.framing)

    def _embed_batch(self, batch: list[Frame | UnreadableFileError]) -> list[Embedding | UnreadableFileError]:
        frames = [item for item in batch if isinstance(item, Frame)]
        embeddings = map(_finite_or_error, self.embed_frames(frames, throughput=True))
        return [next(embeddings) if isinstance(item, Frame) else item for item in batch]


def fingerprint(framed: Frame) -> str:
    return hashlib.sha256(framed.pixels.tobytes()).hexdigest()


def _anatomy_of(framed: Frame) -> Anatomy | None:
    with on_one_core():
        return locate(framed)


def _cleaned(attempt: Attempt) -> Frame | UnreadableFileError:
    return attempt.cleaned() if isinstance(attempt, Observed) else attempt


def _finite_or_error(embedding: Embedding) -> Embedding | UnreadableFileError:
    """One picture with NaN features would spoil every head that was fitted on it."""
    finite = embedding.features.isfinite().all()
    return embedding if finite else UnreadableFileError(embedding.name, NOT_A_NUMBER)
