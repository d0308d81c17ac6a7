"""The dashboard, started as a user starts it."""

import http.client
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

COMMAND = Path(sys.executable).with_name("posterior-pole")
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


class Server:
    def __init__(self, home, *words, command=(COMMAND,), **environment):
        with socket.create_server(("127.0.0.1", 0)) as spare:
            self.port = spare.getsockname()[1]
        self.home, self.address, self.log = home, f"127.0.0.1:{self.port}", home / "log"
        self._command = [*command, *words, "--port", str(self.port)]
        desktop = {"STREAMLIT_SERVER_HEADLESS": "false", "BROWSER": "true"}  # Which opens nothing.
        self.environment = os.environ | desktop | {"POSTERIOR_POLE_HOME": str(home)} | environment

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self._command, cwd=self.home, env=self.environment, stdout=log, stderr=log
            )
        for _ in range(600):
            with socket.socket() as probe:
                if self.process.poll() is not None or probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    break
            time.sleep(0.1)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def ask(self, path, headers=None, body=None):
        """The response, with its `content` read."""
        with closing(http.client.HTTPConnection(self.address, timeout=60)) as connection:
            headers = (headers or {}) | (UPGRADE if path.endswith("/stream") else {})
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            response.content = b"" if response.status == 101 else response.read()
            return response

    def upload(self, name, content, total=1, headers=None):
        about = {"X-Name": quote(name), "X-Batch": "test", "X-Size": len(content), "X-Total": total}
        return self.ask("/clinic/uploads", about | (headers or {}), content)


def chromium(playwright):
    return playwright.chromium.launch(executable_path=shutil.which(os.environ.get("CHROMIUM", "chromium")))


def until(condition, seconds=120):
    """What the condition gives, once that is true."""
    for _ in range(20 * seconds):
        if found := condition():
            return found
        time.sleep(0.05)
    raise AssertionError("it never came about")
