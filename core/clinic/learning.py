"""Learn from signed cases and uploaded tables, and never from a model's own guesses."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from posterior_pole.clinic.activation import active, located
from posterior_pole.clinic.sources import SIGNED, cases_of, unreviewed
from posterior_pole.clinic.store import Store
from posterior_pole.clinic.thresholds import as_applied
from posterior_pole.evaluation.cases import Cases
from posterior_pole.evaluation.scoring import numbered, score, unlearnt
from posterior_pole.inference.assessor import Assessor
from posterior_pole.jobs import Work
from posterior_pole.labels.splits import VAL_EVERY, patients, with_splits
from posterior_pole.models.history import History, Point
from posterior_pole.options import Method, Recipe
from posterior_pole.training.comparing import compare
from posterior_pole.training.retraining import retrain
from posterior_pole.training.updating import Update


def cases_to_learn(store: Store, keys: Sequence[str]) -> Cases:
    """A patient who is held out stays so, which lets each retrained model be compared with the next."""

    def split(key: str) -> Cases:
        cases = cases_of(store, key)
        table = cases.table
        if key == SIGNED:
            table = table.assign(
                split=np.where(table["patient"] % VAL_EVERY == 0, "val", "train"), source="clinic"
            )
        table = with_splits(table.astype({"patient": str}))
        table = table.assign(
            source=table["source"].where(table["source"] != "", f"table {keys.index(key) + 1}")
        )
        return replace(cases, table=table)

    first, *rest = map(split, sorted(keys, key=lambda key: key != SIGNED))
    for more in rest:  # A patient who is in two sources counts once, as the first has them.
        patient = patients(more.table)
        first += more.where(~patient.isin(patient[History(first.likenesses, {}).has_learnt(more.likenesses)]))
    return first


def learn(
    store: Store, keys: Sequence[str], recipe: Recipe, settings: dict[str, Any], output: Path, work: Work
) -> None:
    """Always from the shipped model, so that no case counts twice; the one to beat is the active one."""
    cases, shipped, old = cases_to_learn(store, keys), Assessor(), Assessor(located(store, active(store)))
    old = shipped if old.sampler else old
    old = as_applied(store, old)
    caveat = " ".join(filter(None, (unreviewed(store, key) for key in keys)))

    def watch(curve: list[Point]) -> None:
        work.tell(curve=list(curve))

    if recipe is Recipe.HEADS:
        update = replace(Update(**settings), method=Method(settings.get("method") or old.method))
        _, comparison = retrain(cases, shipped, old, update, output, work.track, watch)
    else:
        from posterior_pole.training.papers import train_paper
        from posterior_pole.training.whole import PAPERS

        plan = replace(PAPERS[recipe], **settings)
        _, val, _ = train_paper("These cases", cases.table, plan, output, track=work.track, watch=watch)
        new = Assessor(output)
        val = unlearnt(unlearnt(numbered(val), old.model.history), new.model.history)
        promise = "Its thresholds were set on these same patients, which flatters it. No guarantee holds."
        comparison = compare(
            old.name, (score(val, old), old.policy), (score(val, new), new.policy), (recipe.task,), promise
        )
    replace(comparison, thresholds=caveat or comparison.thresholds).save(output)
