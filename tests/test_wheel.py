import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from support import encoded, retina

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_file_and_grades_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".venv", ".git", "build", "*cache*", "*.egg-info")
    )
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True, cwd=tmp_path)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    for folder, installed in (("core", ""), ("dashboard", "dashboard"), ("weights", "weights")):
        for file in (source / folder).rglob("*"):
            assert (site / "posterior_pole" / installed / file.relative_to(source / folder)).exists()

    (tmp_path / "eye.png").write_bytes(encoded(retina()))
    script = (
        "import posterior_pole as p; g = p.Grader(); print(g.model.trunk.name, g.grade('eye.png').decision)"
    )
    environment = os.environ | {"PYTHONPATH": str(site)}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True
    )
    assert printed.split() == [str(site / "posterior_pole/weights/screening/trunk.safetensors"), "routine"]
