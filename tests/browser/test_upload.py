import skimage.data
from playwright.sync_api import expect

from posterior_pole import Upload
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.intake.upload_log import batches
from posterior_pole.clinic.review.worklist import worklist
from servers import until
from steps import at_case, button, drop, go
from support import diseased, encoded, retina


def test_every_empty_page_says_what_to_do(page):
    expect(page.get_by_text("Drop photographs or folders here")).to_be_visible()
    for name, words in {"Worklist": "listed here", "Review": "opens here", "Records": "Once cases"}.items():
        go(page, name)
        expect(page.get_by_text(words)).to_be_visible()
        expect(button(page, "Upload photographs")).to_be_visible()


def test_a_folder_is_taken_in_and_each_files_fate_is_told(page, tmp_path):
    files = {
        "a/1_L.png": encoded(diseased()),
        "a/2_L.png": encoded(diseased()),
        "a/3_L.png": encoded(retina())[:900],
        "a/IMG_0001.png": encoded(retina()),
        "a/copy.png": encoded(retina()),
        "b/1_L.png": encoded(retina(600)),
        "b/IMG_0001.png": encoded(skimage.data.chelsea()),
        "b/Thumbs.db": b"?",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    page.locator("#folder").set_input_files(tmp_path)
    main = page.get_by_test_id("stMain")
    for words in (
        "3_L.png: it is damaged or cut short",
        "mix-up: 1 file",
        "1 file already here",
        "1 file passed",
    ):
        expect(main).to_contain_text(words)
    expect(main).to_contain_text("4 new cases from 8 files")
    button(page, "Different people").click()
    expect(button(page, "Different people")).to_have_count(0)

    go(page, "Worklist")
    expect(page.get_by_text("5 visits, 5 photographs")).to_be_visible()
    rows = page.locator("[class*=st-key-visit-]")
    expect(rows).to_contain_text(
        ["possible mix-up", "Not a fundus", "Not read", "Not cleared", "Not cleared"]
    )
    button(page, "Not read 1").click()
    expect(rows).to_have_count(1)
    button(page, "Not read 1").click()
    expect(rows).to_have_count(5)
    page.get_by_placeholder("Patient ID").fill("2_l")
    expect(rows).to_have_count(1)
    button(page, "Left:").click()
    at_case(page, "1 · Left eye")
    expect(page.get_by_text("Possible mix-up:")).to_be_visible()
    page.get_by_role("tab", name="Details").click()
    page.get_by_role("textbox", name="Patient ID").fill("2")
    page.get_by_text("I have checked").click()
    button(page, "Save details").click()
    at_case(page, "2 · Left eye")
    expect(page.get_by_text("Possible mix-up:")).to_have_count(0)


def test_sending_and_grading_go_on_through_other_pages_a_closed_tab_and_a_crash(new_tab, server, store):
    page, count = new_tab(), 24
    files = [
        {"name": f"{n}.png", "mimeType": "image/png", "buffer": encoded(retina(460 + n))}
        for n in range(count)
    ]
    page.locator("#files").set_input_files(files)
    go(page, "Settings")
    page.wait_for_function(f"posteriorPoleSending.done === {count}")
    page.close()
    server.kill()
    receive(store, Upload("late.png", encoded(diseased())), "while it was down")
    server.start()
    page = new_tab("worklist")
    expect(page.get_by_text(f"{count + 1} visits")).to_be_visible()
    expect(button(page, "Being graded")).to_have_count(0)
    expect(page.locator("[class*=st-key-visit-]").first).to_contain_text("late.png")


def test_a_correction_in_the_table_is_saved_at_once(page, store):
    drop(page, {"IMG_0001.png": retina()})
    grid = page.get_by_test_id("stDataFrame")
    grid.locator(".dvn-scroller").click(position={"x": 30, "y": 50})
    page.keyboard.press("ArrowRight", delay=200)
    page.keyboard.press("Enter")
    page.locator(".gdg-input").fill("42")
    page.keyboard.press("Enter", delay=200)
    expect(grid.locator("td")).to_contain_text(["42"])
    until(lambda: worklist(store).visits[0].patient.code == "42")
    button(page, "Start reviewing").click()
    at_case(page, "42 · Eye not known")


def test_a_file_name_stays_text(page):
    name = "**a** `b` ![c](c.png) <i>d :smile: $e$ www.example.org]:red[f.png"
    drop(page, {name: b"no picture"})
    expect(page.get_by_text(f"{name}: it is not a picture")).to_be_visible()
    go(page, "Worklist")
    button(page, name).click()
    button(page, "PDF report").wait_for()
    button(page, "Not read").click()
    at_case(page, f"{name} · Eye not known")


def test_too_many_files_are_refused_before_any_is_stored(page, server, store):
    page.locator("#files").evaluate("""(input) => {
        const chosen = new DataTransfer();
        for (let n = 0; n <= 10_000; n += 1) chosen.items.add(new File(["x"], `${n}.jpg`));
        input.files = chosen.files;
        input.onchange();
    }""")
    expect(page.get_by_text("at most 10,000 files")).to_be_visible()
    assert server.upload("1.jpg", b"x", total=10_001).status == 413
    assert batches(store) == []
