"""Check the access rules without starting a server."""

import errno
import time
from importlib.resources import files
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect
from streamlit.testing.v1 import AppTest

from posterior_pole.access import required_secret
from posterior_pole.cli.main import main
from posterior_pole.dashboard.web.credentials import Credentials
from posterior_pole.dashboard.web.sign_in import SignInMiddleware

SECRET = "a-secret-of-some-length"
DAY = 24 * 60 * 60


async def echo(websocket):
    await websocket.accept()
    async for text in websocket.iter_text():
        await websocket.send_text(text)


def client(secret=SECRET, **headers):
    routes = [Route("/", lambda _: PlainTextResponse("patients")), WebSocketRoute("/stream", echo)]
    app = SignInMiddleware(Starlette(routes=routes), Credentials(secret))
    return TestClient(app, follow_redirects=False, headers=headers)


def cookie():
    return client().get(f"/?token={SECRET}").headers["set-cookie"].partition(";")[0]


@pytest.fixture
def advance_clock(monkeypatch):
    start = time.time()
    return lambda seconds: monkeypatch.setattr("time.time", lambda: start + seconds)


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("POSTERIOR_POLE_HOME", str(tmp_path))
    monkeypatch.delenv("POSTERIOR_POLE_SECRET", raising=False)
    monkeypatch.setattr("runpy.run_module", Mock(side_effect=AssertionError("the server was started")))
    monkeypatch.setattr("os.umask", Mock())


def test_the_browser_is_told_to_keep_the_cookie_for_30_days():
    header = client().get(f"/?token={SECRET}").headers["set-cookie"]
    assert {f"Max-Age={30 * DAY}", "HttpOnly", "SameSite=lax"} <= set(header.split("; "))
    assert SECRET not in header


def test_the_server_too_ends_a_sign_in_after_30_days_even_in_an_open_tab(advance_clock):
    browser = client(cookie=cookie())
    advance_clock(30 * DAY - 60)
    assert browser.get("/").text == "patients"
    with browser.websocket_connect("/stream") as stream:
        stream.send_text("a click")
        assert stream.receive_text() == "a click"
        advance_clock(30 * DAY + 60)
        stream.send_text("a click")
        with pytest.raises(WebSocketDisconnect):
            stream.receive_text()
    assert browser.get("/").status_code == 403


def test_a_new_secret_signs_every_browser_out():
    name, value = Credentials("another-secret-altogether").cookie_name, cookie().partition("=")[2]
    assert client("another-secret-altogether", cookie=f"{name}={value}").get("/").status_code == 403


def test_a_launch_token_lasts_two_minutes_and_is_no_cookie(advance_clock):
    credentials, signed_in = Credentials(SECRET), client(cookie=cookie())
    token = credentials.new_launch_token()
    assert not credentials.accepts_cookie(token)
    assert not credentials.accepts_token(credentials.new_cookie())
    assert client().get(f"/?token={token}").status_code == 303
    advance_clock(125)
    assert client().get(f"/?token={token}").status_code == 403
    answer = signed_in.get(f"/?token={token}")
    assert (answer.headers["location"], answer.headers.get("set-cookie")) == ("/", None)


@given(st.text(st.characters()), st.text(st.characters()), st.text(st.characters()))
def test_no_other_text_passes_for_a_credential(value, date, signature):
    for text in (value, f"{value}.{date}.{signature}"):
        assert not Credentials(SECRET).accepts_token(text)
        assert not Credentials(SECRET).accepts_cookie(text)


def test_signing_in_never_redirects_to_another_site():
    answer = client().get(f"http://testserver//elsewhere.invalid/?case=1&token={SECRET}")
    assert (answer.status_code, answer.headers["location"]) == (303, "/elsewhere.invalid?case=1")


def test_only_the_demo_on_loopback_needs_no_secret_and_a_restart_keeps_it(tmp_path):
    assert required_secret("127.0.0.1", ["localhost", "::1"], serves_patients=False) is None
    secrets = {
        required_secret("127.0.0.1", [], serves_patients=True),
        required_secret("0.0.0.0", [], serves_patients=False),
        required_secret("127.0.0.1", ["eyes.example"], serves_patients=False),
    }
    assert secrets == {(tmp_path / "secret").read_text()}
    assert (tmp_path / "secret").stat().st_mode & 0o077 == 0


def test_a_short_secret_is_refused(monkeypatch, capsys):
    monkeypatch.setenv("POSTERIOR_POLE_SECRET", "1234")
    assert main([]) == 2
    assert "too short" in capsys.readouterr().err


def test_an_address_of_another_computer_is_named(monkeypatch, capsys):
    monkeypatch.setattr("socket.create_server", Mock(side_effect=OSError(errno.EADDRNOTAVAIL, "")))
    assert main(["dashboard", "--host", "192.0.2.1"]) == 2
    assert "192.0.2.1: it is not an address of this computer" in capsys.readouterr().err


@pytest.mark.parametrize("script", ["app.py", "views/worklist.py"])
def test_a_page_that_streamlit_runs_without_the_server_opens_no_store(script, tmp_path):
    tab = AppTest.from_file(files("posterior_pole.dashboard") / script, default_timeout=60).run()
    assert "cannot ask for its secret" in [*tab.error, *tab.exception][0].value
    assert list(tmp_path.iterdir()) == []
