import json

import cv2
import numpy as np
import pytest

from posterior_pole.cli.main import main
from support import diseased, encoded, retina


def evaluate(labels, output, *options):
    status = main(["evaluate", str(labels), "--output", str(output), *map(str, options)])
    if status == 2:
        return status, None
    return status, json.loads((output / "evidence.json").read_text(), parse_constant=pytest.fail)


@pytest.fixture
def labels(tmp_path):
    for name, pixels in {"a": retina(), "b": diseased(), "c": retina(600)}.items():
        (tmp_path / f"{name}.png").write_bytes(encoded(pixels))
    (tmp_path / "labels.csv").write_text("Clinic\n\nimage;level;source\na;none;<b>x\ngone;2;y\nb;2;y\nc;0;y")
    return tmp_path / "labels.csv"


def test_three_cases_give_figures_and_a_missing_picture_is_named(labels, tmp_path, capsys):
    (tmp_path / "masks").mkdir()
    (tmp_path / "masks/m.png").write_bytes(encoded(diseased()))
    mask = cv2.circle(np.zeros((700, 700), np.uint8), (490, 245), 60, 255, -1)
    (tmp_path / "masks/m_mask.png").write_bytes(encoded(mask))
    status, evidence = evaluate(labels, tmp_path / "out", "--lesions", tmp_path / "masks")
    assert status == 1
    assert "row 5, " in capsys.readouterr().err
    found = evidence["groups"]["all cases"]["mfvi"]
    assert found["grades"]["scores"]["auc"] == {"value": 1, "low": None, "high": None}
    assert set(found["grades"]["classes"][0]["roc"]) == {"false_alarms", "caught"}
    assert found["cataract"] is None
    assert evidence["groups"]["all cases: <b>x"]["mfvi"]["not_cleared"]["sensitivity"]["value"] is None

    noise = [row for row in evidence["noise"]["all cases"] if row["method"] == "mfvi"]
    assert noise[0]["accuracy"] == found["grades"]["scores"]["accuracy"]["value"]
    assert noise[-1]["cleared"] < noise[0]["cleared"]
    assert evidence["pointing"]["hits"]["hirescam"]["value"] == 1
    assert evidence["pointing"]["chance"] == pytest.approx((85 / 350) ** 2, rel=0.15)

    page = (tmp_path / "out/report.html").read_text().rpartition("</main>")[0]
    for words in ("too few for an interval", "all of one class", "97.68%", "&lt;b&gt;x"):
        assert words in page
    assert "<b>x" not in page
    assert ">nan" not in page.lower()


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("file,split,level\na,train,0", [], "its labelled rows are in train"),
        ("file,level\na,0", ["--split", "test"], "its labelled rows are in no split"),
        ("file,level\na,", [], "fill in some labels"),
        ("file,level\ngone,0", [], "none of its pictures can be read"),
    ],
)
def test_nothing_to_score_is_a_message(labels, tmp_path, capsys, text, options, cause):
    labels.write_text(text)
    assert evaluate(labels, tmp_path / "out", *options)[0] == 2
    assert cause in capsys.readouterr().err


def test_damaged_copies_are_counted_beside_their_originals(labels, tmp_path):
    _, evidence = evaluate(labels, tmp_path / "out", "--noise", 0, "--damage", 4)
    counts = [row for row in evidence["damage"]["counts"] if row["method"] == "mfvi" and row["strength"]]
    totals = {
        name: sum(row[name] for row in counts)
        for name in ("cases", "referable", "missed_when_sound", "cleared_when_sound")
    }
    assert totals == {"cases": 9, "referable": 3, "missed_when_sound": 0, "cleared_when_sound": 6}
    assert set(evidence["damage"]["error_auc"]) == {"mc-dropout", "mfvi", "deterministic"}
    assert "By kind of damage" in (tmp_path / "out/report.html").read_text()
