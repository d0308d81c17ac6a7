"""Fit cataract severity on a few scored pictures, helped by many that say only yes or no."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import torch
from scipy.stats import spearmanr
from torch import Tensor
from torch.nn.functional import logsigmoid

from posterior_pole.errors import LabelError
from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.inference.runtimes.threads import on_one_core
from posterior_pole.labels.splits import patients
from posterior_pole.labels.spreadsheets import read_spreadsheet
from posterior_pole.labels.tables import read_labels
from posterior_pole.models.card import HeadCard
from posterior_pole.models.feature_space import FeatureSpace
from posterior_pole.models.severity import SeverityModel
from posterior_pole.terms import HIGHEST_CATARACT_SCORE, SCORE, SEVERITIES

FOLDS, FEWEST_PATIENTS = 4, 20
PRIOR_SCALE = 0.035
LABEL_WEIGHT, DAMAGED_WEIGHT = 0.07, 0.02
"""Beside a scored picture, a yes-or-no label and a damaged copy of a clear lens count this much."""
LOG_ODDS_PER_POINT = 1.5
POSTERIOR_DRAWS = 64


@dataclass(frozen=True, eq=False)
class Lenses:
    """These are the standardised features of pictures with a score, and of others that only bound it."""

    scored: Tensor
    scores: Tensor
    patient: Tensor
    cloudy: Tensor
    """A picture that is labelled as a cataract is taken to be at least moderate."""
    clear: Tensor
    damaged: Tensor
    """These are damaged copies of clear lenses, so that blur alone is not taken for a cataract."""

    @classmethod
    def of(cls, cases: FeatureDataset, damaged: FeatureDataset, space: FeatureSpace) -> Self:
        has_score = cases.table[SCORE].notna()
        scored, (features, cloudy) = cases.where(has_score), cases.where(~has_score).labelled("cataract")
        return cls(
            space.standardise(scored.features),
            torch.tensor(scored.table[SCORE].to_numpy(np.float32)),
            torch.tensor(patients(scored.table.reset_index()).to_numpy()),
            space.standardise(features[cloudy == 1]),
            space.standardise(features[cloudy == 0]),
            space.standardise(damaged.features),
        )

    def where(self, scored_rows: Tensor) -> Self:
        return replace(
            self,
            scored=self.scored[scored_rows],
            scores=self.scores[scored_rows],
            patient=self.patient[scored_rows],
        )


def read_scores(path: Path) -> pd.DataFrame:
    """Read a label table that has `cataract_score` beside `cataract`. All of its rows are fitted on."""
    table, cells = read_labels(path), read_spreadsheet(path).cells
    if SCORE not in cells:
        raise LabelError(f"{path}: it has no column {SCORE}; add one, with scores from 0 to 10")
    scores = pd.to_numeric(cells.loc[table.index, SCORE].str.replace(",", "."), errors="coerce")
    if not (valid := scores.between(0, HIGHEST_CATARACT_SCORE)).all():
        row = scores.index[~valid][0]
        raise LabelError(
            f"{path}, row {row}: {SCORE} is {cells.loc[row, SCORE]!r}; give a score from 0 to 10"
        )
    return table.assign(
        **{SCORE: scores}, split="train", source=table["source"].replace("", "cataract scores")
    )


def require_enough_scores(path: Path, table: pd.DataFrame) -> None:
    count = patients(table[table[SCORE].notna()].reset_index()).nunique()
    if count < FEWEST_PATIENTS:
        raise LabelError(
            f"{path}: it has pictures of {count} patients, and {FEWEST_PATIENTS} are needed; add more"
        )


@on_one_core()
def fit_severity(lenses: Lenses, direction: Tensor, seed: int) -> tuple[SeverityModel, HeadCard]:
    """Fit the model, and cross-validate it by patient. `direction` is the backbone's weight for cataract."""
    generator = torch.Generator().manual_seed(seed)
    features, scores, patient = lenses.scored, lenses.scores, lenses.patient
    fold = torch.randperm(int(patient.max()) + 1, generator=generator)[patient] % FOLDS
    means, deviations = torch.empty_like(scores), torch.empty_like(scores)
    for number in range(FOLDS):
        out = fold == number
        model = _laplace(lenses.where(~out), direction, generator)
        means[out], deviations[out] = model.predict(features[out])
    errors = means.clamp(0, HIGHEST_CATARACT_SCORE) - scores
    # The noise makes up what the weights' posterior lacks of the errors on unseen patients.
    noise = (errors.square().mean() - deviations.square().mean()).clamp(min=0.25).sqrt()
    validation: dict[str, float | None] = {
        "pictures": len(scores),
        "rank_correlation": float(np.nan_to_num(spearmanr(means, scores).statistic)),
        "mean_absolute_error": float(errors.abs().mean()),
        "coverage": float((errors.abs() <= 1.96 * (deviations**2 + noise**2).sqrt()).double().mean()),
    }
    model = replace(_laplace(lenses, direction, generator), noise=noise)
    return model, HeadCard({"prior": "normal", "prior_scale": PRIOR_SCALE}, validation)


def presence_prior(model: SeverityModel) -> tuple[Tensor, Tensor]:
    """Return the weight and bias of a cataract head whose odds are even between mild and moderate."""
    even = (SEVERITIES["mild"] + SEVERITIES["moderate"]) / 2
    return LOG_ODDS_PER_POINT * model.weight[None], LOG_ODDS_PER_POINT * (model.bias[None] - even)


def _laplace(lenses: Lenses, direction: Tensor, generator: torch.Generator) -> SeverityModel:
    """Find the most probable weights, and a Gaussian around them from the curvature of the scores' loss."""
    features, scores = lenses.scored, lenses.scores
    departure = torch.zeros_like(direction, requires_grad=True)
    slope, bias = torch.tensor(0.5, requires_grad=True), torch.tensor(2.0, requires_grad=True)
    optimiser = torch.optim.LBFGS([departure, slope, bias], max_iter=80, line_search_fn="strong_wolfe")

    def weight() -> Tensor:
        return 0.1 * slope * direction + 0.01 * departure  # The factors put the parameters on one scale.

    def beyond(pictures: Tensor, bound: float, side: int) -> Tensor:
        return logsigmoid(side * LOG_ODDS_PER_POINT * (pictures @ weight() + bias - bound)).sum()

    def step() -> Tensor:
        optimiser.zero_grad()
        loss = 0.5 * (features @ weight() + bias - scores).square().sum()
        loss += 0.5 * (0.01 * departure / PRIOR_SCALE).square().sum()
        loss -= LABEL_WEIGHT * beyond(lenses.cloudy, SEVERITIES["moderate"], 1)
        loss -= LABEL_WEIGHT * beyond(lenses.clear, SEVERITIES["mild"], -1)
        loss -= DAMAGED_WEIGHT * beyond(lenses.damaged, SEVERITIES["mild"], -1)
        torch.autograd.backward(loss)
        return loss

    optimiser.step(step)  # type: ignore[no-untyped-call]
    precision = features.T @ features + torch.eye(len(direction)) / PRIOR_SCALE**2
    normal = torch.randn(len(direction), POSTERIOR_DRAWS, generator=generator)
    deviations = torch.linalg.solve_triangular(torch.linalg.cholesky(precision).T, normal, upper=True)
    return SeverityModel(weight().detach(), bias.detach(), deviations.T.contiguous(), torch.tensor(0.0))
