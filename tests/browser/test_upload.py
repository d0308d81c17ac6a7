from playwright.sync_api import expect

from posterior_pole import Upload
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.intake.upload_log import batches
from posterior_pole.clinic.review.worklist import worklist
from servers import until
from steps import at_visit, button, drop, file_input, go
from support import diseased, encoded, retina


def test_a_folder_is_sent_with_its_subfolders(page, store, tmp_path):
    for name, picture in {"12/left.png": retina(), "13/left.png": diseased()}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(encoded(picture))
    file_input(page, "#folder").set_input_files(tmp_path)
    expect(page.get_by_test_id("stMain")).to_contain_text("2 new cases from 2 files")
    assert {visit.patient.identifier for visit in worklist(store).visits} == {"12", "13"}


def test_sending_and_grading_go_on_through_other_pages_a_closed_tab_and_a_crash(new_tab, server, store):
    page, count = new_tab(), 12
    files = [
        {"name": f"{n}.png", "mimeType": "image/png", "buffer": encoded(retina(460 + n))}
        for n in range(count)
    ]
    file_input(page).set_input_files(files)
    go(page, "Settings")
    page.wait_for_function(f"posteriorPoleSending.done === {count}")
    page.close()
    server.kill()
    receive(store, Upload("late.png", encoded(diseased())), "while it was down")
    server.start()
    page = new_tab("worklist")
    expect(page.get_by_text(f"{count + 1} visits")).to_be_visible()
    expect(button(page, "Being graded")).to_have_count(0)
    expect(page.locator(".st-key-listing-visits tbody tr").first).to_contain_text("late.png")


def test_the_table_saves_a_new_id_at_once_and_asks_about_one_on_record(page, store):
    def open_id_cell(row):
        """Return whether the ID's editor opened. The grid is a canvas, and drops keys while it redraws."""
        page.keyboard.press("Escape")
        grid.locator(".dvn-scroller").click(position={"x": 30, "y": 50 + 35 * row})
        page.keyboard.press("ArrowRight", delay=200)
        page.keyboard.press("Enter", delay=500)
        return page.locator(".gdg-input:enabled").count()

    def type_id(row):
        until(lambda: open_id_cell(row), seconds=1)
        page.locator(".gdg-input").fill("42")
        page.keyboard.press("Enter", delay=200)

    def identifiers():
        return sorted(case.patient.identifier for visit in worklist(store).visits for case in visit.cases)

    drop(page, {"IMG_0001.png": retina(), "IMG_0002.png": diseased()})
    grid = page.get_by_test_id("stDataFrame")
    page.get_by_label("Your name").fill("Tester")
    page.keyboard.press("Enter")
    page.get_by_text("Double-click a cell").wait_for()
    type_id(0)
    expect(page.get_by_label("Your name")).to_have_count(0)
    assert identifiers() == ["", "42"]
    type_id(1)
    button(page, "Cancel").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(grid.locator("td", has_text="42")).to_have_count(1)
    type_id(1)
    button(page, "Move the photograph").click()
    until(lambda: identifiers() == ["42", "42"])


def test_a_file_name_stays_text(page):
    name = "**a** `b` ![c](c.png) <i>d :smile: $e$ www.example.org]:red[f.png"
    drop(page, {name: b"no picture"})
    expect(page.get_by_text(f"{name}: it is not a picture")).to_be_visible()
    go(page, "Worklist")
    button(page, name).click()
    button(page, "Provisional PDF").wait_for()
    button(page, "Eye not known · grading failed").click()
    at_visit(page, name)


def test_too_many_files_are_refused_before_any_is_stored(page, server, store):
    file_input(page).evaluate("""(input) => {
        const chosen = new DataTransfer();
        for (let n = 0; n <= 10_000; n += 1) chosen.items.add(new File(["x"], `${n}.jpg`));
        input.files = chosen.files;
        input.onchange();
    }""")
    expect(page.get_by_text("at most 10,000 files")).to_be_visible()
    assert server.upload("1.jpg", b"x", total=10_001).status == 413
    assert batches(store) == []


def test_a_watched_photograph_appears_with_advice_and_a_lost_folder_is_noticed(page, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    go(page, "Settings")
    page.get_by_label("Folder, on the computer").fill(str(folder))
    button(page, "Watch this folder").click()
    page.get_by_text("holds 0 files").wait_for()
    go(page, "Upload")
    (folder / "7_left_1.png").write_bytes(encoded(retina() // 8))
    expect(page.locator("figure.retake")).to_contain_text("too dark", ignore_case=True)
    until(lambda: page.locator("figure img").evaluate("(image) => image.naturalWidth"))
    (folder / "7_left_2.png").write_bytes(encoded(retina()))
    expect(page.locator("figure.keep")).to_have_count(1)
    folder.rename(folder.with_name("away"))
    go(page, "Check the folder")
    button(page, "Stop watching").click()
    expect(page.get_by_text("Check the folder")).to_have_count(0)
