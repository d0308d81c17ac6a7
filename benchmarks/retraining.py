"""Measure the figures in docs/retraining.md.

python benchmarks/retraining.py DATA

DATA holds labels.csv with its pictures, and the folder sensor.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from report import print_table, share
from sklearn.model_selection import GroupKFold

from posterior_pole import Decision, Grader, Upload
from posterior_pole.clinic.grading.worker import grade_waiting
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.records.visits import select_visits
from posterior_pole.clinic.retraining.datasets import SIGNED
from posterior_pole.clinic.retraining.runs import Request, start_run
from posterior_pole.clinic.review.signoff import sign
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import LabelError
from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.evaluation.metrics import grade_scores
from posterior_pole.evaluation.predictions import score
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.inference.summaries import P_GRADES, inputs_of_many
from posterior_pole.labels.splits import with_splits
from posterior_pole.labels.tables import read_labels
from posterior_pole.options import Recipe
from posterior_pole.progress import untracked
from posterior_pole.referral.clinician_grade import REFERRALS, EyeGrade, VisitGrade, usual_outcome
from posterior_pole.training.retrain.pipeline import TrainingData, retrain

SIGNED_CASES, TARGET_SECONDS = 1000, 15


def retrained(cases: FeatureDataset, old: FeatureGrader, scratch: Path):
    output = Path(tempfile.mkdtemp(dir=scratch))
    _, comparison, _ = retrain(TrainingData.of(cases), Recipe.HEADS, {}, old, output)
    return FeatureGrader(output), comparison


def decided(cases: FeatureDataset, model: FeatureGrader) -> pd.DataFrame:
    scored = score(cases, model)
    return scored.assign(decision=model.policy.decide_all(inputs_of_many(scored)))


def figures(scored: pd.DataFrame) -> dict[str, object]:
    grade, decision = scored["dr_grade"], scored["decision"]
    routine, referred = decision == Decision.ROUTINE, decision.isin(REFERRALS)
    outcomes = {
        "referable cleared": routine[grade >= 2],
        "referable not referred": ~referred[grade >= 2],
        "severe not urgent": decision[grade >= 3] != Decision.URGENT,
        "grade 0 cleared": routine[grade == 0],
        "grade 0 referred": referred[grade == 0],
    }
    shares = {name: share(outcome.tolist()) for name, outcome in outcomes.items()}
    return grade_scores(grade, scored[P_GRADES].to_numpy()) | shares


def five_fold(local: FeatureDataset, test: FeatureDataset, old: FeatureGrader, scratch: Path) -> None:
    held_out, on_test, verdicts = [], [], []
    for _, rows in GroupKFold(5, shuffle=True, random_state=0).split(
        local.table, groups=local.table["patient"]
    ):
        out = np.isin(np.arange(len(local.table)), rows)
        new, comparison = retrained(
            replace(local, table=local.table.assign(split=np.where(out, "val", "train"))), old, scratch
        )
        held_out.append(decided(local.where(out), new))
        on_test.append(decided(test, new))
        verdicts.append(comparison.verdict.value)
    worst = min(on_test, key=lambda scored: figures(scored)["referable_auc"])
    rows = {
        "sensor, before": decided(local, old),
        "sensor, five-fold": pd.concat(held_out),
        "test, before": decided(test, old),
        "test, the fold with the lowest AUC": worst,
    }
    print_table(
        f"Five-fold; verdicts: {', '.join(verdicts)}",
        [{"": name, **figures(one)} for name, one in rows.items()],
    )


def unusable_data(local: FeatureDataset, old: FeatureGrader, scratch: Path) -> None:
    rows, table = [], local.table.assign(split="")
    for seed in range(3):
        random = np.random.default_rng(seed)
        kinds = {
            "20 cases": replace(local, table=table).where(
                table.index.isin(random.choice(table.index, 20, False))
            ),
            "one class": replace(local, table=table).where(table["dr_grade"] == seed),
            "shuffled labels": replace(
                local, table=table.assign(dr_grade=random.permutation(table["dr_grade"]))
            ),
        }
        row = {}
        for kind, cases in kinds.items():
            try:
                row[kind] = retrained(replace(cases, table=with_splits(cases.table, seed)), old, scratch)[
                    1
                ].verdict
            except LabelError:
                row[kind] = "Refused"
        rows.append(row)
    print_table("Verdicts on unusable data, by seed", rows)


def timed(table: pd.DataFrame, grader: Grader, home: Path) -> None:
    """Time a background run, from pressing the button to the saved comparison."""
    store = Store(home)
    for number, file in enumerate(table["file"]):
        receive(store, Upload(f"{number // 2}_{'LR'[number % 2]}.webp", file.read_bytes()), "one")
    grade_waiting(store, grader)
    with store.reading() as database:
        visits = select_visits(database)
    for visit in visits:
        eyes = {}
        for side in visit.sides:
            row = table.iloc[2 * int(visit.patient.identifier) + (side == "right")]
            grade, cataract = (
                None if np.isnan(row[name]) else int(row[name]) for name in ("dr_grade", "cataract")
            )
            eyes[side] = EyeGrade(grade, bool(row["dme"] == 1), cataract)
        sign(store, visit, VisitGrade(usual_outcome(eyes), eyes), "Benchmark")
    start = time.perf_counter()
    run = start_run(store, Request([SIGNED]))
    while run.job.running:
        time.sleep(0.05)
    seconds = time.perf_counter() - start
    heads = len(FeatureGrader(run.output).model.history.curves[grader.method])
    row = {
        "signed cases": sum(len(visit.cases) for visit in visits),
        "heads": heads,
        "seconds": seconds,
        "of target": f"{seconds / TARGET_SECONDS:.0%}",
    }
    print_table("Time", [row])


def main(data: Path, scratch: Path) -> None:
    grader, labels = Grader(), read_labels(data / "labels.csv")
    local, test = (
        FeatureDataset.read(data, table, grader, untracked)[0]
        for table in (
            read_labels(data / "sensor/labels.csv"),
            labels.query("split == 'test' and dr_grade >= 0"),
        )
    )
    five_fold(local, test, grader, scratch)
    unusable_data(local, grader, scratch)
    timed(
        labels.query("split == 'test' and source != 'nonfundus'").sample(SIGNED_CASES, random_state=0),
        grader,
        scratch,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
