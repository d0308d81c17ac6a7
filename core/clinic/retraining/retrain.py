"""Retrain on a clinic's signed cases and label tables, and never on a model's own decisions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posterior_pole.clinic.grading.active_model import MODELS, active, model_path
from posterior_pole.clinic.grading.threshold_versions import as_applied
from posterior_pole.clinic.retraining.datasets import SIGNED, dataset_of
from posterior_pole.clinic.retraining.label_tables import uploaded_table
from posterior_pole.clinic.retraining.runs import Run
from posterior_pole.clinic.retraining.verification import verification_bias
from posterior_pole.clinic.store.database import Store
from posterior_pole.disk import remove_file
from posterior_pole.errors import PosteriorPoleError
from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.jobs import JobProcess
from posterior_pole.labels.splits import VAL_EVERY, patients, with_splits
from posterior_pole.models.bundle import CHECKPOINT, Model, pack_heads
from posterior_pole.models.history import TrainingHistory
from posterior_pole.models.shipped import SHIPPED
from posterior_pole.options import DEFAULT_MODEL, Recipe
from posterior_pole.terms import GATES
from posterior_pole.training.retrain.splits import Splits


def training_dataset(
    store: Store, keys: Sequence[str], grader: FeatureGrader | None = None
) -> FeatureDataset:
    """Join the sources. A patient who is in two of them counts once, and a sign-off wins over a table."""

    def with_split_and_source(key: str) -> FeatureDataset:
        cases = dataset_of(store, key, grader)
        table = cases.table
        if key == SIGNED:  # The split depends on the patient alone, so a held-out patient stays held out.
            table = table.assign(
                split=np.where(table["patient"] % VAL_EVERY == 0, "val", "train"), source="clinic"
            )
        table = with_splits(table.astype({"patient": str}))
        return replace(cases, table=table.replace({"source": {"": f"table {keys.index(key) + 1}"}}))

    joined, *others = map(with_split_and_source, sorted(keys, key=lambda key: key != SIGNED))
    for cases in others:
        patient = patients(cases.table)
        repeated = TrainingHistory(joined.perceptual_hashes, {}).was_trained_on(cases.perceptual_hashes)
        joined += cases.where(~patient.isin(patient[repeated]))
    return joined


def planned_splits(store: Store, keys: Sequence[str]) -> Splits:
    """Return the training and validation sets that a run on these sources would use now."""
    base, old = base_and_old(store)
    return Splits.of(training_dataset(store, keys, base), base.model, old.model)


def carry_out(work: JobProcess) -> None:
    """Do the retraining that the job's folder asks for."""
    # The server imports this module, and has no need of torchvision's 170 MB.
    from posterior_pole.training.retrain.pipeline import TrainingData, retrain

    run = Run(work.job.folder)
    store, request = Store(run.folder.parents[2]), run.request
    for file in run.output.glob("*"):  # An earlier attempt may have been cut short while saving.
        if file.name != CHECKPOINT:
            remove_file(file)
    biased = any(verification_bias(store, key) for key in request.sources)
    base, old = base_and_old(store)
    data = TrainingData.of(training_dataset(store, request.sources, base), biased)
    try:
        retrain(
            data,
            request.recipe,
            request.settings,
            old,
            run.output,
            base=base,
            track=work.track,
            watch=lambda curve: work.tell(curve=list(curve)),
        )
    except OSError, PosteriorPoleError:  # The real cause may be a label table that was removed meanwhile.
        _require_tables(store, request.sources)
        raise
    if request.recipe is not Recipe.HEADS:  # A network reads the pictures, and may have found only some.
        _require_tables(store, request.sources)


def _require_tables(store: Store, keys: Sequence[str]) -> None:
    for key in set(keys) - {SIGNED}:
        uploaded_table(store, key).require_present()


def base_and_old(store: Store) -> tuple[FeatureGrader, FeatureGrader]:
    """Return the model whose heads a run starts from, and the model to beat, which is the active one."""
    old = FeatureGrader(model_path(store, active(store)))
    base = _ancestor(store, old)
    # A paper's network cannot score stored features.
    return base, as_applied(store, base if old.model.card.needs_pixels else old)


def _ancestor(store: Store, grader: FeatureGrader) -> FeatureGrader:
    """Find the default model, of this release or an earlier one, that a model was built on.

    Heads start from that one, so that no case counts twice. Retraining changes neither the trunk nor
    the gates, so they tell which it is.
    """
    if grader.model.name == DEFAULT_MODEL:
        return grader
    for folder in (SHIPPED / DEFAULT_MODEL, *sorted(store.folder.glob(f"{MODELS}/*/{DEFAULT_MODEL}"))):
        if _unchanged_parts(model := Model.load(folder)) == _unchanged_parts(grader.model):
            return FeatureGrader(model)
    return grader


def _unchanged_parts(model: Model) -> tuple[str, str]:
    gates = {method: {gate: heads[gate] for gate in GATES} for method, heads in model.heads.items()}
    return model.extractor, pack_heads(model.space, gates).sha256
