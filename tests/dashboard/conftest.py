"""Run the dashboard's pages in this process, with no browser, server or background grader."""

from importlib.resources import files

import pytest
from streamlit.testing.v1 import AppTest

from posterior_pole import Upload
from posterior_pole.clinic.grading.worker import grade_waiting
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.store.database import Store
from posterior_pole.clinic.supervisor import Supervisor
from posterior_pole.dashboard.state import services
from posterior_pole.dashboard.state.session import Session
from support import encoded


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


@pytest.fixture
def graded(store, grader):
    """Return a function that uploads and grades pictures, given by file name, and returns every case."""

    def graded(pictures, batch="one"):
        for name, picture in pictures.items():
            receive(store, Upload(name, picture if isinstance(picture, bytes) else encoded(picture)), batch)
        grade_waiting(store, grader)
        with store.reading() as database:
            return select_cases(database)

    return graded


@pytest.fixture
def open_page(store, monkeypatch):
    """Return a function that opens a page in a new tab: `open_page("review", reviewer="Tester", case=1)`.

    Keywords other than `reviewer` go into the page's address. The tab is a Streamlit `AppTest`.
    """
    idle_grader = Supervisor(store)  # It is never started.
    idle_grader.ready = True
    monkeypatch.setattr(services, "_services", services.Services(store, idle_grader))
    tabs = []

    def open_page(name="upload", reviewer="", **query):
        tab = AppTest.from_file(files("posterior_pole.dashboard") / "app.py", default_timeout=120)
        tab.session_state["session"] = Session(reviewer=reviewer)
        tab.switch_page(f"views/{name}.py")
        tab.query_params = {key: str(value) for key, value in query.items()}
        tabs.append(tab.run())
        assert not tab.exception, tab.exception[0].message
        return tab

    yield open_page
    idle_grader.folders.__exit__()
    assert [fault.message for tab in tabs for fault in tab.exception] == []
