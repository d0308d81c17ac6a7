"""Start the dashboard as a user does."""

import http.client
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

import platformdirs

COMMAND = Path(sys.executable).with_name("posterior-pole")
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


class Server:
    """The dashboard on a free port. `ask`, `upload` and `url` sign in by themselves."""

    def __init__(self, home, *words, command=(COMMAND,), **environment):
        self.port = free_port()
        self.home, self.address, self.log = home, f"127.0.0.1:{self.port}", home / "log"
        self._command = [*command, *words, "--port", str(self.port)]
        desktop = {
            "STREAMLIT_SERVER_HEADLESS": "false",
            "BROWSER": "true",  # This command opens nothing.
            "HOME": str(home),  # A server that is killed leaves its sign-in file there.
            "XDG_CACHE_HOME": platformdirs.user_cache_dir(),
        }
        own = {"POSTERIOR_POLE_HOME": str(home), "POSTERIOR_POLE_SECRET": ""}
        self.environment = os.environ | desktop | own | environment

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self._command, cwd=self.home, env=self.environment, stdout=log, stderr=log
            )
        until(lambda: self.process.poll() is not None or is_listening(self.port))

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def secret(self):
        return self.environment["POSTERIOR_POLE_SECRET"] or (self.home / "secret").read_text()

    def url(self, path=""):
        """Return the address at which a browser is signed in, and then sent on to `path`."""
        return f"http://{self.address}/{path}{'&' if '?' in path else '?'}token={quote(self.secret)}"

    @cached_property
    def cookie(self):
        """The header that a signed-in browser sends."""
        answer = self.ask_signed_out(f"/?token={quote(self.secret)}")
        return {"Cookie": answer.headers.get("set-cookie", "").partition(";")[0]}

    def ask(self, path, headers=None, body=None):
        return self.ask_signed_out(path, self.cookie | (headers or {}), body)

    def ask_signed_out(self, path, headers=None, body=None):
        """Return the response, with its body in `content`."""
        with closing(http.client.HTTPConnection(self.address, timeout=60)) as connection:
            headers = (headers or {}) | (UPGRADE if path.endswith("/stream") else {})
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            response.content = b"" if response.status == 101 else response.read()
            return response

    def upload(self, name, content, total=1, headers=None):
        about = {"X-Name": quote(name), "X-Batch": "test", "X-Size": len(content), "X-Total": total}
        return self.ask("/clinic/uploads", about | (headers or {}), content)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def chromium(playwright):
    return playwright.chromium.launch(
        executable_path=shutil.which(os.environ.get("CHROMIUM", "chromium")),
        ignore_default_args=["--disable-back-forward-cache"],  # Users' browsers have it.
    )


def until(condition, seconds=120):
    """Wait until the condition returns something true, and return that."""
    for _ in range(20 * seconds):
        if found := condition():
            return found
        time.sleep(0.05)
    raise AssertionError("the condition never became true")
