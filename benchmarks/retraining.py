"""The figures in docs/retraining.md.

python benchmarks/retraining.py DATA

DATA holds labels.csv and its pictures.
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
from posterior_pole.clinic.records.cases import select_cases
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
from posterior_pole.referral.clinician_grade import ClinicianGrade, usual_outcome
from posterior_pole.training.retrain.pipeline import TrainingData, retrain

SIGNED_CASES, TARGET_SECONDS = 1000, 15


def retrained(cases: FeatureDataset, old: FeatureGrader, scratch: Path):
    output = Path(tempfile.mkdtemp(dir=scratch))
    _, comparison, _ = retrain(TrainingData.of(cases), Recipe.HEADS, {}, old, output)
    return FeatureGrader(output), comparison


def answers(cases: FeatureDataset, model: FeatureGrader) -> pd.DataFrame:
    scored = score(cases, model)
    return scored.assign(routine=model.policy.decide_all(inputs_of_many(scored)) == Decision.ROUTINE)


def figures(scored: pd.DataFrame) -> dict[str, object]:
    grade = scored["dr_grade"]
    kinds = {"referable routine": grade >= 2, "grades 3-4 routine": grade >= 3, "grade 0 routine": grade == 0}
    cleared = {name: share(scored.loc[kind, "routine"].tolist()) for name, kind in kinds.items()}
    return grade_scores(grade, scored[P_GRADES].to_numpy()) | cleared


def five_fold(local: FeatureDataset, test: FeatureDataset, old: FeatureGrader, scratch: Path) -> None:
    held_out, on_test, verdicts = [], [], []
    for _, rows in GroupKFold(5, shuffle=True, random_state=0).split(
        local.table, groups=local.table["patient"]
    ):
        out = np.isin(np.arange(len(local.table)), rows)
        new, comparison = retrained(
            replace(local, table=local.table.assign(split=np.where(out, "val", "train"))), old, scratch
        )
        held_out.append(answers(local.where(out), new))
        on_test.append(answers(test, new))
        verdicts.append(comparison.verdict.value)
    worst = min(on_test, key=lambda scored: figures(scored)["referable_auc"])
    rows = {
        "rahim, before": answers(local, old),
        "rahim, five-fold": pd.concat(held_out),
        "test, before": answers(test, old),
        "test, the fold with the lowest AUC": worst,
    }
    print_table(
        f"Five-fold; verdicts: {', '.join(verdicts)}",
        [{"": name, **figures(one)} for name, one in rows.items()],
    )


def hopeless(local: FeatureDataset, old: FeatureGrader, scratch: Path) -> None:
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
    print_table("Verdicts on hopeless cases, by seed", rows)


def timed(table: pd.DataFrame, grader: Grader, home: Path) -> None:
    """From pressing the button to the comparison, as a process of its own."""
    store = Store(home)
    for number, file in enumerate(table["file"]):
        receive(store, Upload(f"{number // 2}_{'LR'[number % 2]}.webp", file.read_bytes()), "one")
    grade_waiting(store, grader)
    with store.reading() as database:
        cases = select_cases(database)
    for case in cases:
        row = table.iloc[2 * int(case.patient.code) + (case.eye == "right")]
        grade, cataract = (
            None if np.isnan(row[name]) else int(row[name]) for name in ("dr_grade", "cataract")
        )
        sign(
            store,
            case.id,
            ClinicianGrade(usual_outcome(grade, None, cataract), grade, None, cataract),
            "Benchmark",
        )
    start = time.perf_counter()
    run = start_run(store, Request([SIGNED]))
    while run.job.running:
        time.sleep(0.05)
    seconds = time.perf_counter() - start
    heads = len(FeatureGrader(run.output).model.history.curves[grader.method])
    row = {
        "signed cases": len(cases),
        "heads": heads,
        "seconds": seconds,
        "of target": f"{seconds / TARGET_SECONDS:.0%}",
    }
    print_table("Time", [row])


def main(data: Path, scratch: Path) -> None:
    grader, labels = Grader(), read_labels(data / "labels.csv")
    local, test = (
        FeatureDataset.read(data, labels.query(rows), grader, untracked)[0]
        for rows in ("source == 'rahim'", "split == 'test' and dr_grade >= 0")
    )
    five_fold(local, test, grader, scratch)
    hopeless(local, grader, scratch)
    timed(
        labels.query("split == 'test' and source != 'nonfundus'").sample(SIGNED_CASES, random_state=0),
        grader,
        scratch,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
