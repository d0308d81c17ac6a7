from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from choices import activate
from posterior_pole.clinic.retraining.runs import runs
from posterior_pole.evaluation.classification import Question
from posterior_pole.jobs import Job, State
from posterior_pole.progress import untracked
from posterior_pole.training.retrain.comparison import saved_comparison
from signing import sign_visit
from support import diseased, retina


@pytest.fixture(autouse=True)
def jobs_in_this_process(monkeypatch):
    def start(job, work, *arguments):
        job.folder.mkdir(parents=True, exist_ok=True)
        work(SimpleNamespace(job=job, track=untracked, tell=lambda **news: None), *map(str, arguments))
        job.write(State(ended=True))

    monkeypatch.setattr(Job, "start", start)


def button(tab, label):
    return next(button for button in tab.button if button.label.startswith(label))


def text_of(tab):
    return "\n".join(element.value for element in (*tab.markdown, *tab.warning, *tab.error))


def sign_patients(store, graded, count):
    """Odd patients have severe disease. Each picture is turned, so that none is a copy of another."""
    eyes = [diseased(side=500, seed=number) if number % 2 else retina(500) for number in range(count)]
    pictures = {f"{n}_L.png": np.asarray(Image.fromarray(eye).rotate(30 * n)) for n, eye in enumerate(eyes)}
    for number, case in enumerate(graded(pictures)):
        sign_visit(store, case, 3 * (number % 2))


@pytest.mark.slow
def test_signed_cases_are_counted_retrained_on_and_compared(open_page, store, graded):
    assert button(open_page("retrain"), "Retrain now").disabled
    sign_patients(store, graded, 10)
    tab = open_page("retrain")
    assert "| Severe NPDR | 4 | 1 |" in text_of(tab)
    tab.toggle[0].set_value(True).run()
    tab.number_input(key="epochs-heads").set_value(2).run()
    button(tab, "Retrain now").click().run()
    (run,) = runs(store)
    assert (saved_comparison(run.output).patients, saved_comparison(run.output).recommended) == (3, False)
    assert "Severe NPDR or PDR: not urgent" in text_of(tab)

    activate(store, run.model)
    assert "| Severe NPDR | 4 | 1 |" in text_of(open_page("retrain"))


@pytest.mark.slow
def test_every_chapter_of_evidence_is_there_straight_after_install(open_page):
    tab = open_page("evidence")
    assert "Quadratic weighted kappa" in text_of(tab)
    chapters = {
        "Retinopathy grades": 10,
        "Cataract": 9,
        "Noise and heat maps": 4,
        "Training": 5,
        "Published figures": 0,
    }
    for chapter, figures in chapters.items():
        tab.session_state["chapter"] = chapter
        assert len(tab.run().get("plotly_chart")) == figures
    assert "97.68%" in text_of(tab)


def test_a_papers_network_shows_only_its_own_task_and_names_its_photographs(open_page):
    tab = open_page("evidence", model="cataract-bcnn")
    assert "Retinopathy grades" not in [chapter.label for chapter in tab.tabs]
    assert "Balanced accuracy" in text_of(tab)
    assert "Screening for referable retinopathy" not in [heading.value for heading in tab.subheader]
    assert tab.selectbox(key="split").options == ["Test set: odir"]
    assert "and the default model's is" in tab.info[0].value
    assert "51 cataracts and" in text_of(button(tab, "See them side by side").click().run())


@pytest.mark.slow
def test_the_papers_densenet_stands_beside_the_default_model_on_the_same_photographs(open_page):
    tab = open_page("evidence", view="Models side by side")
    assert "the same 724 photographs" in text_of(tab)
    for row in ("screening, MFVI", "paper-mc-dropout"):
        assert f"| {row} | 0." in text_of(tab)
    assert "cataract-" not in text_of(tab)


@pytest.mark.slow
def test_every_tab_compares_the_cataract_networks(open_page):
    tab = open_page("evidence", view="Models side by side", question=Question.CATARACT_OR_NORMAL)
    assert "51 cataracts and 462 normal eyes" in text_of(tab)
    for part, figures in {"Calibration": 0, "Noise": 4, "Training": 5, "Published figures": 0}.items():
        tab.session_state["part"] = part
        assert len(tab.run().get("plotly_chart")) == figures


def test_models_are_compared_on_the_clinics_own_cases(open_page, store, graded):
    sign_patients(store, graded, 2)
    tab = open_page("evidence", view="Models side by side")
    assert "the same 2 photographs" in text_of(tab.selectbox(key="source").set_value("signed").run())


def test_noise_can_be_added_to_the_clinics_own_photographs(open_page, store, graded):
    sign_patients(store, graded, 2)
    tab = open_page("evidence")
    tab.selectbox(key="source").set_value("signed").run()
    assert "cover 2 photographs." in text_of(tab)
    tab.session_state["chapter"] = "Noise and heat maps"
    button(tab.run(), "Test with noise").click()
    tab.session_state["chapter"] = "Noise and heat maps"
    assert "added to 2 photographs" in text_of(tab.run())
