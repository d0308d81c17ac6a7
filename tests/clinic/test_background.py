import os
import time
from importlib import import_module

import psutil
import pytest

from posterior_pole import Upload
from posterior_pole.clinic.grading import background
from posterior_pole.clinic.grading.queue import waiting
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.intake.upload_log import logged_uploads
from posterior_pole.clinic.supervisor import Supervisor
from servers import until
from signing import sign_visit
from support import encoded, retina

FRAGILE = """
import os
from posterior_pole.clinic.grading import worker
from posterior_pole.imaging.io import reader

decode = reader.decode_raster
def fragile(stream, at_least):
    if stream.read(6) == b"poison":
        os._exit(139)
    return decode(stream, at_least)
def serve(*arguments):
    reader.decode_raster = fragile
    worker.serve(*arguments)
"""


@pytest.mark.slow
def test_a_file_that_crashes_the_decoder_costs_only_itself(store, tmp_path, monkeypatch):
    (tmp_path / "fragile.py").write_text(FRAGILE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    for number, content in enumerate([encoded(retina()), b"poison", encoded(retina(600))]):
        receive(store, Upload(f"{number}.png", content), "one")
    monkeypatch.syspath_prepend(tmp_path)
    with Supervisor(store, import_module("fragile").serve):
        for _ in range(3000):
            if not waiting(store):
                break
            time.sleep(0.1)
    found = logged_uploads(store, "one")
    assert [one.case.status for one in found] == ["routine", "error", "routine"]
    assert "crashed the grader" in found[1].remark

    receive(store, Upload("1.png", b"poison"), "two")
    assert list(waiting(store)) == [found[1].case.id]


@pytest.mark.slow
def test_an_idle_grader_ends_its_process_and_starts_another_only_for_work(store, monkeypatch):
    def graders():
        children = psutil.Process().children()
        return [one for one in children if str(store.folder.parent) in one.cmdline()]

    monkeypatch.setattr(background, "AWAKE_SECONDS", 1)
    with background.BackgroundGrader(store) as grader:
        until(lambda: grader.ready)
        until(lambda: not grader.ready and not graders())

        receive(store, Upload("1_L.png", encoded(retina())), "one")
        until(lambda: not waiting(store))
        assert logged_uploads(store, "one")[0].case.status == "routine"
        until(lambda: not grader.ready and not graders())

        sign_visit(store, 1)
        time.sleep(0.5)
        assert graders() == []

        grader.expect_work()
        until(graders)
        assert grader.problem is None
