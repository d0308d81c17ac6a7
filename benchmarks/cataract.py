"""Measure the cataract table in docs/papers.md: cataracts against normal eyes, on ODIR's test set.

python benchmarks/cataract.py DATA
"""

import sys
from pathlib import Path

import numpy as np
from report import print_table
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from posterior_pole import Grader
from posterior_pole.labels.tables import read_labels
from posterior_pole.models.shipped import shipped_models
from posterior_pole.options import DEFAULT_MODEL
from posterior_pole.training.papers.dataset import rows_for


def main(data: Path) -> None:
    table = rows_for("cataract", read_labels(data / "labels.csv", source="odir").query("split == 'test'"))
    graders = {name: Grader(name) for name in [DEFAULT_MODEL, *shipped_models()] if "paper" not in name}
    embeddings = graders["cataract-cnn"].embed(table["file"])
    means = np.array(
        [[grader.assess(embedding).cataract.mean for grader in graders.values()] for embedding in embeddings]
    )
    truth = table["cataract"].to_numpy()
    rows = [
        {
            "model": name,
            "balanced accuracy at a half": balanced_accuracy_score(truth, mean >= 0.5),
            "at its referral threshold": balanced_accuracy_score(truth, mean >= grader.policy.refer_cataract),
            "AUC": roc_auc_score(truth, mean),
        }
        for (name, grader), mean in zip(graders.items(), means.T, strict=True)
    ]
    print_table(f"{truth.sum():.0f} cataracts and {len(truth) - truth.sum():.0f} normal eyes", rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
