import os
import signal
import subprocess
import sys

import pytest

from posterior_pole.cli.main import main
from posterior_pole.clinic.grading.background import BackgroundGrader
from posterior_pole.clinic.intake.from_disk import files_to_import
from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.store.database import Store
from posterior_pole.clinic.store.settings import Settings, save_settings
from support import diseased, encoded, retina, zipped


@pytest.fixture
def export(tmp_path, monkeypatch):
    monkeypatch.setenv("POSTERIOR_POLE_HOME", str(tmp_path / "home"))
    (tmp_path / "export").mkdir()
    umask = os.umask(0o022)
    yield tmp_path / "export"
    os.umask(umask)


def test_files_are_named_as_upload_would_name_them(export):
    for name in ("1/left.jpg", "2/left.jpg"):
        (export / name).parent.mkdir()
        (export / name).touch()

    def names(*paths):
        return [file.name for file in files_to_import([export / path for path in paths])]

    assert names("1/..") == ["export/1/left.jpg", "export/2/left.jpg"]
    assert names("1/left.jpg", "2/left.jpg") == ["1/left.jpg", "2/left.jpg"]
    assert names("1/left.jpg") == ["left.jpg"]


@pytest.mark.parametrize("words", [["."], ["typo"], ["typo", "--watch"], [".", "--skip-existing"]])
def test_nothing_to_import_is_a_usage_error(export, monkeypatch, words):
    monkeypatch.chdir(export)
    assert main(["import", *words]) == 2


@pytest.mark.slow
def test_import_stores_and_grades_beside_another_grader_and_exits_as_grade_does(export, capsys):
    (export / "1_left.png").write_bytes(encoded(retina()))
    (export / "more.zip").write_bytes(zipped({"2_left.png": encoded(diseased())}))
    store = Store()
    with BackgroundGrader(store):
        assert main(["import", str(export)]) == 0
        assert "export/1_left.png: routine" in capsys.readouterr().out

        save_settings(store, Settings(masked_share=1))
        (export / "3_left.png").write_bytes(encoded(diseased(seed=1)))
        (export / "4_left.jpg").write_bytes(b"no picture")
        assert main(["import", str(export), str(export / "typo.jpg")]) == 1
    printed = capsys.readouterr()
    assert "3_left.png: masked" in printed.out
    assert "5 files: 2 already here, 2 not read, 1 masked" in printed.out
    assert "4_left.jpg: it is not a picture" in printed.err
    assert "typo.jpg: it cannot be opened" in printed.err
    with store.reading() as database:
        assert [case.shown for case in select_cases(database)] == [True, True, False, False]


@pytest.mark.slow
def test_watching_prints_each_photograph_as_it_is_graded_until_it_is_interrupted(export):
    script = "import signal, sys; from posterior_pole.cli.main import main;"
    script += "signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(main())"
    command = [sys.executable, "-c", script, "import", "--watch", export]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            assert "watching it" in process.stdout.readline()
            (export / "1_left.png").write_bytes(encoded(retina()))
            assert process.stdout.readline() == "export/1_left.png: routine\n"
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 130
