from posterior_pole.clinic.intake.watched_folders import watched_folders
from posterior_pole.clinic.store.settings import Settings, save_settings, settings
from support import diseased, retina


def press(tab, label):
    next(button for button in tab.button if button.label == label).click().run()


def fill(tab, label, text):
    next(field for field in tab.text_input if field.label.startswith(label)).set_value(text)


def test_a_folder_is_watched_once_its_path_is_mended_and_until_it_is_stopped(
    open_page, store, tmp_path_factory
):
    tab, folder = open_page("settings"), tmp_path_factory.mktemp("export")
    fill(tab, "Folder", str(folder / "typo"))
    press(tab, "Watch this folder")
    assert "cannot be opened" in tab.error[0].value
    fill(tab, "Folder", str(folder))
    press(tab, "Watch this folder")
    assert list(watched_folders(store)) == [folder]
    assert any(str(folder) in text.value for text in open_page("upload").markdown)
    press(open_page("settings"), "Stop watching")
    assert watched_folders(store) == {}


def test_saving_the_letterhead_keeps_the_other_settings(open_page, store):
    save_settings(store, Settings(masked_share=0.1))
    tab = open_page("settings")
    fill(tab, "Clinic's name", " Harbour Eye Clinic ")
    press(tab, "Save letterhead")
    assert settings(store) == Settings(masked_share=0.1, clinic_name="Harbour Eye Clinic")


def test_the_contact_sheet_gives_advice_and_keeps_names_as_text(open_page, graded):
    graded({"<i>1_left.png": retina() // 8, "2_left.png": diseased(), "2_right.png": retina()[:, ::-1]})
    (sheet,) = (html.proto.body for html in open_page("upload").get("html") if "<figure" in html.proto.body)
    assert "&lt;i&gt;1" in sheet
    assert "too dark" in sheet.lower()
    assert sheet.count("The right eye is missing") == 1
    assert sheet.count("<img") == 3
