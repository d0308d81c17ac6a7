"""Make and store scored tables, which are label tables with a model's scores beside each row."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from posterior_pole.errors import ModelError
from posterior_pole.evaluation.dataset import CAMERA, FIELD, FeatureDataset
from posterior_pole.evaluation.visits import stated_eyes
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.inference.network_predictor import cataract_level
from posterior_pole.inference.posterior import CREDIBLE_LEVEL
from posterior_pole.inference.predictor import ModelPredictor
from posterior_pole.inference.summaries import FLAWS, P_MACULA, spreads
from posterior_pole.labels.splits import patients
from posterior_pole.labels.vocabulary import LABELS
from posterior_pole.models.bundle import Model
from posterior_pole.models.history import TrainingHistory
from posterior_pole.options import Method

BATCH = 512
PREDICTIONS = "predictions.parquet"
LABEL_COLUMNS = ["split", "source", "patient", "visit", *LABELS]
LOCATION_COLUMNS = ["file", "case", CAMERA]
ALL = "all cases"


@dataclass(frozen=True, eq=False)
class Predictions:
    """A scored table per method, each of the same rows. `patient` and `visit` are numbers."""

    tables: dict[Method, pd.DataFrame] = field(repr=False)
    learnt: int = 0
    """This counts the photographs left out because the model was trained on their patient."""
    unreadable: tuple[str, ...] = ()
    draws: int | None = None
    """Predictions that an earlier release stored do not say how many draws they rest on."""

    @property
    def rows(self) -> pd.DataFrame:
        return next(iter(self.tables.values()))

    def groups(self) -> dict[str, pd.Series[bool]]:
        """Mark the rows of each data split, and of each source within it. Splits are never pooled."""
        rows = self.rows
        groups: dict[str, pd.Series[bool]] = {}
        for split in ("test", "external", "", "val", "train"):
            within = rows["split"] == split
            sources = sorted(set(rows.loc[within, "source"]))
            name = split or (ALL if within.all() else "no split")
            if sources:
                groups[name] = within
            if len(sources) > 1:
                for source in sources:
                    groups[f"{name}: {source or 'no source'}"] = within & (rows["source"] == source)
        return groups

    def named_groups(self) -> dict[str, str]:
        """Return each group by a name that gives its source, even where its data split has no other."""
        named = {}
        for group, within in self.groups().items():
            sources = set(self.rows.loc[within, "source"])
            is_unnamed = ":" not in group and len(sources) == 1 and sources != {""}
            named[f"{group}: {sources.pop()}" if is_unnamed else group] = group
        return named

    def at(self, index: pd.Index[int]) -> Predictions:
        """Keep these rows, and count the others as learnt."""
        tables = {method: table[table.index.isin(index)] for method, table in self.tables.items()}
        return Predictions(tables, self.learnt + len(self.rows) - len(index), self.unreadable, self.draws)

    @cached_property
    def choosing_part(self) -> str:
        return "val" if {"val"} < set(self.rows["split"].unique()) else "one half of the patients"

    def halves(self) -> tuple[pd.Series[bool], dict[str, pd.Series[bool]]]:
        """Return the rows to choose a threshold on, and the groups of other patients to report it on."""
        rows = self.rows
        if self.choosing_part == "val":
            tuned = rows["split"] == "val"
            return tuned, {name: group for name, group in self.groups().items() if not (group & tuned).any()}
        # A hash keeps each patient in the same half as more cases are signed.
        odd = pd.util.hash_pandas_object(rows["patient"], index=False) % 2 == 1
        return ~odd, {"the other half": odd} if len(rows) else {}


def score(cases: FeatureDataset, grader: FeatureGrader) -> pd.DataFrame:
    return score_with(cases, grader.predictor, cataract_level(grader.model.card))


def score_with(
    cases: FeatureDataset, predictor: ModelPredictor, level: float = CREDIBLE_LEVEL
) -> pd.DataFrame:
    """`level` is that of cataract's credible interval."""
    parts = []
    for start in range(0, max(1, len(cases.table)), BATCH):
        rows = slice(start, start + BATCH)
        pixel_draws = {task: draws[rows] for task, draws in cases.pixel_draws.items()}
        prediction = predictor(cases.features[rows], pixel_draws)
        parts.append(prediction.scores() | spreads(prediction.grades, prediction.findings["cataract"], level))
    scores = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if P_MACULA in cases.table:  # Features that an earlier release stored have no anatomy.
        scores[P_MACULA] = cases.table[P_MACULA].fillna(1).to_numpy(float)
    flaws = pd.DataFrame(list(map(vars, cases.flaws)), columns=FLAWS, dtype=bool)
    return cases.table.assign(**scores, **{name: flaws[name].to_numpy() for name in FLAWS})


def numbered(cases: FeatureDataset) -> FeatureDataset:
    """Number each patient and visit, and drop the columns that scoring does not use."""
    table = cases.table
    patient = table["patient"] if table["patient"].dtype.kind == "i" else patients(table)
    day = table.get("date", pd.Series("", table.index))
    table = table.assign(
        patient=patient, visit=patient.groupby([patient, day], sort=False, dropna=False).ngroup()
    ).assign(eye=stated_eyes(table))
    return replace(
        cases,
        table=table[
            [*LABEL_COLUMNS, "eye", *(name for name in (*LOCATION_COLUMNS, P_MACULA, FIELD) if name in table)]
        ],
    )


def unseen_patients(cases: FeatureDataset, history: TrainingHistory) -> FeatureDataset:
    """Keep those numbered cases whose patient has no picture in the training history."""
    patient = cases.table["patient"]
    return cases.where(~patient.isin(patient[history.was_trained_on(cases.perceptual_hashes)]))


def score_unseen(cases: FeatureDataset, grader: FeatureGrader) -> Predictions:
    """Score the patients whom the model was not trained on, by each of its methods."""
    unseen = unseen_patients(numbered(cases), grader.model.history)
    tables = {method: score(unseen, grader.using(method)) for method in grader.model.card.methods}
    return Predictions(tables, len(cases.table) - len(unseen.table), cases.unreadable, grader.draws)


def store_predictions(scored: Predictions, model: Model, folder: Path) -> None:
    """Save the scores anonymously: shuffled, without file names, and with patients numbered afresh."""
    order = np.random.default_rng(0).permutation(len(scored.rows))
    parts = []
    for method, table in scored.tables.items():
        part = table.iloc[order].drop(columns=LOCATION_COLUMNS, errors="ignore").assign(method=method.value)
        parts.append(part.assign(**{name: pd.factorize(part[name])[0] for name in ("patient", "visit")}))
    whole = pd.concat(parts, ignore_index=True)
    whole = whole.astype(dict.fromkeys(whole.select_dtypes(float), np.float32))
    whole.attrs = {"version": model.version, "learnt": scored.learnt, "draws": scored.draws}
    whole.to_parquet(folder / PREDICTIONS, compression="zstd")


def stored_predictions(model: Model) -> Predictions | None:
    if model.folder is None or not (model.folder / PREDICTIONS).exists():
        return None
    return read_predictions(model.folder, model.version)


def read_predictions(folder: Path, version: str) -> Predictions:
    """Read the predictions in a folder, which the model of this version must have made."""
    path = folder / PREDICTIONS
    try:
        whole = pd.read_parquet(path)
    except OSError, ValueError:
        raise ModelError(f"{path}: it is damaged; copy or install the model again") from None
    if whole.attrs.get("version") != version:
        raise ModelError(f"{path}: another model made it; run `posterior-pole evaluate --keep` again")
    learnt, draws = whole.attrs["learnt"], whole.attrs.get("draws")
    whole = whole.astype(dict.fromkeys(whole.select_dtypes(np.float32), float))
    whole.attrs = {}  # Otherwise pandas copies them at every step.
    methods = whole.groupby("method", sort=False)
    tables = {Method(str(method)): _own_columns(part) for method, part in methods}
    return Predictions(tables, learnt, draws=draws)


def _own_columns(part: pd.DataFrame) -> pd.DataFrame:
    """Drop the scores that only other methods have. Left empty, they would make every row an error."""
    absent = [name for name in part if name not in LABEL_COLUMNS and part[name].isna().all()]
    return part.drop(columns=absent).reset_index(drop=True)
