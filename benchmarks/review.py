"""Time the dashboard in Chromium for docs/speed.md, and print each time as a ratio to its target.

python benchmarks/review.py FOLDER

FOLDER holds camera-size photographs, of which 200 different crops are made, four to a visit.
"""

import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

from browser import dashboard, go, row, timed
from PIL import Image
from playwright.sync_api import Page
from report import print_table

from posterior_pole import find_photographs
from posterior_pole.clinic.grading.queue import waiting
from posterior_pole.clinic.store.database import Store

FILES, BACKLOG = 200, 20_000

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


def make_morning(source: Path, folder: Path) -> None:
    for number, file in zip(range(FILES), cycle(find_photographs([source])), strict=False):
        with Image.open(file) as image:
            crop = image.crop((8 * (number // 10), 8 * (number % 10), image.width, image.height))
            crop.save(
                folder / f"{1000 + number // 4}_{'RL'[number % 2]}{1 + number // 2 % 2}.jpg", quality=95
            )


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


def sign_some(page: Page, count: int, look: float = 1) -> tuple[list[float], list[float]]:
    """Look at each visit for `look` seconds. Return the times to the next one, and then to its outlines."""
    visits, outlines = [], []
    for _ in range(count):
        page.wait_for_function("shown()")
        page.keyboard.type("r3xl3x")
        page.wait_for_timeout(1000 * look)
        before = page.evaluate("shown()")
        seconds = timed(page, "keydown", f"{VISIT} || {REFUSED}", lambda: page.keyboard.press("s"))
        if page.evaluate("shown()") not in (before, "", None):  # A visit that is still arriving is refused.
            visits.append(seconds)
            outlines.append(page.evaluate(OUTLINE_STOPWATCH))
    return visits, outlines


def download(page: Page, button: str) -> list[float]:
    page.get_by_role("button", name=button).wait_for()
    start = time.perf_counter()
    with page.expect_download() as started:
        page.get_by_role("button", name=button).click()
    started.value.path()
    return [time.perf_counter() - start]


def main(source: Path, scratch: Path) -> None:
    (scratch / "morning").mkdir()
    make_morning(source, scratch / "morning")
    size = sum(file.stat().st_size for file in (scratch / "morning").iterdir())
    print(f"{size / 1e6:.0f} MB in {FILES} files")
    with dashboard(scratch) as page:
        store = Store(scratch)
        page.get_by_text("Choose a folder").wait_for()

        def drop_and_start() -> None:
            page.locator("#folder").set_input_files(scratch / "morning")
            page.get_by_role("button", name="Start reviewing").click()

        start = time.perf_counter()
        rows = [
            row(
                "From choosing the folder to the first visit",
                3,
                [timed(page, "input", VISIT, drop_and_start)],
            )
        ]
        page.get_by_label("type your name").fill("Benchmark")
        page.keyboard.press("Enter")
        page.locator("#buttons").wait_for()
        busy = []
        while waiting(store, 1) and len(busy) < 15:
            busy += sign_some(page, 1)[0]
        while waiting(store, 1):
            page.wait_for_timeout(100)
        rows.append(
            row("From choosing the folder to the last one graded", None, [time.perf_counter() - start])
        )
        rows.append(row("Next visit, while the rest are graded", 0.5, busy))
        visits, outlines = sign_some(page, 12)
        rows += [row("Next visit", 0.5, visits), row("Its outlines, after a look of 1 s", 1, outlines)]
        rows.append(row("Its outlines, after a look of 5 s", 1, sign_some(page, 5, look=5)[1]))
        switch = (
            "station('.pane .photograph').complete && station('#in-view').textContent.startsWith('Right')"
        )
        page.keyboard.press("l")
        rows.append(
            row(
                "Another photograph of the visit",
                None,
                [timed(page, "keydown", switch, lambda: page.keyboard.press("r"))],
            )
        )

        add_backlog(store)
        rows.append(row(f"Next visit, among {BACKLOG:,} photographs", 0.5, sign_some(page, 8)[0]))
        page.get_by_role("button", name="Patient", exact=True).click()
        rows.append(row("A patient's PDF", None, download(page, "Provisional PDF")))
        lists, records = [], []
        for _ in range(7):
            lists.append(go(page, "Worklist", ROWS))
            records.append(go(page, "Records", "document.body.innerText.includes('Signed so far')"))
        rows.append(row(f"Worklist of {BACKLOG:,}", 1, lists))
        rows.append(row(f"Records of {BACKLOG:,}", None, records))
        rows.append(row(f"CSV of {BACKLOG:,}", None, download(page, "All cases")))
    print_table("Dashboard", rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
