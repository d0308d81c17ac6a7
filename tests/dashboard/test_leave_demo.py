import pytest

from posterior_pole import Upload
from posterior_pole.clinic.intake.receive import receive


@pytest.fixture(autouse=True)
def no_model(monkeypatch):
    monkeypatch.setattr("posterior_pole.dashboard.screens.demo.page.show", lambda: None)


def press(tab, label):
    next(button for button in tab.button if button.label == label).click().run()


def test_on_an_empty_install_leave_returns_at_once_to_the_page_before(open_page):
    for tab, title in ((open_page("demo"), "Upload"), (open_page("settings"), "Settings")):
        press(tab.switch_page("views/demo.py").run(), "Leave")
        assert tab.title[0].value == title


def test_leave_asks_first_when_there_are_patients(open_page, store):
    receive(store, Upload("Kowalska_L.png", b"1"), "one")
    tab = open_page("worklist").switch_page("views/demo.py").run()
    press(tab, "Leave")
    assert "Kowalska" not in repr(tab.main) + repr(tab.sidebar)
    press(tab, "Leave the demo")
    assert tab.title[0].value == "Worklist"
