"""Choose the model for each camera. A retrained one grades only the cameras on which it was compared.

Any other camera goes to the latest earlier activation that may grade it, and last to the default model.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path

from posterior_pole.cameras.cleaning import with_profile
from posterior_pole.cameras.coverage import may_grade
from posterior_pole.cameras.profile import Profile
from posterior_pole.cameras.signature import Signature
from posterior_pole.clinic.cameras.registry import cameras, signatures_of_case, signatures_of_file
from posterior_pole.clinic.grading.active_model import model_for, model_path
from posterior_pole.clinic.grading.features import embeddings_for
from posterior_pole.clinic.grading.threshold_versions import as_applied
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import UnreadableFileError
from posterior_pole.inference.embedding import Embedding
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.inference.grader import Grader
from posterior_pole.inference.result import Failure, Result


@dataclass(frozen=True, eq=False)
class CameraModels:
    """This grades with `first` wherever that may grade, and with the models under it elsewhere."""

    store: Store
    first: FeatureGrader
    under: Sequence[str]
    """These are the other models to try, in order. The last may grade every camera."""
    prepare: Callable[[FeatureGrader], FeatureGrader] = lambda grader: grader
    _loaded: dict[str, FeatureGrader] = field(default_factory=dict)

    def grader_for(self, signatures: Sequence[Signature]) -> FeatureGrader:
        if may_grade(self.first.model.folder, signatures):
            return self.first
        path = model_path(self.store, model_for(self.store, signatures, self.under))
        if path not in self._loaded:
            grader = _feature_grader(path)
            self._loaded[path] = self.prepare(grader if self._shares_features(grader) else _grader(path))
        return self._loaded[path]

    def outcomes(self, case_ids: Collection[int]) -> Iterator[tuple[int, Result | Failure, FeatureGrader]]:
        """Yield each case's id with its outcome and the grader that gave it, leaving out deleted cases."""
        applied = as_applied(self.store, self.first)  # Its thresholds say which cases are close calls.
        for case_id, embedding in embeddings_for(self.store, applied, case_ids):
            grader = self.first
            if not isinstance(embedding, UnreadableFileError):
                with self.store.reading() as database:
                    signatures = signatures_of_case(database, case_id)
                grader = self.grader_for(signatures)
                if grader is not self.first and (
                    other := self._to_embed_again(embedding, as_applied(self.store, grader))
                ):
                    embedding = dict(embeddings_for(self.store, other, [case_id])).get(case_id, embedding)
            yield case_id, grader.outcome_of(embedding), grader

    def outcomes_of_files(
        self,
        files: Sequence[Path],
        embeddings: Iterable[Embedding | UnreadableFileError],
        profiles: Mapping[str, Profile],
    ) -> Iterator[Result | Failure]:
        """Grade files that are not cases, which `first` has embedded, as the dashboard would choose.

        `profiles` holds, by version, those by which the embeddings were cleaned.
        """
        known = cameras(self.store)
        for file, embedding in zip(files, embeddings, strict=True):
            grader = self.first
            if isinstance(embedding, Embedding) and embedding.camera:
                grader = self.grader_for(signatures_of_file(known, embedding.camera))
                if grader is not self.first and (other := self._to_embed_again(embedding, grader)):
                    profile = profiles[embedding.dust.profile] if embedding.dust else None
                    (embedding,) = other.embed_with([file], partial(with_profile, profile))
            yield grader.outcome_of(embedding)

    def _to_embed_again(self, embedding: Embedding, grader: FeatureGrader) -> Grader | None:
        """Return what must embed a photograph again, if `first`'s features will not do for this grader."""
        if isinstance(grader, Grader):
            return grader
        if isinstance(self.first, Grader) and grader.is_close_call(embedding):
            return self.first.without_int8()
        return None

    def _shares_features(self, other: FeatureGrader) -> bool:
        return other.model.extractor == self.first.model.extractor and not other.predictor.needs_pixels


_feature_grader = lru_cache(maxsize=4)(FeatureGrader)
_grader = lru_cache(maxsize=1)(Grader)
