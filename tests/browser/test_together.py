import csv
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from playwright.sync_api import expect

from posterior_pole import Photograph
from posterior_pole.clinic.review.worklist import worklist
from posterior_pole.clinic.store.database import Store
from servers import COMMAND, until
from signing import history
from steps import at_visit, give_name, layer_peak
from support import diseased, encoded

LESIONS = [(0.7, 0.35), (0.42, 0.36), (0.4, 0.7), (0.7, 0.72)]


def test_four_browsers_and_the_command_line_work_at_once(new_tab, server, store, grader, tmp_path):
    """Each browser has its own patient, whose lesions lie in a corner of their own."""
    eyes = [diseased(around) for around in LESIONS]
    for number in range(16):
        (tmp_path / f"{number:02}.png").write_bytes(encoded(eyes[number % 4], compress_level=1))
    grading = subprocess.Popen(
        [COMMAND, "grade", tmp_path, "--output", tmp_path / "grades.csv"], stdout=subprocess.DEVNULL
    )
    with ThreadPoolExecutor(len(eyes)) as senders:
        list(
            senders.map(
                server.upload, [f"{number}_L.png" for number in range(4)], map(encoded, eyes), [4] * 4
            )
        )

    def graded():
        cases = {
            case.patient.identifier: case
            for visit in worklist(store).visits
            for case in visit.cases
            if visit.reviewable
        }
        return cases if len(cases) == len(eyes) else None

    cases = until(graded)
    tabs = [new_tab(f"review?case={cases[str(number)].id}") for number in range(4)]
    for number, tab in enumerate(tabs):
        give_name(tab, f"Reviewer {number}")
        at_visit(tab, str(number))
        tab.keyboard.press("g")
        assert np.allclose(layer_peak(tab, ".map"), LESIONS[number], atol=0.12)
    backing_up = subprocess.Popen([COMMAND, "backup", tmp_path / ".copy"], stdout=subprocess.DEVNULL)
    for number, tab in enumerate(tabs):
        tab.keyboard.type(f"{2 + number % 3}xs")
    for number, tab in enumerate(tabs):
        expect(tab.get_by_test_id("stSidebar")).to_contain_text(f"Signed {number}:")

    for number in range(4):
        (one,) = history(store, cases[str(number)])
        assert (one.reviewer, one.grade.eyes["left"].grade) == (f"Reviewer {number}", 2 + number % 3)
    assert (grading.wait(), backing_up.wait()) == (0, 0)
    assert Store(tmp_path / ".copy").originals.path(cases["0"].file).exists()
    found = [
        float(row["p_referable"])
        for row in csv.DictReader((tmp_path / "grades.csv").read_text().splitlines())
    ]
    assert np.allclose(found, [grader.grade(Photograph(eye)).referable.mean for eye in eyes] * 4, atol=1e-3)
