"""Use the dashboard through a real nginx, configured as docs/deployment.md says."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.store.database import Store
from servers import COMMAND, free_port, is_listening, until
from steps import file_input
from support import encoded

DOCS = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text()
NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:{COMMAND.parent}:/usr/sbin")
NAME = "eyes.localhost"  # Chromium resolves this to the loopback address by itself.
SECRET = "a secret of some length"

pytestmark = pytest.mark.skipif(not NGINX, reason="nginx is not installed")


@pytest.fixture
def server(own_server):
    options = re.search(r"^posterior-pole --port 8501 (.*)", DOCS, re.MULTILINE)[1]
    return own_server(*options.replace("eyes.example.org", NAME).split(), POSTERIOR_POLE_SECRET=SECRET)


@pytest.fixture
def proxy(server, tmp_path_factory):
    """The proxy's address. Only the name, the ports and the paths differ from the documented ones."""
    folder, port = tmp_path_factory.mktemp("nginx"), free_port()
    certify = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN={NAME} -out eyes.pem -keyout eyes.key"
    subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
    site = re.search(r"```nginx\n(.*?)```", DOCS, re.DOTALL)[1]
    for documented, ours in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "eyes.example.org": NAME,
        "/etc/ssl": str(folder),
        "127.0.0.1:8501": server.address,
    }.items():
        assert documented in site
        site = site.replace(documented, ours)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary_folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    process = "daemon off; master_process off; pid pid; error_log log warn; events {}"
    (folder / "nginx.conf").write_text(f"{process} http {{ {temporary_folders} {site} }}")
    with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "log"]) as nginx:
        try:
            until(lambda: nginx.poll() is not None or is_listening(port))
            yield f"https://{NAME}:{port}"
        finally:
            nginx.terminate()
    assert "temporary file" not in (folder / "log").read_text()  # nginx warns when it writes a body to disk.


def test_a_browser_signs_in_and_uploads_through_the_documented_proxy(server, proxy, browser):
    page = browser.new_page(ignore_https_errors=True)
    assert page.goto(proxy).status == 403
    assert server.ask_signed_out("/").status == 403
    page.get_by_label("Secret").fill(SECRET)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Upload")).to_be_visible()  # This came over the websocket.
    (cookie,) = (one for one in page.context.cookies() if one["name"].startswith("posterior-pole"))
    assert (cookie["secure"], cookie["httpOnly"]) == (True, True)

    # This is larger than both nginx's default limit and its buffers.
    content = encoded(np.random.default_rng(0).integers(256, size=(900, 900, 3), dtype=np.uint8))
    file_input(page).set_input_files({"name": "1_L.png", "mimeType": "image/png", "buffer": content})
    store = Store(server.home)

    def cases():
        with store.reading() as database:
            return select_cases(database)

    (case,) = until(cases)
    assert store.originals.path(case.file).read_bytes() == content
    page.goto(f"{proxy}/worklist")
    expect(page.get_by_role("heading", name="Worklist")).to_be_visible()
    assert server.ask("/", {"Host": "elsewhere.invalid"}).status == 403
    assert "secret" not in server.log.read_text()
