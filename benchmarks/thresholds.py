"""The threshold page's figures in docs/speed.md, timed in Chromium, each as a ratio to its target.

python benchmarks/thresholds.py DATA

DATA holds labels.csv and its pictures. A few hundred are read, and repeated with a little noise.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from browser import dashboard, go, row, timed
from report import print_table

from posterior_pole import Grader
from posterior_pole.clinic.retraining.label_tables import CASES, NAME, uploaded_table
from posterior_pole.clinic.store.database import Store
from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.jobs import State
from posterior_pole.labels.tables import read_labels
from posterior_pole.progress import untracked

TARGETS = {3_000: 0.3, 30_000: 1}


def add_table(store: Store, some: FeatureDataset, size: int) -> None:
    """All in `test`, but for the few that a threshold would be chosen on."""
    rows = np.arange(size + 100) % len(some.table)
    table = some.table.iloc[rows].reset_index(drop=True)
    table = table.assign(
        split=np.where(table.index < size, "test", "val"), patient=(table.index // 2).astype(str)
    )
    features = some.features[rows] * (1 + 0.05 * torch.randn(len(rows), some.features.shape[1]))
    uploaded = uploaded_table(store, f"{size:016x}")
    uploaded.add("unused", b"")
    FeatureDataset(table, features, [some.flaws[one] for one in rows], some.perceptual_hashes[rows]).save(
        uploaded.folder / CASES
    )
    (uploaded.folder / NAME).write_text(f"{size:,} cases")
    uploaded.job.write(State(ended=True))


def main(data: Path, home: Path) -> None:
    table = (
        read_labels(data / "labels.csv")
        .query("split == 'test' and dr_grade >= 0")
        .sample(300, random_state=0)
    )
    some, _ = FeatureDataset.read(data, table, Grader(), untracked)
    for size in TARGETS:
        add_table(Store(home), some, size)
    with dashboard(home) as page:
        rows = [row("Opening the threshold page", None, [go(page, "Thresholds", "trade()")])]
        page.get_by_role("tab", name="ROC").click()
        for size, target in TARGETS.items():
            page.get_by_role("combobox", name="Cases").click()
            option = page.get_by_role("option", name=f"{size:,} cases")
            rows.append(
                row(
                    f"Scoring {size:,} cases",
                    None,
                    [timed(page, "click", f"trade()?.includes('by {size:,} ph')", option.click)],
                )
            )
            times = []
            for key in ["PageDown", "PageDown", "PageUp", "PageUp"] * 5:
                page.wait_for_timeout(500)
                redrawn = "trade() !== before.trade && JSON.stringify(bars()) !== before.bars"
                times.append(
                    timed(
                        page, "keydown", redrawn, lambda key=key: page.get_by_role("slider").first.press(key)
                    )
                )
            rows.append(row(f"A slider, with the ROC, at {size:,} cases", target, times))
        inputs = go(page, "Evidence", "document.body.innerText.includes('Quadratic kappa')")
        rows.append(row(f"Opening the evidence page at {size:,} cases", None, [inputs]))
    print_table("Thresholds", rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
