"""Time the pages that list visits, in a clinic of 20,000 visits with two photographs each.

    python benchmarks/lists.py

The visits are made up: 5,000 patients over four years, a tenth referred, and the last 200 unsigned. A time is
that of the page's script, without the browser's drawing.
"""

import tempfile
import time
from importlib.resources import files
from pathlib import Path

from report import print_table
from streamlit.testing.v1 import AppTest

from posterior_pole.clinic.grading.serialisation import verdict_to_json
from posterior_pole.clinic.store.database import Store
from posterior_pole.clinic.supervisor import Supervisor
from posterior_pole.dashboard.state import services
from posterior_pole.referral.decision import Decision, Verdict

VISITS, PATIENTS, UNSIGNED = 20_000, 5_000, 200
CLINIC = f"""
    CREATE TEMP TABLE v AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {VISITS})
        SELECT i, i % {PATIENTS} + 1 AS patient, i % 10 = 3 AS referred, i <= {VISITS - UNSIGNED} AS signed,
            date('now', ((i - {VISITS}) * 1500 / {VISITS}) || ' days') AS day FROM n;
    CREATE TEMP TABLE k AS SELECT v.*, 2 * i + side AS id, iif(side, 'left', 'right') AS eye,
        iif(referred, 'refer', 'routine') AS outcome FROM v, (SELECT 0 AS side UNION SELECT 1);
    INSERT INTO patients (id, code, key, stem, name, born, lot)
        SELECT DISTINCT patient, 'P' || patient, 'p' || patient, 'p' || patient, 'Name', '', 0.5 FROM v;
    INSERT INTO cases (id, patient_id, name, digest, file, eye, taken, dated, origin, reading_id, signoff_id)
        SELECT id, patient, id || '.jpg', hex(randomblob(32)), '', eye, day, 1, '', id, iif(signed, i, NULL)
        FROM k;
    INSERT INTO readings (id, case_id, at, model, decision, priority, need, grade, verdict)
        SELECT id, id, day, '', outcome, 0, abs(random() % 1000) / 1e6, 2 * referred,
            replace('{verdict_to_json(Verdict(Decision.ROUTINE, ("why",)))}', 'routine', outcome) FROM k;
    INSERT INTO batches (key, at, latest)
        SELECT DISTINCT day, day || 'T09:00:00+00:00', day || 'T09:00:00+00:00' FROM v;
    INSERT INTO arrivals (batch, name, fate, remark, case_id)
        SELECT day, id || '.jpg', 'stored', '', id FROM k;
    INSERT INTO signoffs SELECT i, 1, day || 'T12:00:00+00:00', 'Reviewer ' || (i % 7), 0, 0, 0, 2, outcome,
        iif(referred, 91, 365), '', '', '' FROM k WHERE signed AND eye = 'left';
    INSERT INTO signed_photographs SELECT i, id, id, eye, 'graded' FROM k WHERE signed;
    INSERT INTO signed_eyes (signoff_id, eye, grade, maculopathy)
        SELECT i, eye, 2 * referred, 0 FROM k WHERE signed;
    INSERT INTO attendances (signoff_id, at, reviewer, seen)
        SELECT i, day || 'T12:00:00+00:00', 'Reviewer', day FROM v WHERE signed AND referred AND i % 50 != 3;
"""


def timed(page: str, tab: AppTest) -> dict[str, object]:
    start, processor = time.perf_counter(), time.process_time()
    assert not tab.run().exception, tab.exception[0].message
    elapsed, used = time.perf_counter() - start, time.process_time() - processor
    return {"page": page, "time": f"{elapsed:.2f} s", "processor time": f"{used:.2f} s"}


def main(folder: Path) -> None:
    store = Store(folder)
    with store.writing() as database:
        database.executescript(CLINIC)
    idle_grader = Supervisor(store)  # It is never started.
    services._services = services.Services(store, idle_grader)
    tab = AppTest.from_file(files("posterior_pole.dashboard") / "app.py", default_timeout=600)
    tab.query_params, rows = {"patient": "1"}, []
    tab.switch_page("views/patient.py").run()  # This imports what the pages share.
    for page in ("patient", "worklist", "due", "records"):
        rows += [
            timed(f"{page.capitalize()}, {which}", tab.switch_page(f"views/{page}.py"))
            for which in ("first", "again")
        ]
    tab.segmented_control("period").set_value("All time")
    rows.append(timed("Records, all time", tab))
    tab.switch_page("views/worklist.py").run().segmented_control("status").set_value("All")
    rows.append(timed("Worklist, all visits", tab))
    print_table(f"A clinic of {VISITS:,} visits", rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
