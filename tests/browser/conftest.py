import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def address(home):
    """The dashboard, started as a user starts it."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = [Path(sys.executable).with_name("posterior-pole"), "--port", str(port)]
    desktop = os.environ | {"STREAMLIT_SERVER_HEADLESS": "false", "BROWSER": "true"}  # Which opens nothing.
    with subprocess.Popen(command, cwd=home, env=desktop) as server:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if server.poll() is not None or probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.fixture
def page(address):
    """An open tab. A console error, or a request to another host, fails the test."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which(os.environ.get("CHROMIUM", "chromium"))
        )
        tab, errors, urls = browser.new_page(viewport={"width": 1366, "height": 768}), [], []
        tab.on("console", lambda message: message.type == "error" and errors.append(message.text))
        tab.on("pageerror", lambda error: errors.append(str(error)))
        tab.on("request", lambda request: urls.append(request.url))
        tab.goto(f"http://{address}")
        yield tab
        browser.close()
    assert errors == []
    assert [url for url in urls if not url.startswith((f"http://{address}/", "blob:", "data:"))] == []
