import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.retraining.runs import RUNS, runs
from servers import until
from signing import sign_visit
from steps import button, drop
from support import diseased, retina


@pytest.fixture
def signed(page, store):
    """Ten signed patients, of whom the odd ones have severe disease. The runs are deleted afterwards."""
    eyes = [diseased(side=500, seed=number) if number % 2 else retina(500) for number in range(10)]
    drop(page, {f"{n}_L.png": np.asarray(Image.fromarray(eye).rotate(30 * n)) for n, eye in enumerate(eyes)})
    with store.reading() as database:
        cases = select_cases(database)
    for case in cases:
        sign_visit(store, case, 3 * (int(case.name[0]) % 2))
    yield
    shutil.rmtree(store.folder / RUNS, ignore_errors=True)


@pytest.mark.usefixtures("signed")
def test_a_run_outlives_the_tab_that_started_it(page, new_tab, store):
    button(page, "Retrain").click()
    button(page, "Retrain now").click()
    until(lambda: any(run.job.running for run in runs(store)))
    page.close()
    assert not runs(store)[0].job.succeeded
    expect(button(new_tab("retrain"), "Model card")).to_be_visible(timeout=120_000)
