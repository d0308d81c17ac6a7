import pickle as pickling  # noqa: TID251  Notebooks cache results this way.
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from PIL.ExifTags import Base as Tag

import posterior_pole
from posterior_pole import PosteriorPoleError, Probability, UnreadableFileError, Upload, read
from posterior_pole.cli.main import main
from support import dicom_bytes, diseased, encoded, retina


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "clinic"
    folder.mkdir()
    (folder / "007_left_2024-03-05.png").write_bytes(encoded(retina()))
    (folder / "008_right.png").write_bytes(b"not a picture")
    tags = {"PatientID": "+1+1", "ImageLaterality": "R", "StudyDate": "20230102", "Manufacturer": "Acme"}
    (folder / "scan.dcm").write_bytes(dicom_bytes(diseased(), **tags))
    return folder


def test_a_folders_table_is_the_commands_csv(grader, folder, tmp_path, capsys):
    table = grader.table(folder)
    assert "3/3" in capsys.readouterr().err
    main(["grade", str(folder), "--output", str(tmp_path / "grades.csv")])
    written = pd.read_csv(tmp_path / "grades.csv", dtype=table.dtypes.to_dict())

    assert written["patient"].tolist() == ["007", "008", "'+1+1"]
    assert table["patient"].tolist() == ["007", "008", "+1+1"]
    assert table["eye"].tolist() == ["left", "right", "right"]
    assert table["date"].fillna("").tolist() == ["2024-03-05", "", "2023-01-02"]
    assert table["camera"].fillna("").str[:4].tolist() == ["Came", "", "Acme"]
    pd.testing.assert_frame_equal(table.drop(columns="patient"), written.drop(columns="patient"), rtol=1e-4)


def test_a_dataframe_keeps_its_index_and_every_row(grader, folder):
    good = folder / "007_left_2024-03-05.png"
    cases = pd.DataFrame({"File": [good, None, folder / "gone.png", str(good)]}, index=["b", "a", "c", "b"])
    table = grader.table(cases, progress=False)
    assert table.index.equals(cases.index)
    assert table["error"].notna().tolist() == [False, True, True, False]
    assert [outcome.decision for outcome in grader.grade_all(cases)] == table["decision"].tolist()
    assert grader.table(cases["File"][:0], progress=False).dtypes.equals(table.dtypes)


def test_a_dataframe_without_files_and_an_empty_folder_are_explained(grader, tmp_path):
    with pytest.raises(PosteriorPoleError, match="named file, and has picture, grade"):
        grader.table(pd.DataFrame({"picture": ["a.png"], "grade": [0]}))
    with pytest.raises(PosteriorPoleError, match="no photographs"):
        grader.table(tmp_path)


@pytest.mark.parametrize(
    "form",
    [
        lambda pixels: pixels,
        Image.fromarray,
        lambda pixels: Image.fromarray(pixels).convert("RGBA"),
        lambda pixels: pixels / 255,
        lambda pixels: pixels.astype(np.int64),
        lambda pixels: pixels.astype(np.uint16) * 257,
        lambda pixels: pixels[..., ::-1].copy()[..., ::-1],
    ],
)
def test_a_picture_in_memory_has_the_pixels_of_its_file(form):
    assert np.array_equal(read(form(retina())).pixels, retina())


def test_an_opened_image_is_turned_upright_and_named_as_its_file_is(grader, tmp_path):
    tags, path = Image.Exif(), tmp_path / "12_left.png"
    tags[Tag.Orientation] = 6
    Image.fromarray(np.rot90(diseased())).save(path, exif=tags)
    with Image.open(path) as image:
        assert np.array_equal(read(image).pixels, diseased())
        table = grader.table([image, image, path], progress=False)
    assert len(table.drop_duplicates()) == 1


@pytest.mark.parametrize(
    ("array", "cause"),
    [(np.zeros((3, 50, 50), np.uint8), "shape is"), (np.full((50, 50, 3), 200.0), "floats from 0 to 1")],
)
def test_an_ambiguous_array_is_refused_with_the_form_to_pass(array, cause):
    with pytest.raises(UnreadableFileError, match=cause):
        read(array)


def test_an_array_in_opencvs_order_of_colours_is_not_cleared(grader):
    assert grader.grade(retina()[..., ::-1]).decision != "routine"


def test_one_array_is_one_photograph_and_a_stack_is_many(grader):
    assert len(grader.table(retina(), progress=False)) == 1
    assert len(grader.table(np.stack([retina()] * 2), progress=False)) == 2
    with pytest.raises(TypeError, match="many photographs"):
        next(grader.grade_all(retina()))


def test_features_are_those_of_a_result_and_an_unreadable_file_is_named(grader, folder):
    with pytest.warns(UserWarning, match="008_right.png"):
        features = grader.features(folder, progress=False)
    assert features.isna().all(axis=1).tolist() == [False, True, False]
    np.testing.assert_allclose(features.iloc[0], grader.grade(features.index[0]).features, atol=1e-5)


def test_a_result_shows_its_photograph_map_and_histograms_and_keeps_its_name_as_text(grader):
    result = grader.grade(Upload("<script>.png", encoded(diseased())))
    html = result._repr_html_()
    assert html.count("data:image/jpeg") == 2
    assert all(text in html for text in ("Moderate NPDR", "Cataract", "&lt;script&gt;.png"))
    assert not re.search("<script|http", re.sub('base64,[^"]*', "", html))
    assert pickling.loads(pickling.dumps(result)).reason == result.reason


def test_a_probability_prints_its_mean_and_interval_and_is_a_float():
    probability = Probability(np.linspace(0.2, 0.6, 401))
    assert repr(probability) == "Probability(0.4, 95% interval 0.21 to 0.59)"
    assert float(probability) == pytest.approx(0.4)
    assert f"{probability:.1%} {probability}" == f"40.0% {probability.as_text()}"


def test_the_command_prints_its_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert re.fullmatch(r"\d+\.\d+\.\d+.*", posterior_pole.__version__)
    assert capsys.readouterr().out == f"posterior-pole {posterior_pole.__version__}\n"
