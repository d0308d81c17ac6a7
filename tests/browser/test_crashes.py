"""Kill the server while it receives uploads, signs and retrains.

POSTERIOR_POLE_CRASHES says how often. Every other crash, starting with the first, is like a power cut.
"""

import hashlib
import os
import random
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException

import numpy as np
from PIL import Image

from posterior_pole import Grader, Upload
from posterior_pole.clinic.grading.queue import waiting
from posterior_pole.clinic.grading.worker import grade_waiting
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.records.signoffs import histories_of
from posterior_pole.clinic.retraining.datasets import SIGNED
from posterior_pole.clinic.retraining.runs import runs
from posterior_pole.clinic.store.database import Store
from servers import until
from signing import sign_visit
from steps import give_name
from support import diseased, encoded, retina

CRASHES = int(os.environ.get("POSTERIOR_POLE_CRASHES", 1))
# This notes each sign-off that the page acknowledges.
WATCH = """() => new MutationObserver(() => {
    const said = document.querySelector("[data-testid=stSidebar]").textContent.match(/Signed (\\d+):/);
    if (said) (window.acknowledged ??= new Set()).add(said[1]);
}).observe(document.body, { subtree: true, childList: true, characterData: true })"""


def photograph(number):
    """Return a photograph unlike the others, since the store would merge duplicates into one case."""
    eye = diseased(side=500, seed=number) if number % 2 else retina(500)
    eye[240:260, 240:260] += np.random.default_rng(number).integers(12, size=(20, 20, 3), dtype=np.uint8)
    return encoded(np.asarray(Image.fromarray(eye).rotate(22.137 * number)), "JPEG", quality=95)


def start_retraining(server):
    """Start a run from a process that then ends, since a parent that survived would record the crash."""
    script = (
        "from posterior_pole.clinic.retraining.runs import Request, Store, start_run;"
        f"start_run(Store(), Request([{SIGNED!r}]))"
    )
    with server.log.open("a") as log:
        subprocess.run([sys.executable, "-c", script], env=server.environment, stderr=log, check=True)


def cut_the_power(server):
    """Kill the server, and the background processes of its data folder that would outlive it."""
    found = subprocess.run(
        ["ps", "-eww", "-o", "pid,args"], capture_output=True, text=True, check=True
    ).stdout
    server.kill()
    for line in found.splitlines():
        if " -m posterior_pole." in line and str(server.home) in line:
            with suppress(ProcessLookupError):
                os.kill(int(line.split()[0]), signal.SIGKILL)


def test_whatever_was_acknowledged_is_there_and_the_work_resumes(own_server, browser, grader, tmp_path):
    store, chance, stored, signed = Store(tmp_path), random.Random(0), {}, set()

    def upload(most):
        with suppress(OSError, HTTPException):
            for number in range(len(stored), len(stored) + most):  # An unanswered file is sent again.
                content = photograph(number)
                assert server.upload(f"{number}_L.jpg", content).status == 204
                stored[str(number)] = hashlib.sha256(content).hexdigest()

    def check():
        with store.reading() as database:
            assert database.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
            assert database.execute("PRAGMA foreign_key_check").fetchall() == []
            cases = select_cases(database)
            histories = histories_of(database, cases)
        on_disk = {
            case.patient.identifier: hashlib.sha256(store.originals.path(case.file).read_bytes()).hexdigest()
            for case in cases
        }
        assert len(on_disk) == len(cases)
        assert stored.items() <= on_disk.items()
        assert all(case.signed == bool(histories[case.id]) for case in cases)
        assert signed <= {case.patient.identifier for case in cases if case.signed}
        return cases

    for number in range(20):
        receive(store, Upload(f"{number}_L.jpg", photograph(number)), "before")
        stored[str(number)] = hashlib.sha256(photograph(number)).hexdigest()
    grade_waiting(store, grader)
    for case in check()[:16]:
        sign_visit(store, case, 3 * (int(case.patient.identifier) % 2))

    server, while_retraining = own_server(), 0
    for crash in range(CRASHES):
        upload(2)  # There must always be something to sign.
        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.goto(server.url("review"))
        give_name(page)
        page.evaluate(WATCH)
        while not page.evaluate("window.acknowledged?.size"):
            page.keyboard.type("3xs")
            page.wait_for_timeout(200)
        if all(run.job.succeeded for run in runs(store)):
            start_retraining(server)
        with ThreadPoolExecutor(1) as sender:
            sending = sender.submit(upload, 10_000)
            page.wait_for_timeout(chance.uniform(0, 600))
            page.keyboard.type("3xs")
            page.wait_for_timeout(chance.uniform(0, 100))
            while_retraining += any(run.job.running for run in runs(store))
            if crash % 2 == 0:
                cut_the_power(server)
            else:
                server.kill()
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
    print(f"{CRASHES} crashes, {while_retraining} in training: {len(stored)} stored, {len(signed)} signed")
