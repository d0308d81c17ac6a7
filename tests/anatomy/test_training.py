import cv2
import pandas as pd
import pytest
import torch

from posterior_pole.anatomy.card import CARD, WEIGHTS, AnatomyCard, load_network
from posterior_pole.anatomy.network import Votes
from posterior_pole.cli.main import main
from posterior_pole.errors import LabelError, ModelError
from posterior_pole.progress import untracked
from posterior_pole.training.anatomy.augmentation import _Dice, _random_views, viewed
from posterior_pole.training.anatomy.examples import Examples, read_examples, rows_to_learn_from
from posterior_pole.training.anatomy.labelling import model_labelled
from support import encoded, retina

NAN = float("nan")
LANDMARKS = torch.tensor([[0.25, -0.1], [-0.2, 0.05]])


def dots(count, right_eye=NAN, known=True):
    """Black pictures of a right eye, with a red dot for the disc and a green one for the fovea."""
    picture = torch.zeros(288, 288, 3, dtype=torch.uint8)
    for point, colour in zip(LANDMARKS, [(255, 0, 0), (0, 255, 0)], strict=True):
        cv2.circle(picture.numpy(), ((point + 1) * 144).int().tolist(), 4, colour, -1)
    landmarks = LANDMARKS if known else LANDMARKS * NAN
    return Examples(
        picture.permute(2, 0, 1).expand(count, -1, -1, -1),
        landmarks.expand(count, -1, -1),
        torch.zeros(count) + torch.tensor(right_eye),
    )


def centroids(pictures):
    steps = (2 * torch.arange(pictures.shape[-1]) + 1) / pictures.shape[-1] - 1
    mass = pictures[:, :2] / pictures[:, :2].sum((2, 3), keepdim=True)
    return torch.stack([mass.sum(2) @ steps, mass.sum(3) @ steps], -1)


def test_the_labels_move_with_the_picture():
    views = _random_views(_Dice(24, torch.Generator().manual_seed(0)))
    seen, unmarked = viewed(dots(24), views, 112), viewed(dots(24, right_eye=1.0, known=False), views, 112)
    found, inside = centroids(seen.pictures), (seen.landmarks.abs() < 0.9).all(-1)
    assert inside.sum() > 30
    torch.testing.assert_close(found[inside], seen.landmarks[inside], atol=0.015, rtol=0)
    assert 0 < seen.right_eye.sum() < 24
    assert torch.equal(seen.right_eye, unmarked.right_eye)


def network_that(finds):
    def network(pictures):
        zeros = torch.zeros(len(pictures), 2, 1)
        return Votes(zeros, finds(pictures)[:, :, None], zeros, zeros[:, 0, 0], zeros[:, 0, 0])

    return network


def test_the_network_labels_a_picture_unless_its_stated_eye_disagrees():
    labelled = model_labelled(network_that(centroids), dots(3, [1.0, NAN, 0.0], known=False), batch=2)
    torch.testing.assert_close(labelled.landmarks[:2], LANDMARKS.expand(2, -1, -1), atol=0.01, rtol=0)
    assert labelled.located.tolist() == [True, True, False]
    assert labelled.right_eye.isnan().tolist() == [False, True, True]


def test_a_network_that_ignores_the_picture_labels_nothing():
    blind = network_that(lambda pictures: LANDMARKS.expand(len(pictures), -1, -1))
    labelled = model_labelled(blind, dots(1, right_eye=0.0, known=False), batch=2)
    assert (labelled.located.item(), labelled.right_eye.item()) == (False, 0)


@pytest.fixture
def folder(tmp_path):
    for name in "abc":
        wide = cv2.copyMakeBorder(retina(300), 0, 0, 100, 0, cv2.BORDER_CONSTANT)
        (tmp_path / f"{name}.png").write_bytes(encoded(wide))
    rows = "a.png,train,0,left\nb.png,train,0,left\nc.png,val,0,Left\n"
    (tmp_path / "labels.csv").write_text(f"file,split,dr_grade,eye\n{rows}")
    (tmp_path / "landmarks.csv").write_text("file,disc_x,disc_y,fovea_x,fovea_y\na.png,0.4,0.5,0.625,0.5\n")
    return tmp_path


def table_of(folder):
    return pd.DataFrame(
        {"file": [folder / "a.png", folder / "gone.png"], "split": "train", "not_fundus": NAN}
    )


def test_marks_are_carried_into_the_frame_and_a_missing_picture_is_reported(folder):
    rows = rows_to_learn_from(table_of(folder), folder / "landmarks.csv")
    examples, kept, errors = read_examples(rows, torch.device("cpu"), untracked)
    torch.testing.assert_close(examples.landmarks, torch.tensor([[[-0.6, 0], [0, 0]]]), atol=0.03, rtol=0)
    assert len(kept) == 1
    assert "gone.png" in str(errors[0])


def test_a_limit_on_pictures_keeps_the_marked_ones_first(folder):
    names = ["b.png", "c.png", "a.png", "d.png"]
    table = pd.DataFrame({"file": [folder / name for name in names], "source": list("xxxy")})
    rows = rows_to_learn_from(table.assign(split="train", not_fundus=0), folder / "landmarks.csv", most=1)
    assert [file.name for file in rows["file"]] == ["a.png", "d.png"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("file,x,y\na.png,1,1\n", "give a CSV file with file, disc_x"),
        ("file,disc_x,disc_y,fovea_x,fovea_y\na.png,160,150,250,150\n", "in pixels"),
        ("file,disc_x,disc_y,fovea_x,fovea_y\nz.png,0.4,0.5,0.6,0.5\n", "marks no training picture"),
    ],
)
def test_unusable_landmarks_are_refused(folder, text, words):
    (folder / "landmarks.csv").write_text(text)
    with pytest.raises(LabelError, match=words):
        rows_to_learn_from(table_of(folder), folder / "landmarks.csv")


@pytest.mark.slow
def test_the_command_writes_weights_that_match_their_card(folder):
    output = folder / "new"
    files = [folder / "labels.csv", folder / "landmarks.csv", "--output", output]
    assert main(["train-anatomy", *map(str, files), "--minutes", "0.02", "--batch", "2"]) == 0
    card = AnatomyCard.model_validate_json((output / CARD).read_bytes())
    assert card.steps > 0
    assert sum(card.pictures[""].values()) == 2
    assert list(card.validation) == ["eye_as_stated"]
    load_network(output)
    (output / WEIGHTS).write_bytes((output / WEIGHTS).read_bytes() + b" ")
    with pytest.raises(ModelError, match="does not match its card"):
        load_network(output)
