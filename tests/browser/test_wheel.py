"""Build the wheel from what the Dockerfile copies, and run it as the image does."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from servers import until
from steps import drop, go
from support import encoded, other_eye, retina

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
    uncompressed = "--config-setting=--build-option=--compression=stored"  # The weights are slow to compress.
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--skip-dependency-check"]
    subprocess.run([*build, uncompressed], cwd=source, check=True)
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


def test_its_command_grades_outside_the_checkout(site, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(site))
    script = "from posterior_pole.dashboard.web import credentials; print(credentials.__file__)"
    found = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert found.startswith(str(site))
    (tmp_path / "eye.png").write_bytes(encoded(retina()))
    grade = [site / "bin" / "posterior-pole", "grade", "eye.png"]
    assert "1 routine" in subprocess.check_output(grade, cwd=tmp_path, text=True)


def test_it_grades_behind_its_secret_and_passes_the_health_check(site, own_server, browser):
    server = own_server(*instruction("^CMD"), command=[site / "bin" / "posterior-pole"], PYTHONPATH=str(site))
    address = until(lambda: re.search(r"http\S+token\S+", server.log.read_text()))[0]
    health = instruction("^ +CMD")[-1].replace("8501", str(server.port))
    assert subprocess.run([sys.executable, "-c", health], check=False).returncode == 0
    assert server.ask_signed_out("/").status == 403
    page = browser.new_page()
    page.set_default_timeout(60_000)
    page.goto(address)
    drop(page, {"1_L.png": retina(), "1_R.png": other_eye(retina(690))})
    go(page, "Worklist")
    expect(page.get_by_text("Routine").first).to_be_visible()
