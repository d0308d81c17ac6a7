import pytest

from posterior_pole import Decision
from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.review.open_visit import open_visit
from posterior_pole.clinic.review.worklist import has_cases
from posterior_pole.dashboard.state import sample_clinic
from posterior_pole.dashboard.state.sample_clinic import open_sample_clinic, remove_sample_clinic

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def sample(home):
    (home / "simulated-clinic-left-by-a-killed-server").mkdir()
    sample = open_sample_clinic()
    sample.filled.result()
    assert list(home.glob("simulated-clinic-*")) == [sample.store.folder.parent]
    yield sample
    remove_sample_clinic().result()
    assert list(home.glob("simulated-clinic-*")) == []


@pytest.fixture
def open_sample_page(sample, open_page, monkeypatch):
    monkeypatch.setattr(sample_clinic, "_sample_tabs", set())
    monkeypatch.setattr("streamlit.runtime.context.ContextProxy.headers", {sample_clinic.HEADER: "yes"})
    return open_page


def test_the_model_gives_the_visits_the_decisions_that_they_are_there_to_show(sample):
    assert sample.background.problem is None
    with sample.store.reading() as database:
        visits = [open_visit(sample.store, case.id).visit for case in select_cases(database)]
    found = {(one.patient.identifier, one.status, bool(one.signoff), len(one.superseded)) for one in visits}
    assert found == {
        ("SIMULATED-1", Decision.ROUTINE, False, 0),
        ("SIMULATED-2", Decision.ROUTINE, True, 0),
        ("SIMULATED-2", Decision.REFER, False, 0),
        ("SIMULATED-3", Decision.URGENT, False, 0),
        ("SIMULATED-4", Decision.ROUTINE, False, 1),
    }


def test_opening_it_again_gives_the_same_one(sample):
    assert open_sample_clinic() is sample


@pytest.mark.parametrize("name", ["upload", "worklist", "review", "due", "records", "patient"])
def test_each_page_is_marked_and_leaves_the_real_store_empty(open_sample_page, store, name):
    tab = open_sample_page(name, patient=1)
    assert any("Simulated sample clinic" in html.proto.body for html in tab.get("html"))
    assert not tab.error
    assert not has_cases(store)


@pytest.mark.parametrize(
    "name", ["cameras", "thresholds", "evidence", "settings", "retrain", "tables", "demo"]
)
def test_it_has_no_page_that_could_change_or_train_anything(open_sample_page, name):
    tab = open_sample_page(name)
    assert [heading.value.startswith("The sample clinic has no") for heading in tab.main.subheader] == [True]
    assert not tab.title


def test_it_offers_letters_and_no_export(open_sample_page):
    labels = [button.proto.label for button in open_sample_page("records").get("download_button")]
    assert labels == ["1 letter as one PDF"]
