"""Time the dashboard from its command to a first page, and weigh its processes at rest. It runs on Linux.

    python benchmarks/startup.py DATA/camera

PSS counts a page that processes share once, and RSS counts it in each. Processor time is the dashboard's own.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil
from browser import STATION, Server, chromium, go
from playwright.sync_api import Browser, Page, sync_playwright
from report import print_table

from posterior_pole.clinic.records.cases import Case, Pending, select_cases
from posterior_pole.clinic.store.database import Store
from posterior_pole.jobs.memory import RELEASE_SECONDS
from servers import until

STARTS = 5
# This is checked in every frame. A locator would look only twice a second.
CAN_CHOOSE_FILES = """[...document.querySelectorAll("[data-testid=stBidiComponentIsolated]")]
    .some((component) => component.shadowRoot?.querySelector("#choose-files")?.onclick)"""


def processes(server: Server) -> list[psutil.Process]:
    process = psutil.Process(server.process.pid)
    return [process, *process.children(recursive=True)]


def processor_time(server: Server) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes(server))


def first_page(server: Server, browser: Browser) -> tuple[Page, float, float, float]:
    """Return the page, the times until the server listens and until files can be chosen, and the server's."""
    page, start = browser.new_page(viewport={"width": 1366, "height": 768}), time.perf_counter()
    page.add_init_script(f"{STATION}; window.bars = window.trade = () => null")
    server.start()
    listening = time.perf_counter() - start
    page.goto(server.url(), wait_until="commit")
    page.wait_for_function(CAN_CHOOSE_FILES, timeout=120_000)
    return page, listening, time.perf_counter() - start, sum(processes(server)[0].cpu_times()[:2])


def at_rest(state: str, server: Server) -> dict[str, object]:
    """Weigh the processes once they are idle and have given memory back, and again once the grader ends."""
    while True:
        before = processor_time(server)
        time.sleep(RELEASE_SECONDS)
        if (load := (processor_time(server) - before) / RELEASE_SECONDS) < 0.1:
            break
    time.sleep(RELEASE_SECONDS + 1)
    with_grader = [process.memory_full_info() for process in processes(server)]
    until(lambda: len(processes(server)) == 1)
    memory = processes(server)[0].memory_full_info()
    return {
        "at rest": state,
        "RSS of the server alone": f"{memory.rss / 1e9:.2f} GB",
        "PSS while the grader is loaded": f"{sum(one.pss for one in with_grader) / 1e9:.2f} GB",
        "of one core": f"{load:.0%}",
    }


def cases_in(home: Path) -> list[Case]:
    with Store(home).reading() as database:
        return select_cases(database)


def weigh(server: Server, page: Page, photographs: list[Path]) -> list[dict[str, object]]:
    rows = [at_rest("After starting", server)]
    page.locator("input[type=file]").first.set_input_files(photographs)
    start = time.perf_counter()
    until(lambda: any(case.model_says is not Pending.WAITING for case in cases_in(server.home)))
    print(f"With no warning, the first photograph is graded after {time.perf_counter() - start:.1f} s.")
    page.get_by_text(f"from {len(photographs)} files").wait_for(timeout=120_000)
    page.get_by_text("still being graded").wait_for(state="detached", timeout=120_000)
    go(page, "Review", "shown()")
    rows.append(at_rest(f"After grading {len(photographs)} camera files and opening a visit", server))
    server.ask("/clinic/cases/1/map?map=hirescam&kind=evidence&method=mc-dropout&target=referable")
    go(page, "Thresholds", "document.querySelector('.js-plotly-plot')")
    return [*rows, at_rest("After a map and the Thresholds page too", server)]


def main(photographs: list[Path], home: Path) -> None:
    starts = []
    with sync_playwright() as playwright:
        browser = chromium(playwright)
        for run in range(STARTS):
            server = Server(home)
            try:
                page, *times = first_page(server, browser)
                starts.append(times)
                if run == STARTS - 1:
                    memory = weigh(server, page, photographs)
                page.close()
            finally:
                server.kill()
    steps = ("The server listens", "The first page can be used", "The server's processor time until then")
    rows = [
        {
            "from the command": step,
            "median": f"{statistics.median(times):.2f} s",
            "slowest": f"{max(times):.2f} s",
        }
        for step, times in zip(steps, zip(*starts, strict=True), strict=True)
    ]
    print_table(f"{STARTS} starts", rows)
    print_table("Memory", memory)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sorted(Path(sys.argv[1]).glob("*.jpg")), Path(folder))
