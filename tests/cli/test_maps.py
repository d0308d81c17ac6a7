from pathlib import Path

import pytest
import skimage.data
from PIL import Image

from posterior_pole.cli.main import main
from support import diseased, encoded, retina


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("eyes/day 2").mkdir(parents=True)
    Path("eyes/a.png").write_bytes(encoded(diseased()))


@pytest.mark.slow
def test_each_eye_gets_an_overlay_of_its_own_and_nobodys_file_is_replaced(capsys):
    Path("eyes/a.jpg").write_bytes(encoded(retina(), "JPEG", quality=95))
    Path("eyes/day 2/a.png").write_bytes(encoded(retina()))
    Path("eyes/cat.png").write_bytes(encoded(skimage.data.chelsea()))
    Path("maps").mkdir()
    Path("maps/a_lesions.jpg").write_bytes(b"mine")
    assert main(["grade", "eyes", "--maps", "maps"]) == 0

    written = {file.as_posix() for file in Path("maps").rglob("*.jpg")}
    assert written == {f"maps/{stem}_lesions.jpg" for stem in ("a", "a-2", "a-3", "day 2/a")}
    assert Path("maps/a_lesions.jpg").read_bytes() == b"mine"
    with Image.open("maps/a-3_lesions.jpg") as image:
        assert image.width == 1280
    assert "Overlays written in maps: 3. Files without one: 1." in capsys.readouterr().out


@pytest.mark.slow
def test_a_second_run_replaces_its_overlays_and_does_not_grade_them(capsys):
    for _ in range(2):
        assert main(["grade", "eyes", "--maps", "eyes", "--output", "out.csv"]) == 0
    assert sorted(file.name for file in Path("eyes").glob("*.*")) == ["a.png", "a_lesions.jpg"]
    assert "a_lesions" not in Path("out.csv").read_text()
    assert "not graded: 1" in capsys.readouterr().err


def test_a_folder_that_cannot_be_made_is_refused_before_grading(capsys):
    assert main(["grade", "eyes", "--maps", "eyes/a.png"]) == 2
    assert "name another folder" in capsys.readouterr().err
