import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from posterior_pole.clinic.deletion.patient import delete_patient
from posterior_pole.clinic.grading.queue import waiting
from posterior_pole.clinic.store.database import Store
from posterior_pole.clinic.store.settings import Settings, save_settings
from servers import Server, chromium, until
from support import encoded

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def server(home):
    server = Server(home)
    server.start()
    yield server
    server.kill()


@pytest.fixture
def store(server):
    """The store of the shared server, emptied."""
    store = Store(server.home)
    with store.reading() as database:
        patients = database.execute("SELECT id FROM patients").fetchall()
    for (patient,) in patients:
        delete_patient(store, patient, "Tester")
    with store.writing() as database:
        for table in ("arrivals", "batches", "thresholds", "activations"):
            database.execute(f"DELETE FROM {table}")
    save_settings(store, Settings())
    return store


@pytest.fixture(scope="session")
def launched_browser():
    with sync_playwright() as playwright:
        browser = chromium(playwright)
        yield browser
        browser.close()


@pytest.fixture
def browser(launched_browser):
    """The session's one Chromium. The tabs that a test opens are closed after it."""
    yield launched_browser
    for context in launched_browser.contexts:
        context.close()


@pytest.fixture
def new_tab(browser, server, store):
    """Return a function that opens a page in a new, signed-in tab.

    A console error, a request to another host or a traceback in the server's log fails the test.
    """
    errors, urls = [], []
    server.log.write_text("")

    def new_tab(path=""):
        tab = browser.new_page(viewport={"width": 1366, "height": 768})
        tab.set_default_timeout(60_000)
        tab.on("console", lambda message: message.type == "error" and errors.append(message.text))
        tab.on("pageerror", lambda error: errors.append(str(error)))
        tab.on("request", lambda request: urls.append(request.url))
        tab.goto(server.url(path))
        return tab

    yield new_tab
    assert errors == []
    assert [url for url in urls if not url.startswith((f"http://{server.address}/", "blob:", "data:"))] == []
    assert "Traceback" not in server.log.read_text()


@pytest.fixture
def page(new_tab):
    return new_tab()


@pytest.fixture
def review(new_tab, server, store):
    """Return a function that uploads pictures or files, and opens the Review page once they are graded."""

    def review(pictures):
        for name, picture in pictures.items():
            server.upload(name, picture if isinstance(picture, bytes) else encoded(picture), len(pictures))
        until(lambda: not waiting(store, 1))
        return new_tab("review")

    return review


@pytest.fixture
def own_server(tmp_path, home):
    """Return a function that starts a server with a data folder of the test's own."""
    started = []

    def start(*words, **environment):
        if (home / "cache").exists():
            shutil.copytree(home / "cache", tmp_path / "cache", dirs_exist_ok=True)
        started.append(Server(tmp_path, *words, **environment))
        started[-1].start()
        return started[-1]

    yield start
    for server in started:
        server.kill()
