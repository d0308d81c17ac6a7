"""The wheel, built from what the Dockerfile copies, and run as the image runs it."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from servers import until
from steps import at_case, button, drop, go
from support import encoded, retina

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "Dockerfile").read_text()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for name in " ".join(re.findall(r"^COPY (?!--)(.+) \S+$", DOCKERFILE, re.MULTILINE)).split():
        assert f"!{name}" in (ROOT / ".dockerignore").read_text().split()
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=source, check=True)
    (wheel,) = source.glob("dist/*.whl")
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", site, wheel],
        check=True,
    )
    for folder, installed in (("core", ""), ("dashboard", "dashboard"), ("weights", "weights")):
        for file in (source / folder).rglob("*"):
            assert (site / "posterior_pole" / installed / file.relative_to(source / folder)).exists()
    return site


def instruction(pattern):
    return json.loads(re.search(rf"{pattern} (\[.*\])$", DOCKERFILE, re.MULTILINE)[1])


def test_it_grades_outside_the_checkout(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(site))
    Path("eye.png").write_bytes(encoded(retina()))
    script = "from posterior_pole.dashboard.web import middleware; print(middleware.__file__)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).startswith(str(site))
    assert b"1 routine" in subprocess.check_output([site / "bin" / "posterior-pole", "grade", "eye.png"])


def test_it_serves_the_dashboard_behind_its_secret_and_passes_the_health_check(site, own_server, browser):
    server = own_server(*instruction("^CMD"), command=[site / "bin" / "posterior-pole"], PYTHONPATH=str(site))
    address = until(lambda: re.search(r"http\S+token\S+", server.log.read_text()))[0]
    health = instruction("^ +CMD")[-1].replace("8501", str(server.port))
    assert subprocess.run([sys.executable, "-c", health], check=False).returncode == 0
    assert server.ask("/").status == 403
    page = browser.new_page()
    page.goto(address)
    drop(page, {"1_L.png": retina()})
    button(page, "Start reviewing").click()
    at_case(page, "1 · Left eye")
    go(page, "Demo")
    expect(page.locator("#headline")).to_have_text("Routine")
