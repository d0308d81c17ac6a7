import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from posterior_pole.clinic.deleting import delete_patient
from posterior_pole.clinic.settings import Settings, save_settings
from posterior_pole.clinic.store import Store

expect.set_options(timeout=60_000)


class Server:
    """The dashboard, started as a user starts it."""

    def __init__(self, home):
        with socket.create_server(("127.0.0.1", 0)) as spare:
            self.port = spare.getsockname()[1]
        self.home, self.address = home, f"127.0.0.1:{self.port}"

    def start(self):
        command = [Path(sys.executable).with_name("posterior-pole"), "--port", str(self.port)]
        desktop = os.environ | {
            "STREAMLIT_SERVER_HEADLESS": "false",
            "BROWSER": "true",
        }  # Which opens nothing.
        with (self.home / "log").open("a") as log:
            self.process = subprocess.Popen(command, cwd=self.home, env=desktop, stdout=log, stderr=log)
        for _ in range(600):
            with socket.socket() as probe:
                if self.process.poll() is not None or probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    break
            time.sleep(0.1)

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="session")
def server(home):
    server = Server(home)
    server.start()
    yield server
    server.kill()


@pytest.fixture
def store(server):
    """The server's own, emptied."""
    store = Store(server.home)
    with store.reading() as database:
        patients = database.execute("SELECT id FROM patients").fetchall()
    for (patient,) in patients:
        delete_patient(store, patient)
    with store.writing() as database:
        for table in ("arrivals", "batches", "thresholds", "activations"):
            database.execute(f"DELETE FROM {table}")
    save_settings(store, Settings())
    return store


@pytest.fixture
def new_tab(server, store):
    """A console error, a request to another host or a traceback in the server's log fails the test."""
    errors, urls = [], []
    (server.home / "log").write_text("")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which(os.environ.get("CHROMIUM", "chromium"))
        )

        def new_tab(path=""):
            tab = browser.new_page(viewport={"width": 1366, "height": 768})
            tab.set_default_timeout(60_000)
            tab.on("console", lambda message: message.type == "error" and errors.append(message.text))
            tab.on("pageerror", lambda error: errors.append(str(error)))
            tab.on("request", lambda request: urls.append(request.url))
            tab.goto(f"http://{server.address}/{path}")
            return tab

        yield new_tab
        browser.close()
    assert errors == []
    assert [url for url in urls if not url.startswith((f"http://{server.address}/", "blob:", "data:"))] == []
    assert "Traceback" not in (server.home / "log").read_text()


@pytest.fixture
def page(new_tab):
    return new_tab()
