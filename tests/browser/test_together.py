import csv
import subprocess

import numpy as np
from playwright.sync_api import expect

from posterior_pole import Photograph
from posterior_pole.clinic.review.signoff import all_signoffs
from posterior_pole.clinic.review.worklist import worklist
from posterior_pole.clinic.store.database import Store
from servers import COMMAND, until
from steps import at_case, give_name, layer_peak
from support import diseased, encoded

LESIONS = [(0.7, 0.35), (0.42, 0.36), (0.4, 0.7), (0.7, 0.72)]


def test_four_browsers_and_the_command_line_work_at_once(new_tab, server, store, grader, tmp_path):
    """Each browser has its own patient, whose lesions lie in a corner of their own."""
    tabs, eyes = [new_tab() for _ in LESIONS], [diseased(around) for around in LESIONS]
    for number in range(60):
        (tmp_path / f"{number:02}.png").write_bytes(encoded(eyes[number % 4], compress_level=1))
    grading = subprocess.Popen(
        [COMMAND, "grade", tmp_path, "--output", tmp_path / "grades.csv"], stdout=subprocess.DEVNULL
    )
    for number, (tab, eye) in enumerate(zip(tabs, eyes, strict=True)):
        tab.locator("#files").set_input_files(
            {"name": f"{number}_L.png", "mimeType": "image/png", "buffer": encoded(eye)}
        )

    def graded():
        cases = {
            case.patient.code: case
            for visit in worklist(store).visits
            for case in visit.cases
            if case.reviewable
        }
        return cases if len(cases) == len(tabs) else None

    cases = until(graded)
    for number, tab in enumerate(tabs):
        tab.goto(f"http://{server.address}/review?case={cases[str(number)].id}", wait_until="commit")
    for number, tab in enumerate(tabs):
        give_name(tab, f"Reviewer {number}")
        at_case(tab, f"{number} · Left eye")
        assert np.allclose(layer_peak(tab), LESIONS[number], atol=0.12)
        assert cases[str(number)].digest in tab.locator("#photograph").get_attribute("src")
    backing_up = subprocess.Popen([COMMAND, "backup", tmp_path / ".copy"], stdout=subprocess.DEVNULL)
    for number, tab in enumerate(tabs):
        tab.keyboard.type(f"{1 + number}s")
    for number, tab in enumerate(tabs):
        expect(tab.get_by_test_id("stSidebar")).to_contain_text(f"Signed {number}, left eye")

    with store.reading() as database:
        signed = {
            case: (one.reviewer, one.clinician_grade.grade) for case, (one,) in all_signoffs(database).items()
        }
    assert signed == {cases[str(number)].id: (f"Reviewer {number}", 1 + number) for number in range(4)}
    assert (grading.wait(), backing_up.wait()) == (0, 0)
    assert Store(tmp_path / ".copy").originals.path(cases["0"].file).exists()
    found = [
        float(row["p_referable"])
        for row in csv.DictReader((tmp_path / "grades.csv").read_text().splitlines())
    ]
    assert np.allclose(found, [grader.grade(Photograph(eye)).referable.mean for eye in eyes] * 15, atol=1e-3)
