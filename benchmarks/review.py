"""Time the dashboard in Chromium for docs/speed.md, and print each time as a ratio to its target.

    python benchmarks/review.py FOLDER [RUNS]

FOLDER holds camera-size photographs, of which 200 different crops are made, four to a visit. They are
sent RUNS times, by default ten. Three runs take about three minutes.
"""

import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from browser import dashboard, go, row, timed
from PIL import Image
from playwright.sync_api import Page
from report import print_table

from posterior_pole import find_photographs
from posterior_pole.clinic.deletion.patient import delete_patient
from posterior_pole.clinic.grading.queue import waiting
from posterior_pole.clinic.store.database import Store
from steps import file_input, give_name

FILES, SIGNED_PER_MORNING, BACKLOG = 200, 4, 20_000

VISIT = "shown() && shown() !== before.shown"
"""Every photograph of another visit is on the screen. Its histograms and its form came before them."""
REFUSED = "!station('#hint') || station('#hint').textContent"
OUTLINED = "station('#viewer').dataset.outlined"
# This times the outlines from the frame in which the visit is complete.
OUTLINE_STOPWATCH = f"""() => new Promise((resolve) => {{
    const start = performance.now();
    const stop = () => resolve((performance.now() - start) / 1000);
    const look = () => ({OUTLINED} ? stop() : requestAnimationFrame(look));
    look();
}})"""
ROWS = """document.querySelector('.st-key-listing-visits [data-testid=stBidiComponentIsolated]')
    ?.shadowRoot?.querySelectorAll('tbody tr').length >= 10"""


class Step(NamedTuple):
    visit: float
    """This is the time from the key that signs to the next visit."""
    outlines: float
    """This is the time from then until its outlines are drawn."""


def make_morning(source: Path, folder: Path) -> None:
    for number, file in zip(range(FILES), cycle(find_photographs([source])), strict=False):
        with Image.open(file) as image:
            crop = image.crop((8 * (number // 10), 8 * (number % 10), image.width, image.height))
            crop.save(
                folder / f"{1000 + number // 4}_{'RL'[number % 2]}{1 + number // 2 % 2}.jpg", quality=95
            )


def make_unseen(folder: Path) -> None:
    """Add a comment to each JPEG file, so that nothing which the server has kept of it can be used."""
    for file in folder.iterdir():
        content = file.read_bytes()
        file.write_bytes(content[:2] + b"\xff\xfe\x00\x03x" + content[2:])


def add_backlog(store: Store) -> None:
    """Add unsigned routine cases, which give the worklist the most to sort. Their files do not exist."""
    with store.writing() as database:
        database.executescript(
            f"""
            CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS
                (SELECT 10000 UNION ALL SELECT i + 1 FROM n LIMIT {BACKLOG - FILES}) SELECT i FROM n;
            INSERT INTO patients (id, code, key, stem, name, born, lot)
                SELECT i / 2, 'P' || i, 'p' || i, 'p' || i, 'Name', '', 0.5 FROM n WHERE i % 2;
            INSERT INTO cases (id, patient_id, name, digest, file, eye, taken, dated, origin, reading_id)
                SELECT i, i / 2, i || '.jpg', hex(randomblob(32)), '', iif(i % 2, 'left', 'right'),
                       date('2024-01-01', (i / 40) || ' days'), 1, '', i FROM n;
            INSERT INTO readings
                SELECT i, i, '', '', 'routine', 0, abs(random() % 1000) / 1e6, 0,
                       verdict, posterior_id, policy
                FROM n, (SELECT * FROM readings LIMIT 1);
            INSERT INTO arrivals (batch, name, fate, remark, case_id)
                SELECT i / {FILES}, i || '.jpg', 'stored', '', i FROM n;
            """
        )


def empty(store: Store) -> None:
    with store.reading() as database:
        patients = database.execute("SELECT id FROM patients").fetchall()
    for (patient,) in patients:
        delete_patient(store, patient, "Benchmark")


def open_first_visit(page: Page, folder: Path) -> float:
    """Return the time from choosing the folder to the first visit, and then give the reviewer's name."""

    def drop_and_start() -> None:
        file_input(page, "#folder").set_input_files(folder)
        page.get_by_role("button", name="Start reviewing").click()

    seconds = timed(page, "input", VISIT, drop_and_start)
    give_name(page)
    return seconds


def sign_one(page: Page, look: float = 1) -> list[Step]:
    """Look at a visit for `look` seconds, and sign it. Return nothing if a late photograph prevents that."""
    page.wait_for_function("shown()")
    page.wait_for_timeout(500 * look)
    page.keyboard.type("r3xl3x")
    page.wait_for_timeout(500 * look)
    before = page.evaluate("shown()")
    seconds = timed(page, "keydown", f"({VISIT}) || {REFUSED}", lambda: page.keyboard.press("s"))
    if page.evaluate("shown()") in (before, "", None):
        return []
    return [Step(seconds, page.evaluate(OUTLINE_STOPWATCH))]


def step_rows(when: str, steps: list[Step]) -> list[dict[str, object]]:
    if not steps:
        print(f"No visit was signed {when}.")
        return []
    return [
        row(f"Next visit, {when}", 0.5, [step.visit for step in steps]),
        row("Its outlines", 1, [step.outlines for step in steps]),
    ]


def download(page: Page, button: str) -> list[float]:
    page.get_by_role("button", name=button).wait_for()
    start = time.perf_counter()
    with page.expect_download() as started:
        page.get_by_role("button", name=button).click()
    started.value.path()
    return [time.perf_counter() - start]


def time_mornings(page: Page, store: Store, folder: Path, runs: int) -> list[dict[str, object]]:
    """Send the folder to an empty clinic, again and again. Only the last morning is graded to its end."""
    address, firsts, steps = page.url.partition("?")[0], [], []
    for _ in range(runs):
        page.goto("about:blank")  # This stops the sending.
        empty(store)
        make_unseen(folder)
        page.goto(address)
        page.wait_for_timeout(2000)
        start = time.perf_counter()
        firsts.append(open_first_visit(page, folder))
        for _ in range(SIGNED_PER_MORNING):
            step = sign_one(page)
            steps += step if waiting(store, 1) else []
    page.wait_for_function(f"posteriorPoleSending.done === {FILES}", timeout=0)
    while waiting(store, 1):
        page.wait_for_timeout(100)
    return [
        row("From choosing the folder to the first visit", 3, firsts),
        row("From choosing the folder to the last one graded", None, [time.perf_counter() - start]),
        *step_rows("while the rest are graded", steps),
    ]


def time_backlog(page: Page, store: Store) -> list[dict[str, object]]:
    add_backlog(store)
    steps = [step for _ in range(5) for step in sign_one(page)]
    rows = step_rows(f"among {BACKLOG:,} open photographs", steps)[:1]
    page.get_by_role("button", name="Patient", exact=True).click()
    rows.append(row("A patient's PDF", None, download(page, "Provisional PDF")))
    lists = []
    for _ in range(3):
        lists.append(go(page, "Worklist", ROWS))
        go(page, "Records", "document.body.innerText.includes('All cases')")
    rows.append(row(f"Worklist of {BACKLOG:,}", 1, lists))
    return [*rows, row(f"CSV of {BACKLOG:,}", None, download(page, "All cases"))]


def main(source: Path, runs: int, scratch: Path) -> None:
    (folder := scratch / "morning").mkdir()
    make_morning(source, folder)
    print(f"{sum(file.stat().st_size for file in folder.iterdir()) / 1e6:.0f} MB in {FILES} files")
    with dashboard(scratch) as page:
        store = Store(scratch)
        page.set_default_timeout(120_000)
        page.on("dialog", lambda dialog: dialog.accept())
        rows = time_mornings(page, store, folder, runs)
        rows += step_rows("after a look of 1 s", [step for _ in range(10) for step in sign_one(page)])
        rows += time_backlog(page, store)
    print_table("Dashboard", rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 10, Path(folder))
