"""Check that the running server lets in only signed-in browsers, and leaks nothing."""

import re
import stat
import sys
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from playwright.sync_api import expect

from servers import until
from steps import button, drop
from support import encoded, retina


@pytest.mark.parametrize("path", ["/", "/_stcore/stream", "/media/0.pdf", "/clinic/photographs/0/colour"])
@pytest.mark.parametrize(
    "header", [{}, {"Origin": "http://elsewhere.invalid"}, {"Origin": "null"}, {"Host": "elsewhere.invalid"}]
)
def test_only_the_dashboards_own_page_may_connect(server, path, header):
    assert server.ask(path, header).status in ([403] if header else [101, 200, 404])
    assert server.upload("Thumbs.db", b"x", headers=header).status == (403 if header else 204)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_by_default_it_listens_on_loopback_alone(server):
    sockets = [
        line.split()
        for name in ("tcp", "tcp6")
        for line in Path("/proc/self/net", name).read_text().splitlines()
    ]
    listening = [one[1] for one in sockets if one[3] == "0A" and one[1].endswith(f":{server.port:04X}")]
    assert listening == [f"0100007F:{server.port:04X}"]


def test_by_default_everything_but_the_health_check_needs_the_secret(server, store, page):
    drop(page, {"1_L.png": retina()})
    with store.reading() as database:
        digest, patient = database.execute("SELECT digest, patient_id FROM cases").fetchone()
    page.goto(server.url(f"patient?patient={patient}"))
    with page.expect_download() as started:
        button(page, "Provisional PDF").click()
    photograph, report = f"/clinic/photographs/{digest}/colour", urlsplit(started.value.url).path

    for path in ("/", "/worklist", "/demo", "/_stcore/stream", "/_stcore/metrics", photograph, report):
        assert server.ask_signed_out(path).status == 403
        assert server.ask(path).status in (101, 200)
    assert server.upload("2_L.png", encoded(retina()), headers={"Cookie": ""}).status == 403
    assert server.ask_signed_out("/_stcore/health").status == 200


def test_the_form_signs_a_browser_in_at_the_page_that_it_asked_for(server, store, browser):
    page = browser.new_page()
    page.goto(f"http://{server.address}/settings?token=wrong")
    expect(page.get_by_role("alert")).to_have_text("That is not the secret.")
    page.get_by_label("Secret").fill(server.secret)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Settings")).to_be_visible()
    assert page.url == f"http://{server.address}/settings"


def test_it_prints_its_address_and_opens_it_with_no_token_on_a_command_line(own_server, browser, tmp_path):
    opener, arguments = tmp_path / "opener", tmp_path / "arguments"
    opener.write_text(f'#!/bin/sh\necho "$@" > "{arguments}"')
    opener.chmod(0o700)
    server = own_server(BROWSER=str(opener))
    opened = until(lambda: arguments.exists() and arguments.read_text().strip())
    assert re.search(r"http\S+", server.log.read_text())[0] == server.url()

    file = Path(url2pathname(urlsplit(opened).path))
    assert opened == file.as_uri()
    assert stat.S_IMODE(file.parent.stat().st_mode) == 0o700
    assert server.secret not in file.read_text()
    # A snap browser can read only what is in the user's home and not hidden.
    assert not any(part.startswith(".") for part in file.relative_to(server.environment["HOME"]).parts)
    page = browser.new_page()
    page.goto(opened, wait_until="commit")
    expect(page.get_by_role("heading", name="Upload")).to_be_visible()
    assert page.url == f"http://{server.address}/"
    private = [server.home / "secret", *server.home.glob("clinic/**/*")]
    assert [file for file in private if file.stat().st_mode & 0o077] == []
    server.process.terminate()
    until(lambda: not file.parent.exists())


def test_a_fault_shows_no_traceback_and_logs_no_patient(server, store, browser):
    server.upload("Kowalska_L.png", encoded(retina()))
    with store.writing() as database:
        digest, taken = database.execute("SELECT digest, taken FROM cases").fetchone()
        database.execute("UPDATE cases SET taken = '2025 Kowalska'")  # The error will quote this.
    try:
        page = browser.new_page()
        page.goto(server.url("worklist"))
        expect(page.get_by_text("Something went wrong").first).to_be_visible()
        shown = page.content() + server.ask(f"/clinic/photographs/{digest}/colour").content.decode()
    finally:
        with store.writing() as database:
            database.execute("UPDATE cases SET taken = ?", [taken])
    assert "Traceback" not in shown
    assert "ValueError" not in shown
    assert "ValueError" in server.log.read_text()
    assert "Kowalska" not in server.log.read_text()
