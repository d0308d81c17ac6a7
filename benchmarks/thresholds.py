"""Time the Thresholds page in Chromium, on the public sets and on 30,000 made-up cases of a clinic's own.

python benchmarks/thresholds.py
"""

import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from browser import dashboard, go, row, timed
from made_up_clinic import UNSIGNED, add_results, add_visits
from playwright.sync_api import Page
from report import print_table

from posterior_pole.clinic.retraining.datasets import SIGNED, dataset_of
from posterior_pole.clinic.retraining.label_tables import NAME, uploaded_table
from posterior_pole.clinic.retraining.scores import scores_on
from posterior_pole.clinic.store.database import Store
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.jobs import State

CASES, TABLE = 30_000, "0" * 16


def add_table(store: Store, grader: FeatureGrader) -> None:
    """Copy the signed cases into a label table, all in `test` but for a few to choose thresholds on."""
    cases, uploaded = dataset_of(store, SIGNED, grader), uploaded_table(store, TABLE)
    table = cases.table.assign(split="test", date=cases.table["date"].astype(str)).astype({"patient": str})
    table.loc[cases.table["patient"] <= 10, "split"] = "val"
    uploaded.add("labels.csv", b"")
    uploaded.save_dataset(replace(cases, table=table))
    (uploaded.folder / NAME).write_text("A table")
    uploaded.job.write(State(ended=True))


def scoring(store: Store, grader: FeatureGrader) -> list[dict[str, object]]:
    def measure(work: str, score: Callable[[], object]) -> dict[str, object]:
        start, processor = time.perf_counter(), time.process_time()
        score()
        elapsed, used = time.perf_counter() - start, time.process_time() - processor
        return {"cases": work, "time": f"{elapsed:.2f} s", "processor time": f"{used:.2f} s"}

    return [
        measure("Signed, and graded by this model", lambda: scores_on(store, SIGNED, grader)),
        measure("A table, by a model that is new to it", lambda: scores_on(store, TABLE, grader)),
        measure("A table, by the model that read it", lambda: scores_on(store, TABLE, grader)),
    ]


def slide(page: Page) -> list[float]:
    times, slider = [], page.get_by_role("slider").first
    for key in ["PageDown", "PageDown", "PageUp", "PageUp"] * 2:
        page.wait_for_timeout(500)
        redrawn = "trade() !== before.trade && JSON.stringify(bars()) !== before.bars"
        times.append(timed(page, "keydown", redrawn, lambda key=key: slider.press(key)))
    return times


def main(home: Path) -> None:
    store, grader = Store(home), FeatureGrader()
    add_visits(store, CASES // 2 + UNSIGNED)
    add_results(store, grader)
    add_table(store, grader)
    print_table(f"Scoring {CASES:,} cases", scoring(store, grader))
    with dashboard(home, settle=10) as page:
        page.set_default_timeout(120_000)
        rows = [row("Opening the page", None, [go(page, "Thresholds", "trade() && bars()")])]
        rows.append(row("A slider, on the public test set", 0.3, slide(page)))
        # The table's features are random, so no slider changes its figures.
        for source in ("A table", "This clinic's signed cases"):
            page.get_by_role("combobox", name="Cases").click()
            choose = page.get_by_role("option", name=source).click
            waited = timed(page, "click", "trade() && trade() !== before.trade", choose)
            rows.append(row(f"{source}: from choosing {CASES:,} to their figures", 2, [waited]))
        rows.append(row(f"A slider, at {CASES:,} cases", 1, slide(page)))
    print_table("The Thresholds page", rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
