import numpy as np
import pytest

from dusty import as_file, eye, eyes
from posterior_pole import Photograph, Upload
from posterior_pole.cameras.cleaning import observed
from posterior_pole.imaging.framing import Framing
from support import bordered, dicom_bytes, retina


def signature(source):
    return observed(source, Framing()).observation.signature


def test_tags_name_the_camera():
    (photograph,) = eyes(1)
    assert signature(as_file(photograph, make="NIKON CORPORATION", model="NIKON D90", serial="7")).label == (
        "NIKON D90 (7)"
    )
    tags = {"Manufacturer": "Topcon", "ManufacturerModelName": "NW400", "DeviceSerialNumber": "12"}
    assert signature(Upload("IM1", dicom_bytes(photograph.pixels, **tags))).label == "Topcon NW400 (12)"
    assert signature(photograph).label == "Camera 600 \N{MULTIPLICATION SIGN} 400"


def test_a_serial_number_tells_like_cameras_apart_and_outweighs_the_size():
    whole, half = Photograph(eye(0)), Photograph(eye(1)[::2, ::2])
    known = signature(as_file(whole, model="CR-2", serial="1"))
    assert signature(as_file(half, model="CR-2", serial="1")).matches(known)
    assert not signature(as_file(whole, model="CR-2", serial="2")).matches(known)


@pytest.mark.parametrize(
    ("pixels", "same"),
    [(np.roll(eye(1), 12, axis=1), True), (np.roll(eye(1), 60, axis=1), False), (eye(1)[::2, ::2], False)],
)
def test_without_tags_the_size_and_outline_decide(pixels, same):
    assert signature(Photograph(pixels)).matches(signature(Photograph(eye(0)))) is same


def test_exports_cropped_to_the_retina_are_one_camera_though_their_sizes_differ_a_little():
    known = signature(Photograph(retina(700)))
    assert signature(Photograph(retina(712))).matches(known)
    assert not signature(Photograph(retina(900))).matches(known)
    assert not signature(Photograph(bordered(retina(500), 100, 100, 100, 100))).matches(known)
