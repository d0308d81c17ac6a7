import csv
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest
import skimage.data

from posterior_pole.cli.main import main
from posterior_pole.cli.output_file import open_output, reserve_output
from posterior_pole.errors import PosteriorPoleError
from support import diseased, encoded, retina

PROMISED = """
file decision reason grade p_grade_0 p_grade_1 p_grade_2 p_grade_3 p_grade_4 p_referable
p_referable_low p_referable_high entropy aleatoric epistemic p_cataract p_ungradable p_not_fundus model error
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("well.png").write_bytes(encoded(retina()))
    return tmp_path


def rows():
    with Path("out.csv").open(encoding="utf-8", newline="") as stream:
        return {row["file"]: row for row in csv.DictReader(stream)}


def test_a_folder_gives_a_row_per_file_and_a_table_by_need(grader, capsys):
    Path("x sick é.jpg").write_bytes(encoded(diseased(), "JPEG", quality=95))
    Path("cat.png").write_bytes(encoded(skimage.data.chelsea()))
    Path("small.png").write_bytes(encoded(retina(120)))
    Path("empty.jpg").touch()
    assert main(["grade", ".", "--output", "out.csv"]) == 1

    found, printed = rows(), capsys.readouterr()
    assert set(found["well.png"]) >= set(PROMISED.split())
    decisions = [found[name]["decision"] for name in ("well.png", "cat.png", "small.png", "empty.jpg")]
    assert decisions == ["routine", "not_fundus", "ungradable", "error"]
    assert found["cat.png"]["grade"] == found["cat.png"]["p_referable"] == found["small.png"]["grade"] == ""
    assert found["empty.jpg"]["error"] in printed.err
    sick, expected = found["x sick é.jpg"], grader.grade("x sick é.jpg")
    assert [float(sick[f"p_grade_{n}"]) for n in range(5)] == pytest.approx(
        expected.retinopathy.mean, abs=1e-3
    )
    assert float(sick["p_referable_low"]) < float(sick["p_referable"]) < float(sick["p_referable_high"])
    assert float(sick["aleatoric"]) + float(sick["epistemic"]) == pytest.approx(
        float(sick["entropy"]), abs=1e-5
    )
    assert printed.out.index("x sick é.jpg") < printed.out.index("small.png") < printed.out.index("well.png")


def test_the_method_is_chosen_and_recorded_and_earlier_grades_are_replaced():
    assert main(["grade", "well.png", "--output", "out.csv"]) == 0
    assert main(["grade", "well.png", "--output", "out.csv", "--method", "mfvi", "--draws", "50"]) == 0
    assert rows()["well.png"]["model"].startswith("screening/mfvi@")


EDITS = {
    "a column": lambda text: text.replace("\r\n", ",note\r\n"),
    "a column in front": lambda text: f"seen,{text}",
    "a cell past the end": lambda text: text[:-2] + ",call her\r\n",
    "a note in an empty cell": lambda text: text[:-2] + "call her\r\n",
    "a row": lambda text: text + "checked on Monday\r\n",
    "a reason": lambda text: text.replace("seen", "seen, but she has symptoms"),
}


def test_grades_that_somebody_has_added_to_are_not_replaced(capsys):
    output, command = Path("out.csv"), ["grade", "well.png", "--output", "out.csv"]
    assert main(command) == 0
    original = output.read_bytes()
    output.write_bytes(edited := EDITS["a reason"](original.decode()).encode())
    assert main(command) == 2
    assert "has been edited" in capsys.readouterr().err
    assert output.read_bytes() == edited

    copy = Path("copy.csv")  # It has no checksum, like the output of the first release.
    for name in EDITS.keys() - {"a reason"}:
        copy.write_bytes(EDITS[name](original.decode()).encode())
        with pytest.raises(PosteriorPoleError, match="has been edited"), open_output(copy):
            pass
    copy.write_bytes(original)
    with open_output(copy):
        assert len(copy.read_text().splitlines()) == 1


def test_a_second_run_on_one_file_is_refused_while_the_first_lasts(capsys):
    with reserve_output(Path("out.csv").absolute()):
        assert main(["grade", "well.png", "--output", "out.csv"]) == 2
    assert "another run is writing" in capsys.readouterr().err
    assert not Path("out.csv").exists()


def test_file_names_stay_text(capsys):
    for name in ("=SUM(1).jpg", "[bold]\x1b[2J.jpg", os.fsdecode(b"caf\xe9.jpg")):
        Path(name).touch()
    main(["grade", ".", "--output", "out.csv"])
    assert not any(cell.startswith("=") for row in rows().values() for cell in row.values())
    assert len(rows()) == 4
    assert "./=SUM(1).jpg" in rows()
    assert r"[bold]\x1b[2J.jpg" in capsys.readouterr().out


def test_a_missing_file_among_others_is_a_row():
    assert main(["grade", "gone.jpg", "well.png", "--output", "out.csv"]) == 1
    assert [row["decision"] for row in rows().values()] == ["error", "routine"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["nowhere"], "nowhere: no photographs"),
        (["well.png", "--model", "nothing"], "no such model"),
        (["well.png", "--output", "well.png"], "other than grades"),
        (["well.png", "--output", "."], "cannot be written"),
    ],
)
def test_a_wrong_call_exits_with_2_and_harms_nothing(words, cause, capsys):
    assert main(["grade", *words]) == 2
    assert cause in capsys.readouterr().err
    assert Path("well.png").read_bytes() == encoded(retina())


@pytest.mark.slow
@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_run_keeps_its_rows_whole(how, status):
    for number in range(400):
        Path(f"{number}.png").symlink_to("well.png")
    command = [Path(sys.executable).with_name("posterior-pole"), "grade", ".", "--output", "out.csv"]
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A background job ignores Ctrl+C.
    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=heeding) as process:
        while process.poll() is None and not (Path("out.csv").exists() and len(rows()) >= 3):
            time.sleep(0.02)
        process.send_signal(how)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == status
    assert 3 <= len(rows()) < 400
    assert {(row["decision"], row["error"]) for row in rows().values()} == {("routine", "")}


def test_grading_does_not_wait_for_what_it_has_no_use_for():
    script = "import sys, posterior_pole.cli.grade; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pandas", "torchvision", "pydicom"} & set(loaded)


def test_too_few_draws_is_a_wrong_call():
    with pytest.raises(SystemExit, match="2"):
        main(["grade", "well.png", "--draws", "0"])


def test_the_first_page_does_not_wait_for_the_model():
    modules = ", ".join(
        f"posterior_pole.dashboard.{name}"
        for name in ("web.routes", "ui.sidebar", "screens.upload.page", "components.uploader.uploader")
    )
    script = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_a_store_that_is_not_asked_for_stops_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("POSTERIOR_POLE_HOME", str(tmp_path))
    Path("clinic").mkdir()
    Path("clinic/cases.sqlite").write_bytes(b"not a database" * 100)
    assert main(["grade", "well.png"]) == 2
    assert main(["grade", "well.png", "--model", "screening", "--default-thresholds"]) == 0


def test_help_imports_nothing_heavy():
    script = "import sys, posterior_pole.cli.main; sys.exit(bool({'torch', 'numpy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
