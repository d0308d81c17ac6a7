"""Time the pages that list visits, in a clinic of 20,000 visits with two photographs each.

    python benchmarks/lists.py

All are from one camera. A time is that of the page's script, without the browser's drawing.
"""

import tempfile
import time
from importlib.resources import files
from pathlib import Path

from made_up_clinic import add_visits
from report import print_table
from streamlit.testing.v1 import AppTest

from posterior_pole.clinic.store.database import Store
from posterior_pole.clinic.supervisor import Supervisor
from posterior_pole.dashboard.state import services
from posterior_pole.dashboard.state.preload import dashboard_modules, join_imports, preload

VISITS = 20_000


def timed(page: str, tab: AppTest) -> dict[str, object]:
    start, processor = time.perf_counter(), time.process_time()
    assert not tab.run().exception, tab.exception[0].message
    elapsed, used = time.perf_counter() - start, time.process_time() - processor
    return {"page": page, "time": f"{elapsed:.2f} s", "processor time": f"{used:.2f} s"}


def main(folder: Path) -> None:
    store = Store(folder)
    add_visits(store, VISITS)
    idle_grader = Supervisor(store)  # It is never started.
    services._services = services.Services(store, idle_grader)
    tab = AppTest.from_file(files("posterior_pole.dashboard") / "app.py", default_timeout=600)
    tab.query_params, rows = {"patient": "1"}, []
    preload(dashboard_modules())
    join_imports()
    tab.switch_page("views/upload.py").run()
    for page in ("patient", "worklist", "due", "cameras", "records"):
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
