import pandas as pd
import pytest

from posterior_pole.errors import LabelError
from posterior_pole.evaluation.labels import read_labels

CLEAN = "file,split,patient,dr_grade,cataract\neyes/a.jpg,train,007,2,\nb.jpg,val,NA,,1\n"


def table(tmp_path, text, encoding="utf-8"):
    (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
    return read_labels(tmp_path / "labels.csv")


def test_files_lie_beside_the_table_and_an_empty_cell_is_unknown(tmp_path):
    labels = table(tmp_path, CLEAN)
    assert list(labels["file"]) == [tmp_path / "eyes/a.jpg", tmp_path / "b.jpg"]
    assert list(labels["patient"]) == ["007", "NA"]
    assert labels[["dr_grade", "cataract", "amd"]].fillna(-1).to_numpy().tolist() == [
        [2, -1, -1],
        [-1, 1, -1],
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace(",", ";").replace(";2;", ";2,0;"), "utf-8-sig"),
        (CLEAN.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
        (f"Clinic export, March\n\n{CLEAN},,,,\n\n", "utf-8"),
        (
            CLEAN.replace("file,split", " File , SPLIT")
            .replace("dr_grade", "DR grade")
            .replace("val", "Val"),
            "utf-8",
        ),
    ],
)
def test_a_table_as_people_save_it_reads_like_the_clean_one(tmp_path, text, encoding):
    clean, saved = table(tmp_path, CLEAN), table(tmp_path, text, encoding)
    pd.testing.assert_frame_equal(saved.reset_index(drop=True), clean.reset_index(drop=True))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace(",2,", ",5,"), "row 2: dr_grade is '5'"),
        (CLEAN.replace(",1\n", ",maybe\n"), "row 3: cataract is 'maybe'"),
        (CLEAN.replace("val", "holdout"), "row 3: split is 'holdout'"),
        (CLEAN + "\nb.jpg,val,NA,0,0\n", "row 5: file is 'b.jpg'; list each picture once"),
        (CLEAN.replace("NA", "007"), "row 3: patient is '007'; keep all"),
        (CLEAN.replace("b.jpg", "b,c.jpg"), "row 3: it has more cells"),
        ("name,level\na.jpg,1\n", "no row names the columns"),
        ("", "no row names the columns"),
    ],
)
def test_a_fault_is_named_with_its_row(tmp_path, text, message):
    with pytest.raises(LabelError, match=f"labels.csv.*{message}"):
        table(tmp_path, text)
