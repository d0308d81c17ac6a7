"""Time the dashboard in Chromium."""

import math
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from servers import Server, chromium

# This times from a key or a click to the frame in which the page is complete, by the browser's own clock.
STOPWATCH = """([event, condition]) => {
    const done = new Function("before", `return ${condition}`);
    const before = { shown: shown(), bars: JSON.stringify(bars()), trade: trade() };
    window.elapsed = new Promise((resolve, reject) => addEventListener(event, () => {
        const start = performance.now();
        const stop = () => resolve((performance.now() - start) / 1000);
        const look = () => (done(before) ? stop() : requestAnimationFrame(look));
        look();
        setTimeout(() => reject(new Error(`never true: ${condition}`)), 60_000);
    }, { once: true, capture: true }));
}"""
PLOT = "document.querySelector('.st-key-roc-0 .js-plotly-plot')"
BARS = f"window.bars = () => {PLOT}?._fullData?.map((trace) => trace.x)"
STATION = """
    window.station = (selector) =>
        document.querySelector(".st-key-station [data-testid=stBidiComponentIsolated]")
            ?.shadowRoot?.querySelector(selector);
    window.shown = () => station("#viewer")?.dataset.shown"""
TRADE = "window.trade = () => document.querySelector('.st-key-trade')?.textContent"


@contextmanager
def dashboard(home: Path, settle: float = 20) -> Iterator[Page]:
    """Start the dashboard, and open it after `settle` seconds, in which the model loads."""
    server = Server(home)
    with sync_playwright() as playwright:
        browser = chromium(playwright)
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.add_init_script(f"{BARS}; {TRADE}; {STATION}")
        server.start()
        try:
            time.sleep(settle)
            page.goto(server.url(), wait_until="commit")
            yield page
        finally:
            server.kill()


def timed(page: Page, event: str, condition: str, act) -> float:
    page.evaluate(STOPWATCH, [event, condition])
    act()
    return page.evaluate("window.elapsed")


def go(page: Page, name: str, condition: str) -> float:
    page.wait_for_timeout(1000)
    return timed(
        page, "click", condition, page.get_by_test_id("stSidebar").get_by_role("link", name=name).click
    )


def row(work: str, target: float | None, times: list[float]) -> dict[str, object]:
    median, nine_in_ten = statistics.median(times), sorted(times)[math.ceil(len(times) * 9 / 10) - 1]
    return {
        "work": work,
        "runs": len(times),
        "median": f"{median:.2f} s",
        "nine in ten": f"{nine_in_ten:.2f} s",
        "slowest": f"{max(times):.2f} s",
        "target": target and f"{target} s",
        "of target": target and f"{median / target:.0%}",
        "within target": target and f"{sum(one <= target for one in times)} of {len(times)}",
    }
