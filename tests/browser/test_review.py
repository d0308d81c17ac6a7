import csv
import re

import pypdfium2
import pytest
from playwright.sync_api import expect

from keyboards import LAYOUTS, SHIFT, press
from posterior_pole import Decision
from posterior_pole.clinic.grading.queue import waiting
from posterior_pole.clinic.review.signoff import all_signoffs, sign
from posterior_pole.referral.clinician_grade import ClinicianGrade
from servers import until
from steps import at_case, button, download, give_name, go
from support import diseased, encoded, retina

# After each key press, this notes the grade and whether the photograph is zoomed, and then resets both.
WATCH_KEYS = """() => {
    const { signoffForm, viewer } = window.shortcuts;
    window.effects = [];
    addEventListener("keydown", () => {
        const pressed = [...signoffForm.element.querySelectorAll("#grade [aria-pressed=true] kbd")];
        effects.push([pressed[0].textContent, viewer.element.camera.zoom !== 1]);
        signoffForm.actions.U();
        viewer.element.querySelector("#fit").click();
    });
}"""


def signed(store):
    with store.reading() as database:
        return [one for history in all_signoffs(database).values() for one in history]


@pytest.fixture
def review(new_tab, server, store):
    """Return a function that uploads pictures, and opens the Review page once they are graded."""

    def review(pictures):
        for name, picture in pictures.items():
            server.upload(name, encoded(picture), len(pictures))
        until(lambda: not waiting(store, 1))
        return new_tab("review")

    return review


def test_a_visit_is_signed_by_keyboard_and_exported(review):
    page = review({"2_L.png": retina(), "2_R.png": diseased()})
    at_case(page, "2 · Right eye")
    page.get_by_label("type your name").wait_for()
    # The name's box has not been clicked, and nearly every letter is a shortcut.
    page.keyboard.type("Gus Benzv-Kafmot 4\n")
    button(page, "Agree A").wait_for()
    at_case(page, "2 · Right eye")
    expect(button(page, "Colour")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("f")
    at_case(page, "2 · Left eye")
    page.keyboard.press("b")
    at_case(page, "2 · Right eye")
    page.keyboard.type("14kkmt=new vessels, fibrosis\ns")
    at_case(page, "2 · Left eye")
    page.keyboard.press("a")
    button(page, "Export the records").click()

    columns = ("dr_grade", "dme", "outcome", "note", "reviewer")
    with download(page, "Signed cases").open(encoding="utf-8-sig") as stream:
        assert [[row[name] for name in columns] for row in csv.DictReader(stream)] == [
            ["4", "1", "urgent", "'=new vessels, fibrosis", "Gus Benzv-Kafmot 4"],
            ["0", "0", "routine", "", "Gus Benzv-Kafmot 4"],
        ]
    go(page, "Worklist")
    page.get_by_role("radio", name="Signed").click()
    page.get_by_role("button", name="2", exact=True).click()
    (sheet,) = pypdfium2.PdfDocument(download(page, "PDF report"))
    assert "Urgent referral: to be seen in under 1 month" in sheet.get_textpage().get_text_range()


def test_on_every_layout_a_key_does_only_what_it_types(review, store):
    page = review({"1_L.png": retina()})
    give_name(page)
    at_case(page, "1 · Left eye")
    keyboard = page.context.new_cdp_session(page)

    press(keyboard, "Digit4", "4")
    press(keyboard, "Digit1", "+", SHIFT)  # This zooms on a Swiss keyboard.
    press(keyboard, "Semicolon", "m")  # These two are neighbours on a French one.
    press(keyboard, "KeyM", ",")
    press(keyboard, "KeyK", "л")
    press(keyboard, "Digit2", "é")  # This may have been meant as 2, so S must wait for a grade.
    press(keyboard, "KeyS", "s")
    expect(page.get_by_text("That key did not type a digit")).to_be_visible()
    pressed = page.locator("#form [aria-pressed=true]")
    expect(pressed).to_have_text(["PDR 4", "Yes", "Yes", "Urgent"])

    page.keyboard.type("uz")
    page.evaluate(WATCH_KEYS)
    keys = [key for layout in LAYOUTS.values() for key in layout]
    for key in keys:
        press(keyboard, *key)
    expected = [[typed if typed in set("01234") else "U", typed in set("+-=")] for _, typed, _ in keys]
    assert list(zip(keys, page.evaluate("effects"), strict=True)) == list(zip(keys, expected, strict=True))
    assert signed(store) == []


def test_a_held_key_signs_one_case(review, store):
    page = review({"1_L.png": retina(), "1_R.png": retina(690), "2_L.png": retina(680)})
    give_name(page)
    at_case(page, re.compile("eye"))
    first = page.locator(".st-key-case-head h3").text_content()
    page.keyboard.down("a")
    expect(page.locator(".st-key-case-head h3")).not_to_have_text(first)
    at_case(page, re.compile("eye"))
    for _ in range(5):
        page.keyboard.down("a")
    page.keyboard.up("a")
    page.wait_for_timeout(300)
    assert len(signed(store)) == 1
    button(page, "Agree A").click()
    for key in ["Enter", "Space"] * 10:
        page.keyboard.press(key)
        page.wait_for_timeout(80)
    assert len(until(lambda: signed(store)[1:])) == 1


def test_a_draft_outlasts_a_reload_and_another_reviewers_sign_off(review, store):
    page = review({"1_L.png": retina()})
    give_name(page)
    at_case(page, "1 · Left eye")
    button(page, "Urgent").click()
    page.keyboard.type("1tbig cup\n")
    page.reload()
    give_name(page)
    at_case(page, "1 · Left eye")
    sign(store, int(re.search(r"case=(\d+)", page.url)[1]), ClinicianGrade(Decision.ROUTINE, 0), "Other")
    page.keyboard.press("s")
    button(page, "Amend").wait_for()
    page.keyboard.press("e")
    button(page, "Sign S").click()
    expect(page.get_by_text("Signed as Urgent")).to_be_visible()
    amendment = signed(store)[-1]
    assert (amendment.clinician_grade.grade, amendment.note) == (1, "big cup")


def test_the_viewer_shows_each_map_and_every_pixel(review):
    page = review({"1_L.png": diseased(side=2000)})
    at_case(page, "1 · Left eye")
    expect(page.locator(".js-plotly-plot")).to_be_visible()
    first = page.get_by_role("img", name="Map of evidence: Any retinopathy").get_attribute("src")
    page.get_by_role("combobox", name="Evidence for").select_option("grade_0")
    assert page.get_by_role("img", name="Map of evidence: Grade 0").get_attribute("src") != first
    button(page, "Disagreement").click()
    page.get_by_label("Opacity").fill("20")
    expect(page.get_by_role("img", name="Map of disagreement: Grade 0")).to_have_css("opacity", "0.2")

    button(page, "Red-free").click()
    button(page, "1:1").click()
    photograph = page.locator("#photograph")
    expect(photograph).to_have_js_property("naturalWidth", 2000)
    expect(photograph).to_have_css("width", "2000px")
    assert "red-free" in photograph.get_attribute("src")
    before = photograph.bounding_box()["x"]
    page.mouse.move(500, 400), page.mouse.down(), page.mouse.move(600, 400), page.mouse.up()
    assert photograph.bounding_box()["x"] == pytest.approx(before + 100, abs=2)


def test_a_lagging_browser_does_not_lose_the_reviewers_name(review, store):
    """Such a browser goes on reporting the empty name box after the server has dropped it."""
    page = review({"1_L.png": retina(), "2_L.png": retina(690)})
    give_name(page)
    at_case(page, re.compile("eye"))
    page.keyboard.press("a")
    until(lambda: signed(store))
    sent, servers = [], []

    def relay(route):
        servers.append(route.connect_to_server())
        route.on_message(lambda message: (sent.append(message), servers[-1].send(message)))

    page.route_web_socket("**/stream", relay)
    page.reload()
    button(page, "I am Tester").wait_for()
    sent.clear()
    while not sent:  # The sidebar's timer.
        page.wait_for_timeout(100)
    late = sent[-1]
    button(page, "I am Tester").click()
    button(page, "Agree A").wait_for()
    at_case(page, re.compile("eye"))
    servers[-1].send(late)
    page.wait_for_timeout(500)
    page.keyboard.press("a")
    expect(page.get_by_text("Every case is signed")).to_be_visible()
