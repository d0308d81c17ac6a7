from datetime import datetime, timedelta

import numpy as np
import pypdfium2
import pytest

from posterior_pole import Upload
from posterior_pole.cli.main import main
from posterior_pole.clinic.grading.queue import add_decision
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.referral.decision import Decision, Verdict
from support import dicom_bytes, encoded, retina


@pytest.fixture
def photograph(store, cases):
    """Add a small, real picture that counts as routine, without running the model. With tags, it is DICOM."""

    def photograph(name, decision="routine", **tags):
        pixels = np.roll(retina(200), len(cases()), axis=0)
        receive(store, Upload(name, dicom_bytes(pixels, **tags) if tags else encoded(pixels)), "one")
        verdict = Verdict(Decision(decision), ("why",), decision != "ungradable")
        with store.writing() as database:
            add_decision(database, cases()[-1].id, "model", verdict, 0 if verdict.gradable else None)
        return cases()[-1]

    return photograph


@pytest.fixture
def visit(photograph):
    """Add both eyes of a patient, and return the right eye's case."""

    def visit(patient="7", day="2025-03-04", **tags):
        right, _ = (photograph(f"{patient}_{eye}_{day}.png", **tags) for eye in "RL")
        return right

    return visit


@pytest.fixture
def signed_days_ago(store):
    def set_clock(days):
        store.clock = lambda: datetime.now().astimezone() - timedelta(days)

    return set_clock


@pytest.fixture
def export(store, tmp_path, monkeypatch):
    """Run the command, and return the files that its folder then holds."""
    monkeypatch.setenv("POSTERIOR_POLE_HOME", str(store.folder.parent))

    def export(chosen, *options, into="out", status=0):
        assert main(["export", "--format", chosen, "--output", str(tmp_path / into), *options]) == status
        return sorted((tmp_path / into).glob("*"))

    return export


@pytest.fixture
def pages():
    def pages(pdf):
        return [" ".join(page.get_textpage().get_text_range().split()) for page in pypdfium2.PdfDocument(pdf)]

    return pages
