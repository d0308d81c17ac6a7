import pytest

from dusty import as_file, eyes
from posterior_pole.clinic.cameras.registry import cameras


def press(page, label):
    return next(button for button in page.button if button.label == label).click().run()


def test_an_empty_clinic_is_told_to_upload(open_page):
    assert [heading.value for heading in open_page("cameras").main.subheader] == ["No cameras yet"]


@pytest.mark.slow
def test_a_new_dusty_camera_gives_notices_until_it_is_named(store, graded, open_page):
    graded({one.name: as_file(one, "PNG", model="[a](b) *x*").content for one in eyes(12)})
    page = open_page("cameras")
    assert "Give it a name" in page.info[0].value
    assert "Clean the lens as its manual says" in page.warning[0].value
    assert any("**3 specks**" in text.value for text in page.markdown)

    press(page, "Name").text_input[0].set_value("Room 1")
    next(button for button in page.button if button.label == "Name").click()
    press(page, "Save")
    assert [camera.name for camera in cameras(store)] == ["Room 1"]
    assert not open_page("cameras").info
