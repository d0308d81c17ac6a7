import csv
import re

import pypdfium2
import pytest
from playwright.sync_api import expect

from posterior_pole.clinic.review.signoff import all_signoffs
from servers import until
from steps import at_case, button, download, drop, give_name, go
from support import diseased, retina


def signed(store):
    with store.reading() as database:
        return [one for history in all_signoffs(database).values() for one in history]


def test_a_morning_is_uploaded_signed_by_keyboard_and_still_there_after_a_crash(new_tab, server):
    page = new_tab()
    drop(page, {"1_L.png": retina(), "1_R.png": retina(690), "2_L.png": retina(680), "2_R.png": diseased()})
    button(page, "Start reviewing").click()
    give_name(page, "Ζωή")
    at_case(page, "2 · Right eye")
    expect(page.get_by_test_id("stAlert")).to_contain_text("Suggested recall")
    page.keyboard.type("14kkmt")
    page.keyboard.type("=new vessels, fibrosis\n")
    expect(page.get_by_placeholder("Note")).not_to_be_focused()
    page.keyboard.press("s")
    at_case(page, "2 · Left eye")
    expect(page.get_by_text("The visit as a whole")).to_contain_text("Urgent")
    expect(page.get_by_test_id("stAlert")).not_to_contain_text("recall")
    page.keyboard.press("a")
    expect(page.locator(".st-key-case-head h3")).to_contain_text("1 ·")
    open_case = (
        page.url.partition(server.address + "/")[2],
        page.locator(".st-key-case-head h3").text_content(),
    )
    page.close()

    server.kill()
    server.start()
    page = new_tab(open_case[0])
    button(page, "I am Ζωή").click()
    button(page, "Agree A").wait_for()
    at_case(page, open_case[1])
    page.keyboard.press("a")
    at_case(page, "1 · Left eye" if "Right" in open_case[1] else "1 · Right eye")
    page.keyboard.press("a")
    button(page, "Export the records").click()

    with download(page, "Signed cases").open(encoding="utf-8-sig") as stream:
        rows = [
            [row[name] for name in ("patient", "dr_grade", "dme", "outcome", "note", "reviewer")]
            for row in csv.DictReader(stream)
        ]
    well = ["0", "0", "routine", "", "Ζωή"]
    assert rows == [
        ["1", *well],
        ["1", *well],
        ["2", "4", "1", "urgent", "'=new vessels, fibrosis", "Ζωή"],
        ["2", *well],
    ]

    go(page, "Worklist")
    page.get_by_role("radio", name="Signed").click()
    page.get_by_role("button", name="2", exact=True).click()
    (sheet,) = pypdfium2.PdfDocument(download(page, "PDF report"))
    assert "Urgent: recall in under 1 month" in sheet.get_textpage().get_text_range()

    button(page, "Delete").click()
    button(page, "Delete this patient for good").click()
    expect(page.get_by_text("1 visit, 2 photographs")).to_be_visible()


def test_a_case_shows_its_posteriors_maps_and_every_pixel(page):
    drop(page, {"1_L.png": diseased(side=2000)})
    go(page, "Review")
    at_case(page, "1 · Left eye")
    plot = page.locator(".st-key-posteriors .js-plotly-plot")
    bars = "plot._fullData.filter(t => t.type == 'bar')"
    draws = f"plot => {bars}.map(t => t.customdata.reduce((n, c) => n + c[0], 0))"
    assert plot.evaluate(draws) == [300] * 8
    assert plot.evaluate("plot => plot._fullData.find(t => t.name == 'Threshold').x.length") == 3

    interval = "plot => plot._fullData[1].customdata"
    low, _, high = plot.evaluate(interval)
    button(page, "95%").click()
    page.get_by_role("radio", name="97.5%").click()
    page.wait_for_function(f"({interval})(document.querySelector('.js-plotly-plot'))[0] < {low}")
    assert plot.evaluate(interval)[2] > high
    page.keyboard.press("Escape")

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

    page.get_by_role("radio", name="Side by side").click()
    expect(page.locator(".js-plotly-plot")).to_have_count(3)
    page.get_by_role("radio", name="Deterministic").click()
    expect(page.get_by_text("Deterministic would say")).to_be_visible()


def test_the_second_of_two_tabs_is_told_and_can_add_a_correction(new_tab, store):
    one = new_tab()
    drop(one, {"1_L.png": retina()})
    go(one, "Review")
    other = new_tab("review")
    for tab, name in ((one, "First"), (other, "Second")):
        give_name(tab, name)
        at_case(tab, "1 · Left eye")
    one.keyboard.press("a")
    expect(one.get_by_text("Every case is signed")).to_be_visible()
    other.keyboard.type("1s")
    expect(other.get_by_test_id("stAlert").first).to_contain_text(
        "Signed elsewhere while you had it open, by First"
    )
    assert len(signed(store)) == 1

    button(other, "Correct").click()
    expect(button(other, "Mild")).to_have_attribute("aria-pressed", "true")
    button(other, "Sign S").click()
    expect(other.locator(".st-key-signoff")).to_contain_text("Grade 1 (mild)")
    assert [(one.reviewer, one.clinician_grade.grade) for one in signed(store)] == [
        ("First", 0),
        ("Second", 1),
    ]


def test_a_held_key_signs_one_case(page, store):
    drop(page, {"1_L.png": retina(), "1_R.png": retina(690), "2_L.png": retina(680)})
    go(page, "Review")
    give_name(page)
    at_case(page, re.compile("eye"))
    for _ in range(30):
        page.keyboard.down("a")
        page.wait_for_timeout(50)
    page.keyboard.up("a")
    expect(page.get_by_test_id("stSidebar")).to_contain_text("eye: Routine")
    assert len(signed(store)) == 1
    button(page, "Agree A").click()
    for key in ["Enter", "Space"] * 10:
        page.keyboard.press(key)
        page.wait_for_timeout(80)
    assert len(signed(store)) == 2


def test_a_chosen_referral_is_never_lowered_and_a_draft_outlasts_a_reload(page, store):
    drop(page, {"1_L.png": retina()})
    go(page, "Review")
    give_name(page)
    at_case(page, "1 · Left eye")
    button(page, "Urgent").click()
    page.keyboard.type("1tbig cup\n")
    page.reload()
    give_name(page)
    at_case(page, "1 · Left eye")
    page.keyboard.press("s")
    expect(page.get_by_text("Every case is signed")).to_be_visible()
    assert [(one.clinician_grade.outcome, one.clinician_grade.grade, one.note) for one in signed(store)] == [
        ("urgent", 1, "big cup")
    ]
    page.goto(f"{page.url.partition('?')[0]}?case={signed(store)[0].case_id}")
    expect(page.get_by_test_id("stAlert")).to_contain_text("Signed Urgent")


def test_blind_review_hides_the_answer_until_the_case_is_signed(page, store):
    go(page, "Settings")
    page.get_by_role("radio", name="All cases").click()
    expect(page.get_by_test_id("stSidebar")).to_contain_text("Blind: 100%")
    go(page, "Upload")
    drop(page, {"1_L.png": diseased()})
    go(page, "Worklist")
    expect(button(page, "Answer hidden 1")).to_be_visible()
    expect(page.get_by_test_id("stMain")).not_to_contain_text("Refer")
    button(page, "Start reviewing").click()
    give_name(page)
    at_case(page, "1 · Left eye")
    expect(page.locator(".js-plotly-plot, #map:visible")).to_have_count(0)
    expect(button(page, "Agree")).to_have_count(0)
    page.keyboard.press("s")
    expect(page.get_by_text("Choose a grade first")).to_be_visible()
    page.keyboard.type("0s")
    expect(page.get_by_text("look again before you go on")).to_be_visible()
    expect(page.locator(".js-plotly-plot")).to_have_count(1)
    assert [one.masked for one in signed(store)] == [True]


def test_a_lagging_browser_does_not_lose_the_reviewers_name(page, store):
    """It goes on reporting the empty box for the name after the server has dropped it."""
    drop(page, {"1_L.png": retina(), "2_L.png": retina(690)})
    go(page, "Review")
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
