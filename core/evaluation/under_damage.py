"""Grade damaged copies of photographs, and compare each answer with that for the sound original."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from posterior_pole.errors import UnreadableFileError
from posterior_pole.evaluation.cohorts import graded_for_experiments, healthy
from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.evaluation.metrics import auc
from posterior_pole.evaluation.predictions import LABEL_COLUMNS, Predictions, score
from posterior_pole.imaging.damage import DAMAGE, Strengths, another_view, damage, generator_for
from posterior_pole.imaging.framing import Framing, frame
from posterior_pole.imaging.io.reader import Photograph, Source
from posterior_pole.inference.grader import Grader
from posterior_pole.inference.summaries import FLAWS, P_GRADES, inputs_of_many
from posterior_pole.options import Method
from posterior_pole.progress import Track, untracked
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.policy import Policy
from posterior_pole.terms import REFERABLE_FROM

STRENGTHS = {"mild": 0.25, "moderate": 0.5, "heavy": 0.75}
MIXTURES = {
    "defocus with grain": ("defocus", {"grain": 0.35}),
    "enlargement, then JPEG": ("enlargement", {"JPEG": 0.05}),
}
"""In each of these, a slight second kind of damage hides the traces of the first."""
KINDS = (*DAMAGE, *MIXTURES)
SOUND, TURNED = "sound", "turned or shifted"


@dataclass(frozen=True)
class UnderDamage:
    """These count one method's results on the copies with one kind and strength of damage."""

    method: Method
    kind: str
    strength: str
    fitted: bool
    """The damage model was fitted on this kind of damage."""
    cases: int
    covered: int
    """For so many, the credible interval of P(referable) holds the sound picture's answer."""
    referable: int
    missed: int
    missed_when_sound: int
    missed_without_gates: int
    """So many would be cleared without the gates that measure pixels."""
    healthy: int
    cleared: int
    cleared_when_sound: int
    """These two count healthy eyes."""


@dataclass(frozen=True)
class DamageResults:
    counts: list[UnderDamage] = field(default_factory=list)
    error_auc: dict[Method, float | None] = field(default_factory=dict)
    """This is how well entropy finds wrong grades, among as many sound pictures as damaged ones."""


def under_damage(
    predictions: Predictions, grader: Grader, most: int, track: Track = untracked
) -> DamageResults:
    """Damage up to `most` graded photographs, half of them referable, once at each strength."""
    table = plan_copies(predictions.rows, most)
    if table.empty:
        return DamageResults()
    embeddings = grader.embed(copies(table, grader.model.card.framing), learn_dust=False)
    cases, _ = FeatureDataset.collect(
        table, track(embeddings, total=len(table), description="Damaging copies"), grader.predictor
    )
    results = DamageResults()
    for method in predictions.tables:
        by_method = grader.using(method)
        answers = _beside_originals(score(cases, by_method), by_method.policy)
        for (kind, strength), part in answers[answers["kind"] != SOUND].groupby(
            ["kind", "strength"], sort=False
        ):
            results.counts.append(_counted(part, method, str(kind), str(strength)))
        results.error_auc[method] = _error_auc(answers)
    return results


def plan_copies(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    """Return a row for each picture to grade: every original, then its copies. The kinds take turns."""
    pool = graded_for_experiments(rows).sort_values("file").sample(frac=1, random_state=0)
    referable = pool["dr_grade"] >= REFERABLE_FROM
    chosen = pd.concat([pool[referable].head(most // 2), pool[~referable].head(most - most // 2)])
    plan = []
    for number, row in enumerate(chosen.index):
        plan.append((row, SOUND, ""))
        for step, strength in enumerate(STRENGTHS):
            plan.append((row, KINDS[(number + step * len(KINDS) // len(STRENGTHS)) % len(KINDS)], strength))
        if number % 2 == 0:
            plan.append((row, TURNED, ""))
    planned = pd.DataFrame(plan, columns=["row", "kind", "strength"]).set_index("row")
    table = chosen.loc[planned.index, [*LABEL_COLUMNS, "file"]]
    return table.assign(kind=planned["kind"].to_numpy(), strength=planned["strength"].to_numpy())


def copies(plan: pd.DataFrame, framing: Framing) -> Iterator[Source]:
    """Yield the planned pictures. A file that cannot be read now stands for its copies, and fails."""
    for file, rows in plan.groupby("file", sort=False):
        try:
            pixels = frame(str(file), framing).pixels
        except UnreadableFileError:
            yield from [str(file)] * len(rows)
            continue
        for number, (kind, strength) in enumerate(zip(rows["kind"], rows["strength"], strict=True)):
            random = generator_for(pixels, number)
            if kind == SOUND:
                yield str(file)
            elif kind == TURNED:
                yield Photograph(another_view(pixels, random), str(file))
            else:
                yield Photograph(damage(pixels, _strengths(kind, STRENGTHS[strength]), random), str(file))


def _strengths(kind: str, strength: float) -> Strengths:
    first, others = MIXTURES.get(kind, (kind, {}))
    return {first: strength, **others}


def _beside_originals(answers: pd.DataFrame, policy: Policy) -> pd.DataFrame:
    def routine(table: pd.DataFrame) -> NDArray[np.bool_]:
        return np.asarray(policy.decide_all(inputs_of_many(table)) == Decision.ROUTINE)

    answers = answers.assign(
        routine=routine(answers), routine_without_gates=routine(answers.drop(columns=FLAWS))
    )
    originals = answers.loc[answers["kind"] == SOUND, ["routine", "p_referable"]]
    return answers.join(originals.add_suffix("_when_sound"), how="inner")


def _counted(part: pd.DataFrame, method: Method, kind: str, strength: str) -> UnderDamage:
    referable, well = part[part["dr_grade"] >= REFERABLE_FROM], part[healthy(part)]
    covered = part["p_referable_when_sound"].between(part["p_referable_low"], part["p_referable_high"])
    return UnderDamage(
        method,
        kind,
        strength,
        fitted=kind not in DAMAGE or DAMAGE[kind].weight > 0,
        cases=len(part),
        covered=int(covered.sum()),
        referable=len(referable),
        missed=int(referable["routine"].sum()),
        missed_when_sound=int(referable["routine_when_sound"].sum()),
        missed_without_gates=int(referable["routine_without_gates"].sum()),
        healthy=len(well),
        cleared=int(well["routine"].sum()),
        cleared_when_sound=int(well["routine_when_sound"].sum()),
    )


def _error_auc(answers: pd.DataFrame) -> float | None:
    mixed = answers[answers["kind"] != TURNED]
    # An original counts once for each of its damaged copies.
    mixed = mixed.iloc[np.repeat(range(len(mixed)), np.where(mixed["kind"] == SOUND, len(STRENGTHS), 1))]
    wrong = mixed[P_GRADES].to_numpy().argmax(axis=1) != mixed["dr_grade"]
    return auc(wrong.astype(float), mixed["entropy"])
