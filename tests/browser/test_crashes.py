"""Kill the server while it takes uploads in, signs and retrains. POSTERIOR_POLE_CRASHES says how often."""

import hashlib
import os
import random
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException

import numpy as np
from PIL import Image

from posterior_pole import Decision, Grader
from posterior_pole.clinic.grading.queue import waiting
from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.retraining.runs import runs
from posterior_pole.clinic.review.signoff import all_signoffs, sign
from posterior_pole.clinic.store.database import Store
from posterior_pole.referral.clinician_grade import ClinicianGrade
from servers import until
from steps import button, give_name
from support import diseased, encoded, retina

CRASHES = int(os.environ.get("POSTERIOR_POLE_CRASHES", 2))
# Notes each sign-off that the page acknowledges.
WATCH = """() => new MutationObserver(() => {
    const said = document.querySelector("[data-testid=stSidebar]").textContent.match(/Signed (\\d+), left/);
    if (said) (window.acknowledged ??= new Set()).add(said[1]);
}).observe(document.body, { subtree: true, childList: true, characterData: true })"""


def photograph(number):
    """No two are alike, even where their turns agree, or the store would make one case of them."""
    eye = diseased(side=500, seed=number) if number % 2 else retina(500)
    eye[240:260, 240:260] += np.random.default_rng(number).integers(12, size=(20, 20, 3), dtype=np.uint8)
    return encoded(np.asarray(Image.fromarray(eye).rotate(22.137 * number)), "JPEG", quality=95)


def cut_the_power(server):
    """Also to the processes that are meant to outlive the server."""
    found = subprocess.run(
        ["ps", "-eww", "-o", "pid,args"], capture_output=True, text=True, check=True
    ).stdout
    server.kill()
    for line in found.splitlines():
        if " -m posterior_pole." in line and str(server.home) in line:
            with suppress(ProcessLookupError):
                os.kill(int(line.split()[0]), signal.SIGKILL)


def test_whatever_was_acknowledged_is_there_and_the_work_resumes(own_server, browser):
    server, chance, stored, signed = own_server(), random.Random(0), {}, set()
    store = Store(server.home)

    def upload(most):
        with suppress(OSError, HTTPException):
            for number in range(len(stored), len(stored) + most):  # One that was in doubt is sent again.
                content = photograph(number)
                assert server.upload(f"{number}_L.jpg", content).status == 204
                stored[str(number)] = hashlib.sha256(content).hexdigest()

    def check():
        with store.reading() as database:
            assert database.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
            assert database.execute("PRAGMA foreign_key_check").fetchall() == []
            cases, signoffs = select_cases(database), all_signoffs(database)
        on_disk = {
            case.patient.code: hashlib.sha256(store.originals.path(case.file).read_bytes()).hexdigest()
            for case in cases
        }
        assert len(on_disk) == len(cases)
        assert stored.items() <= on_disk.items()
        assert {case.id for case in cases if case.signed} == signoffs.keys()
        assert signed <= {case.patient.code for case in cases if case.signed}
        return cases

    upload(24)
    until(lambda: not waiting(store))
    for case in check()[:16]:
        sick = int(case.patient.code) % 2
        sign(
            store,
            case.id,
            ClinicianGrade(Decision.URGENT, 3) if sick else ClinicianGrade(Decision.ROUTINE, 0),
            "Tester",
        )

    while_retraining = 0
    for crash in range(CRASHES + 8):
        if crash >= CRASHES and while_retraining:  # A retraining can end before the crash comes.
            break
        upload(4)  # So that there is always something to sign.
        page = browser.new_page()
        page.set_default_timeout(120_000)
        if all(run.job.succeeded for run in runs(store)):
            page.goto(f"http://{server.address}/retrain")
            if runs(store):
                page.get_by_text("Train a new model").click()
            button(page, "Retrain now").click()
            button(page, "Cancel").wait_for()
        page.goto(f"http://{server.address}/review")
        give_name(page)
        page.evaluate(WATCH)
        with ThreadPoolExecutor(1) as sender:
            sending = sender.submit(upload, 10_000)
            while not page.evaluate("window.acknowledged?.size"):
                page.keyboard.type("3s")
                page.wait_for_timeout(100)
            page.wait_for_timeout(chance.uniform(0, 600))
            page.keyboard.type("3s")
            page.wait_for_timeout(chance.uniform(0, 100))
            while_retraining += any(run.job.running for run in runs(store))
            cut_the_power(server) if crash % 3 == 1 else server.kill()
            sending.result()
        signed.update(page.evaluate("[...window.acknowledged]"))
        page.close()
        check()
        server.start()

    assert while_retraining
    until(lambda: not waiting(store), seconds=120 + 10 * CRASHES)
    until(lambda: all(run.job.written().ended for run in runs(store)))
    assert [run.job.state().trouble for run in runs(store)] == [""] * len(runs(store))
    assert all(Grader(run.output).model.name == run.name for run in runs(store))
    assert all(case.has_picture for case in check())
    assert "Traceback" not in server.log.read_text()
    print(f"{crash} crashes, {while_retraining} in training: {len(stored)} stored, {len(signed)} signed")
