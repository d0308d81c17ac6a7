"""Time the first page and the demo in Chromium for docs/speed.md, each as a ratio to its target.

python benchmarks/demo.py
"""

import tempfile
from functools import partial
from pathlib import Path

from browser import dashboard, row, timed
from report import print_table
from timing import once

STAGE = "[...document.querySelectorAll('.st-key-stage *')].find((one) => one.shadowRoot).shadowRoot"


def main(home: Path) -> None:
    with dashboard(home, settle=0) as page:
        first = once(page.get_by_text("Choose a folder").wait_for)
        rows = [row("The first page, from when the server listens", None, [first])]
        page.wait_for_timeout(20_000)
        opening = page.get_by_role("link", name="Try the demo").click
        rows.append(
            row(
                "Opening the demo",
                None,
                [once(lambda: (opening(), page.get_by_text("Routine", exact=True).wait_for()))],
            )
        )
        page.wait_for_timeout(5000)
        turn = 0
        for slider in ("Simulated lesions", "Noise", "Blur", "Darkness", "Haze", "Referral threshold"):
            times = []
            for _ in range(8):  # Each press makes a picture that is not in the cache.
                turn += 1
                shown = f"{STAGE}.getElementById('stage').dataset.sequence == {turn}"
                times.append(
                    timed(page, "keydown", shown, partial(page.get_by_label(slider).press, "ArrowRight"))
                )
            rows.append(row(slider, 0.3, times))
    print_table("Demo", rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
