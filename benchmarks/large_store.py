"""Time the upgrade of a first-release store of 20,000 visits, and then the lists of visits.

python benchmarks/large_store.py [VISITS]

Each visit has two fields an eye. All but the last 500 are signed, and one in ten is referred. The rows
hold no features, so the copy that precedes an upgrade takes less time than a real store's.
Times are CPU time.
"""

import json
import resource
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

from report import print_table

from posterior_pole.clinic.review.agreement import summarise
from posterior_pole.clinic.review.follow_up import follow_ups
from posterior_pole.clinic.review.next_visit import ReviewOrder
from posterior_pole.clinic.review.open_visit import open_visit
from posterior_pole.clinic.review.rates import figures
from posterior_pole.clinic.review.signoff import sign
from posterior_pole.clinic.review.worklist import Filter, ReviewStatus, worklist_page
from posterior_pole.clinic.store.database import Store
from posterior_pole.clinic.store.upgrade import MIGRATIONS
from posterior_pole.referral.clinician_grade import EyeGrade, VisitGrade
from posterior_pole.referral.decision import Decision

OPEN, PATIENTS_PER_YEAR = 500, 7300
VERDICT = json.dumps(
    {"decision": "routine", "reasons": ["none"], "gradable": True, "priority": False, "need": 0}
)


def make_old_store(folder: Path, visits: int) -> None:
    """Twenty patients come each day up to today, and each comes again a year later."""
    (folder / "clinic").mkdir()
    first_day = date.today() - timedelta(visits // 20)
    with closing(sqlite3.connect(folder / "clinic" / "cases.sqlite")) as database:
        database.executescript(
            f"""
            {MIGRATIONS[0].read_text()}; PRAGMA user_version = 1;
            CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS
                (SELECT 4 UNION ALL SELECT i + 1 FROM n LIMIT {4 * visits})
                SELECT i, i / 4 % {PATIENTS_PER_YEAR} + 1 AS patient, iif(i / 4 % 10, 0, 2) AS grade,
                       date('{first_day}', (i / 80) || ' days') AS day,
                       iif(i / 4 % 10, 'routine', 'refer') AS decision,
                       iif(i / 4 <= {visits - OPEN}, i, NULL) AS signoff FROM n;
            INSERT INTO patients
                SELECT DISTINCT patient, patient, patient, patient, 'Name', '', 0.5, NULL FROM n;
            INSERT INTO cases
                (id, patient_id, name, digest, file, eye, taken, dated, origin, reading_id, signoff_id)
                SELECT i, patient, i, i, '', iif(i % 2, 'left', 'right'), day, 1, '', i, signoff FROM n;
            INSERT INTO posteriors
                SELECT i, i, '', '', '', '', '[0.6, 0.1, 0.1, 0.1, 0.1]', '{{}}', '' FROM n;
            INSERT INTO readings
                SELECT i, i, '', '', decision, 0, i % 999 / 1e4, grade, '{VERDICT}', i, NULL FROM n;
            INSERT INTO signoffs SELECT i, i, i, day || 'T12:00:00+00:00', 'Reviewer ' || (i / 80 % 4), 0,
                decision, grade, 0, 0, iif(grade, '3-6 months', '1-2 years'), '' FROM n WHERE signoff;
            INSERT INTO batches (key, at, latest) SELECT DISTINCT day, day, day FROM n;
            INSERT INTO arrivals (batch, name, fate, remark, case_id) SELECT day, i, 'stored', '', i FROM n;
            """
        )


def measure(name: str, work: Callable[[], object]) -> dict[str, object]:
    start = time.process_time()
    work()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return {"": name, "seconds": time.process_time() - start, "peak so far, MB": peak}


def sign_and_go_on(store: Store, visit_id: int) -> None:
    visit = open_visit(store, visit_id).visit
    sign(
        store, visit, VisitGrade(Decision.REFER, dict.fromkeys(visit.sides, EyeGrade(2, False))), "Benchmark"
    )
    order = ReviewOrder(store)
    order.place_of(open_visit(store, order.next_visit(visit.id).id).visit.id)


def main(folder: Path, visits: int) -> None:
    make_old_store(folder, visits)
    rows = [measure("Before", lambda: None), measure("Upgrade", lambda: Store(folder))]
    store, quarter = Store(folder), date.today() - timedelta(91)
    first = ReviewOrder(store).next_visit().id
    for name, work in {
        "Worklist, to review": lambda: worklist_page(store),
        "Sign, and open the next visit": lambda: sign_and_go_on(store, first),
        "Worklist, one patient among all": lambda: worklist_page(store, Filter(ReviewStatus.ALL, "4321")),
        "Worklist, all": lambda: worklist_page(store, Filter(ReviewStatus.ALL)),
        "Due and overdue": lambda: follow_ups(store),
        "Rates and agreement, a quarter": lambda: figures(store, quarter),
        "Rates and agreement, all": lambda: figures(store),
        "Agreement, all": lambda: summarise(store),
    }.items():
        rows.append(measure(name, work))
    print_table(f"{visits:,} visits", rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), int(sys.argv[1]) if sys.argv[1:] else 20_000)
