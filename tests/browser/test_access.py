"""Nobody is let in, and nothing gets out."""

import csv
import errno
import re
import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from unittest.mock import Mock
from urllib.parse import urlsplit

import pypdfium2
import pytest
from playwright.sync_api import expect

from posterior_pole.cli.main import main
from posterior_pole.clinic.store.database import Store
from servers import COMMAND, Server, until
from steps import at_case, button, download, drop, give_name, go
from support import dicom_bytes, diseased, encoded, retina

SECRET = "a secret of some length"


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


def test_on_another_address_everything_needs_the_secret(own_server, browser):
    server = own_server("--host", "0.0.0.0")
    secret = until(lambda: re.search("token=(\\S+)", server.log.read_text()))[1]
    page = browser.new_page()
    page.goto(f"http://{server.address}/?token=wrong")
    expect(page.get_by_role("alert")).to_have_text("That is not the secret.")
    page.get_by_label("secret").fill(secret)
    page.keyboard.press("Enter")
    drop(page, {"1_L.png": retina()})
    button(page, "Start reviewing").click()
    at_case(page, "1 · Left eye")
    photograph = urlsplit(page.locator("#photograph").evaluate("image => image.src")).path
    button(page, "Patient and PDF").click()
    with page.expect_download() as started:
        button(page, "PDF report").click()

    (cookie,) = (one for one in page.context.cookies() if one["name"].startswith("posterior-pole"))
    assert cookie["httpOnly"] and secret not in cookie["value"]  # noqa: PT018
    own, forged = ({"Cookie": f"{cookie['name']}={value}"} for value in (cookie["value"], "0" * 64))
    for path in (
        "/",
        "/worklist",
        "/_stcore/stream",
        "/_stcore/metrics",
        photograph,
        urlsplit(started.value.url).path,
    ):
        assert [server.ask(path, header).status for header in ({}, forged)] == [403, 403]
        assert server.ask(path, own).status in (101, 200)
        assert server.ask(path, own | {"Origin": "http://elsewhere.invalid"}).status == 403
    assert server.upload("2_L.png", encoded(diseased())).status == 403
    assert server.ask("/_stcore/health").status == 200

    server.kill()
    server.start()
    assert server.ask(photograph, own).status == 200
    answer = server.ask(f"//elsewhere.invalid/?case=1&token={secret}")
    assert (answer.status, answer.headers["location"]) == (303, "/elsewhere.invalid?case=1")
    kept = [file for file in server.home.rglob("*") if file != server.log and "cache" not in file.parts]
    assert [file for file in kept if file.stat().st_mode & 0o077] == []


def test_behind_a_proxy_it_needs_the_secret_on_loopback_too(own_server):
    server = own_server("--name", "Eyes.example", POSTERIOR_POLE_SECRET=SECRET)
    proxied = {"Host": "eyes.example", "Origin": "https://eyes.example", "X-Forwarded-Proto": "https"}
    assert [server.ask("/", header).status for header in ({}, proxied)] == [403, 403]
    cookie = server.ask("/", proxied, f"token={SECRET}").headers["set-cookie"]
    assert "Secure" in cookie
    own = {"Cookie": cookie.partition(";")[0]}
    assert server.ask("/_stcore/stream", proxied | own).status == 101
    assert server.ask("/", own | {"Host": "elsewhere.invalid"}).status == 403
    assert "secret" not in server.log.read_text()


def test_an_address_of_another_computer_is_named(monkeypatch, capsys):
    monkeypatch.setattr("socket.create_server", Mock(side_effect=OSError(errno.EADDRNOTAVAIL, "")))
    monkeypatch.setattr("os.execv", Mock(side_effect=AssertionError))
    monkeypatch.setattr("os.umask", Mock())
    assert main(["dashboard", "--host", "192.0.2.1"]) == 2
    assert "192.0.2.1: it is no address of this computer" in capsys.readouterr().err


def test_a_short_secret_is_refused(tmp_path):
    environment = Server(tmp_path, POSTERIOR_POLE_SECRET="1234").environment
    ended = subprocess.run([COMMAND, "--host", "0.0.0.0"], env=environment, capture_output=True, timeout=60)
    assert (ended.returncode, b"too short" in ended.stderr) == (2, True)


def test_the_pages_refuse_another_address_when_run_without_their_server(own_server, browser):
    script = files("posterior_pole.dashboard") / "app.py"
    bare = 'exec "$0" -m streamlit run "$1" --server.address 0.0.0.0'
    bare += " --browser.serverAddress localhost --server.port $3"
    page = browser.new_page()
    page.goto(f"http://{own_server(command=('sh', '-c', bare, sys.executable, script)).address}")
    expect(page.get_by_text("cannot ask for its secret")).to_be_visible()
    expect(page.get_by_text("Worklist")).to_have_count(0)


def test_a_fault_shows_no_traceback_and_logs_no_patient(own_server, browser):
    server, page = own_server(), browser.new_page()
    page.goto(f"http://{server.address}")
    drop(page, {"Kowalska_L.png": retina()})
    with Store(server.home).writing() as database:
        database.execute("UPDATE cases SET taken = '2025 Kowalska'")  # Which the error will quote.
        (digest,) = database.execute("SELECT digest FROM cases").fetchone()
    go(page, "Worklist")
    expect(page.get_by_text("Something went wrong")).to_be_visible()
    answer = server.ask(f"/clinic/photographs/{digest}/colour")
    shown = page.content() + answer.content.decode()
    assert "Traceback" not in shown
    assert "ValueError" not in shown
    assert "ValueError" in server.log.read_text()
    assert "Kowalska" not in server.log.read_text()


def test_users_text_stays_text_on_the_page_on_the_disk_in_the_pdf_and_in_the_csv(page, server):
    code, name = "@SUM(1)", "<script>s</script> **b** [l](u)"
    note, reviewer = "=SUM(1) <b>n</b> ![i](i.png) :red[r]", "@../../<i>r</i>_u_"
    content = dicom_bytes(diseased(), PatientID=code, PatientName=name, ImageLaterality="L")
    assert server.upload("../../-escaped<b>.dcm", content).status == 204
    go(page, "Review")
    give_name(page, reviewer)
    at_case(page, f"{code} {name} · Left eye")
    case = page.url
    page.get_by_placeholder("Note").fill(note)
    page.get_by_placeholder("Note").press("Enter")
    page.keyboard.type("3s")
    button(page, "Export the records").click()
    with download(page, "Signed cases").open(encoding="utf-8-sig") as stream:
        (row,) = csv.DictReader(stream)
    assert [row[one] for one in ("patient", "patient_name", "note", "reviewer")] == [
        f"'{code}",
        name,
        f"'{note}",
        f"'{reviewer}",
    ]

    page.goto(case)
    expect(page.get_by_text("Note:")).to_contain_text(note)
    expect(page.get_by_text("Note:")).to_contain_text(reviewer)
    button(page, "Patient and PDF").click()
    printed = " ".join(
        pypdfium2.PdfDocument(download(page, "PDF report"))[0].get_textpage().get_text_bounded().split()
    )
    assert [
        text for text in (code, name, note, reviewer, "../../-escaped<b>.dcm") if text not in printed
    ] == []
    assert list(server.home.parent.rglob("*escaped*")) == []
