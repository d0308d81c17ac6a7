"""Keep a copy of each model that a clinic uses, so that its cases open after an upgrade or a retraining."""

import tempfile
from pathlib import Path

from posterior_pole.clinic.grading.active_model import MODELS
from posterior_pole.clinic.store.database import Store
from posterior_pole.disk import DRAFT, flush_folder, make_folder, move, write_atomically
from posterior_pole.models.bundle import Model


def store_model(store: Store, model: Model) -> str:
    """Copy the model into the store unless it is there, and return its folder under `MODELS`."""
    name = f"{model.version}/{model.name}"
    folder = store.folder / MODELS / name
    if folder.exists():
        return name
    with store.user_errors():
        make_folder(folder.parent)
        with tempfile.TemporaryDirectory(prefix=DRAFT, dir=folder.parent) as scratch:
            draft = Path(scratch, "model")
            model.save(draft)
            for predictions in model.folder.glob("*.parquet") if model.folder else ():
                write_atomically(draft / predictions.name, predictions.read_bytes())
            try:
                move(draft, folder)
            except OSError:
                if not folder.exists():  # Otherwise another process has just stored it.
                    raise
        flush_folder(folder.parent)
    return name
