import zipfile

import openpyxl
import pandas as pd
import pytest

from posterior_pole.errors import LabelError
from posterior_pole.evaluation.visits import stated_eyes
from posterior_pole.labels.report import describe, describe_doubts
from posterior_pole.labels.tables import read_label_table, read_labels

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
        (CLEAN.replace(",2,", ",2.00E+00,").replace("007", "007\0"), "utf-8"),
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
        (CLEAN + "\nb.jpg,val,NA,0,0\n", "row 5: 'b.jpg' is also in row 3, which differs"),
        (CLEAN.replace("NA", "007"), "row 3: patient is '007'; keep all"),
        (CLEAN.replace("b.jpg", "b,c.jpg"), "row 3: it has more cells"),
        (
            "who,level\na.jpg,1\n",
            "its columns are 'who', 'level'; its header needs a picture column, [^;]*path$",
        ),
        ("March\nfile;score\na.jpg;1\n", "its columns are 'file', 'score'; its header needs a label column"),
        ("file,level,grade\na.jpg,1,2\n", "both 'level' and 'grade' could be its dr_grade column"),
        ("file,DR\na,0\nb,1\n", "may mean absent and present"),
        ("Image name,Ophthalmologic department,Retinopathy grade\na.tif,X,3\n", "Messidor-1"),
        ("Image name,Retinopathy grade\n20050101_00001_0100_PP.tif,3\n", "Messidor-1"),
        ('image,level,note\na,0,"blurry\nb,4,x\n', "row 2: a quotation mark is never closed"),
        ("image,level,split\n10_left,0,val\n10_right,4,test", "row 3: patient is '10'; keep all"),
        ("image,level,split,PatientID\na,0,val,P1\nb,4,test,p1", "row 3: patient is 'p1'; keep all"),
        ("", "it is empty"),
    ],
)
def test_a_fault_is_named_with_its_row(tmp_path, text, message):
    with pytest.raises(LabelError, match=f"labels.csv.*{message}"):
        table(tmp_path, text)


@pytest.fixture
def pictures(tmp_path):
    (tmp_path / "train_images").mkdir()
    files = [tmp_path / "train_images" / name for name in ("10_left.JPEG", "10_right.png", "7.jpg")]
    for file in files:
        file.touch()
    return files


@pytest.mark.parametrize(
    "text",
    [
        "id_code,diagnosis\n10_left,0\n10_right,2\n7,4\n",
        "image,level\n10_left.jpeg,No_DR\ntrain_images\\10_right,Moderate NPDR\n7,4 - "
        "Proliferative\n7.jpg,PDR\n",
        "Image name,Retinopathy grade,Risk of macular edema ,,\n10_left,none,0,,\n10_right,Grade "
        "2,2,,\n7,4.0,1,,\n",
    ],
)
def test_the_public_sets_own_tables_and_words_are_read(tmp_path, pictures, text):
    labels = table(tmp_path, text)
    assert labels[["file", "dr_grade", "patient"]].to_numpy().tolist() == [
        list(row) for row in zip(pictures, [0, 2, 4], ["10", "10", ""], strict=True)
    ]


@pytest.mark.parametrize(
    "grade",
    [
        "5",
        "-1",
        "1.5",
        "R2",
        "mild to moderate",
        "1 - severe",
        "NPDR",
        "?",
        "dr",
        "No grade",
        "<2",
        ">1",
        "Grade -1",
        "\u22121",
        "1-2",
    ],
)
def test_a_doubtful_grade_is_not_guessed(tmp_path, grade):
    with pytest.raises(LabelError, match="row 2: dr_grade is"):
        table(tmp_path, f"image,level\na,{grade}\n")


def test_ungradable_and_yes_are_labels(tmp_path):
    labels = table(tmp_path, "file,grade,cataract\na,Ungradable,Yes\n")
    assert labels[["dr_grade", "ungradable", "cataract"]].fillna(-1).to_numpy().tolist() == [[-1, 1, 1]]


def test_a_name_that_fits_two_pictures_is_not_guessed(tmp_path, pictures):
    (tmp_path / "7.png").touch()
    with pytest.raises(LabelError, match="row 2: '7' could be"):
        table(tmp_path, "image,level\n7,0\n")


def test_a_workbook_reads_like_the_csv(tmp_path, pictures):
    book = openpyxl.Workbook()
    book.active["A1"] = "Notes"
    sheet = book.create_sheet()
    for row in (
        [],
        [None, "March clinic"],
        [None, "Image", "Level", "Cataract"],
        [None, 7, 4, True],
        [],
        [None, "10_left", "none"],
    ):
        sheet.append(row)
    book.save(tmp_path / "labels.xlsx")
    clean = table(tmp_path, "\n\nfile,dr_grade,cataract\n7,4,1\n\n10_left,0,\n")
    pd.testing.assert_frame_equal(read_labels(tmp_path / "labels.xlsx"), clean)
    (tmp_path / "labels.xlsx").write_text("not a workbook")
    with pytest.raises(LabelError, match="cannot be read as a workbook"):
        read_labels(tmp_path / "labels.xlsx")


def test_a_folder_per_class_is_a_table(tmp_path):
    for name in (
        "1_normal/a.jpg",
        "2_cataract/b.jpg",
        "Proliferate_DR/31/c.jpg",
        "Testing/2/d.jpg",
        "2/.DS_Store",
    ):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    labels = read_labels(tmp_path)[["split", "dr_grade", "cataract"]].fillna(-1).to_numpy().tolist()
    assert labels == [["", 0, 0], ["", -1, 1], ["", 4, -1], ["test", 2, -1]]
    (tmp_path / "e.jpg").touch()
    with pytest.raises(LabelError, match="its name is not a class"):
        read_labels(tmp_path)


def test_nested_class_folders_are_read_or_refused_but_not_misread(tmp_path):
    for name in ("cataract/no/a.jpg", "cataract/yes/b.jpg", "1/Severe/c.jpg"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    with pytest.raises(LabelError, match="two grades"):
        read_labels(tmp_path)
    (tmp_path / "1/Severe/c.jpg").unlink()
    assert read_labels(tmp_path)["cataract"].tolist() == [0, 1]


def test_a_name_fits_its_picture_however_its_accents_are_stored(tmp_path):
    (tmp_path / "mu\u0308ller.png").touch()
    assert table(tmp_path, "image,level\nm\u00fcller,0", "utf-8-sig")["file"].iloc[0].exists()


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize(
    ("cell", "found"),
    [
        ("P2/OD/macula.jpg", "P2/OD/macula.jpg"),
        ("P2\\OD\\macula.jpg", "P2/OD/macula.jpg"),
        (".\\p3\\od\\Macula", "P3/OD/macula.jpg"),
        ("D:\\old disk\\P3\\OD\\macula.jpg", "P3/OD/macula.jpg"),
        ("/mnt/old/P3/OD/macula.jpg", "P3/OD/macula.jpg"),
        ("P1/OS/macula.jpg", None),
        ("P1\\OS\\macula", None),
        ("/mnt/old/P1/OS/macula.jpg", None),
    ],
)
def test_a_path_finds_its_own_picture_and_never_another_patients(tmp_path, cell, found):
    touch(tmp_path, "P2/OD/macula.jpg", "P2/OS/macula.jpg", "P3/OD/macula.jpg")
    file = table(tmp_path, f"file,dr_grade\n{cell},4\n")["file"].iloc[0]
    assert file == tmp_path / found if found else not file.exists()


@pytest.mark.parametrize(
    ("root", "folder", "grade", "cataract"),
    [
        ("eyes", "cataract/severe", -1, 1),
        ("eyes", "2_Cataract/Grade 3", -1, 1),
        ("eyes", "cataract/normal", -1, 0),
        ("eyes", "cataract/0", -1, 0),
        ("eyes", "cataract/severe NPDR", 3, 1),
        ("eyes", "PDR/cataract", 4, 1),
        ("cataract", "severe", -1, 1),
        ("cataract", "train/mild", -1, 1),
        ("cataract and DR", "severe", 3, -1),
    ],
)
def test_a_severity_belongs_to_the_finding_above_it(tmp_path, root, folder, grade, cataract):
    touch(tmp_path, f"{root}/{folder}/a.jpg")
    labels = read_labels(tmp_path / root)[["dr_grade", "cataract"]].fillna(-1)
    assert labels.to_numpy().tolist() == [[grade, cataract]]


@pytest.mark.parametrize("folder", ["eyes/severe/cataract", "glaucoma set/mild", "eyes/cataract_grades/2"])
def test_a_severity_that_may_belong_to_either_is_not_guessed(tmp_path, folder):
    touch(tmp_path, f"{folder}/a.jpg")
    with pytest.raises(LabelError, match="may grade retinopathy or another finding"):
        read_labels(tmp_path / folder.split("/")[0])


@pytest.mark.parametrize(
    "text",
    [
        "file,DR\na.jpg,0\nb.jpg,4\n",
        "image_id,DR_SDRG,DR_ICDR,diabetic_retinopathy\na,0,0,0\nb,3,4,1\n",
        "id_code,diagnosis,path\nx,0,a.jpg\ny,4,b.jpg\n",
    ],
)
def test_the_most_specific_column_is_the_one_read(tmp_path, text):
    touch(tmp_path, "a.jpg", "b.jpg")
    labels = table(tmp_path, text)[["file", "dr_grade"]].to_numpy().tolist()
    assert labels == [[tmp_path / "a.jpg", 0], [tmp_path / "b.jpg", 4]]


def test_a_merged_cell_applies_to_every_row_that_it_covers(tmp_path):
    book = openpyxl.Workbook()
    for row in (["March"], ["patient", "split", "file", "level"], ["P1", "val", "a", 2], [None, None, "b"]):
        book.active.append(row)
    for cells in ("A1:D1", "A3:A4", "B3:B4", "D3:D4"):
        book.active.merge_cells(cells)
    book.create_sheet("April").append(["photo", "score"])
    book.save(tmp_path / "labels.xlsx")
    labels, report = read_label_table(tmp_path / "labels.xlsx")
    assert labels[["patient", "split", "dr_grade"]].to_numpy().tolist() == [["P1", "val", 2]] * 2
    assert (report.merged_ranges, report.ignored_sheets) == (3, ["April"])


@pytest.mark.parametrize("rows_spanned", [1, 2])
def test_an_ods_file_is_refused_if_merged_rows_would_lose_their_patient(tmp_path, rows_spanned):
    def row(*cells, span=""):
        cell = '<table:table-cell office:value-type="string" {}><text:p>{}</text:p></table:table-cell>'
        return f"<table:table-row>{''.join(cell.format(span, text) for text in cells)}</table:table-row>"

    rows = row("patient", "file", "level") + row(
        "P1", "a", 2, span=f'table:number-rows-spanned="{rows_spanned}"'
    )
    with zipfile.ZipFile(path := tmp_path / "labels.ods", "w") as ods:
        ods.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        ods.writestr("META-INF/manifest.xml", "<manifest/>")
        ods.writestr("content.xml", f'<table:table table:name="Labels">{rows}</table:table>')
    if rows_spanned == 1:
        assert read_labels(path)[["patient", "dr_grade"]].to_numpy().tolist() == [["P1", 2]]
    else:
        with pytest.raises(LabelError, match="merged across rows"):
            read_labels(path)


@pytest.mark.parametrize(("highest", "doubts"), [(0, 0), (1, 1), (2, 1), (3, 1), (4, 0)])
def test_a_scale_that_stops_short_is_doubted(tmp_path, highest, doubts):
    (tmp_path / "labels.csv").write_text(f"file,diagnosis\na,0\nb,{highest}\n")
    assert len(describe_doubts(read_label_table(tmp_path / "labels.csv")[1])) == doubts


def test_an_absolute_path_finds_a_picture_beside_the_table_only_if_the_folders_agree(tmp_path):
    touch(tmp_path, "export/a.jpg", "export/b.jpg")
    labels = table(tmp_path / "export", "file,level\nD:\\Export\\a.jpg,0\nD:\\P2\\b.jpg,4\n")
    assert [file.exists() for file in labels["file"]] == [True, False]


def test_everything_that_is_left_out_is_reported(tmp_path):
    touch(tmp_path, "a.jpg", "b.jpg", "c.jpg", "more/d.png", "notes.pdf")
    (tmp_path / "labels.csv").write_text(
        "Image,Level,DR,source,\na,3,1,x,\nb,,0,x,hazy\na,3,1,x,\nc,0,0,y,\n"
    )
    _, report = read_label_table(tmp_path / "labels.csv", source="x")
    assert report.columns == {"Image": "file", "Level": "dr_grade", "source": "source"}
    assert report.grade_counts == [0, 0, 0, 1, 0]
    assert report.ignored_columns == ["DR", "unnamed column 5"]
    assert (report.unlabelled_rows, report.repeated_rows, report.rows_of_other_sources) == ([3], [4], [5])
    assert report.unlisted_pictures == ["more/d.png"]
    said = " ".join(describe(report))
    for words in ("“Level” as the retinopathy grade", "no label: row 3", "more/d.png", "“DR”", "0 to 3"):
        assert words in said


@pytest.mark.parametrize("rows_before", [0, 1000])
@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *((name, "cp1252") for name in ("Muñoz", "Ibáñez", "João", "Søren Åberg", "Müller", "François")),
        *((name, "cp1250") for name in ("Dvořák", "Łukasz Wójcik", "Kovács Győző")),
        *(
            ("Ayşe Y\u0131lmaz", "cp1254"),
            ("Иванов", "cp1251"),
            ("Νικολάου", "cp1253"),
            ("محمد علي", "cp1256"),
        ),
        *(("山田 ソラ", "cp932"), ("王小明", "gbk"), ("김민수", "cp949"), ("陳大文", "cp950")),
        *(("Muñoz", "utf-16-le"), ("王小明", "utf-16")),
        *((name, "utf-8") for name in ("Muñoz", "Zoë 👁️", "ok 👍", "Dvořák", "王小明")),
    ],
)
def test_names_keep_their_letters(tmp_path, name, encoding, rows_before):
    rows = "".join(f"img{number}.jpg;P{number};1\n" for number in range(rows_before))
    text = f"file;patient;dr_grade\n{rows}{name}_OD.jpg;{name};0\n"
    assert table(tmp_path, text, encoding)["patient"].iloc[-1] == name


@pytest.mark.parametrize("name", ["eye", "Eye", " EYE "])
def test_the_eye_is_read_in_any_letter_case_and_not_reported_as_left_out(tmp_path, name):
    (tmp_path / "labels.csv").write_text(f"file,{name},dr_grade\na.jpg,Left,0\nb_right.jpg,,1\n")
    labels, report = read_label_table(tmp_path / "labels.csv")
    assert (stated_eyes(labels), report.ignored_columns) == (["left", "right"], [])
