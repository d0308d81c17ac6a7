from playwright.sync_api import expect

from steps import file_input
from support import encoded, retina


def test_a_dropped_folder_becomes_a_label_table_until_it_is_removed(new_tab, tmp_path):
    folder = tmp_path / "set"
    (folder / "images").mkdir(parents=True)
    (folder / "images" / "a.png").write_bytes(encoded(retina(300)))
    (folder / "labels.csv").write_text("id_code,diagnosis\na,0\n")
    page = new_tab("tables")
    page.get_by_text("Drop a label table").wait_for()
    file_input(page, "#folder").set_input_files(folder)
    expect(page.get_by_text("2 files so far")).to_be_visible()
    page.get_by_role("button", name="Remove").click()
    page.get_by_role("button", name="Remove the table").click()
    expect(page.get_by_text("2 files so far")).to_be_hidden()
