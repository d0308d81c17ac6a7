import csv
import re

import pypdfium2
from playwright.sync_api import expect

from keyboards import LAYOUTS, SHIFT, press
from posterior_pole.clinic.grading.queue import waiting
from posterior_pole.clinic.review.worklist import Filter, ReviewStatus, worklist
from posterior_pole.clinic.store.settings import Settings, save_settings
from servers import until
from signing import sign_visit
from steps import at_visit, button, download, give_name, go
from support import diseased, other_eye, retina

# This notes each grade and zoom instead of making it.
WATCH_KEYS = """({ station: { form, viewer } }) => {
    window.acted = [];
    for (const name of "01234") form.actions[name] = () => acted.push(name);
    for (const name of "+-") viewer.actions[name] = () => acted.push(name);
}"""
# This agrees, and then types "3 X S" every 50 ms until a while after the next visit has come.
TYPE_PAST_THE_NEXT_VISIT = """async () => {
    const first = location.search;
    let timeStamp = performance.now();
    const press = (key) => {
        const event = new KeyboardEvent("keydown", { key });
        document.body.dispatchEvent(Object.defineProperty(event, "timeStamp", { value: timeStamp }));
    };
    press("a");
    for (let after = 0; after < 10; after += location.search !== first) {
        await new Promise((resolve) => setTimeout(resolve, 50));
        for (; timeStamp < performance.now(); timeStamp += 50) [..."3xs"].forEach(press);
    }
}"""


def healthy(patient, side=700):
    return {f"{patient}_L.png": retina(side), f"{patient}_R.png": other_eye(retina(side - 5))}


def signed(store):
    return [visit.signoff for visit in worklist(store, Filter(ReviewStatus.ALL)).visits if visit.signoff]


def pressed(page):
    return page.locator("#form [aria-pressed=true]")


def test_visits_are_signed_by_keyboard_and_exported(review):
    page = review({"2_L.png": diseased(), "2_R.png": other_eye(retina(650))} | healthy(3))
    at_visit(page, "2")
    # The name's box has not been clicked, and nearly every letter is a shortcut.
    page.keyboard.type("Gus Benzv-Kafmot 4\n")
    page.locator("#buttons").wait_for()
    at_visit(page, "2")
    expect(button(page, "Colour")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("n")
    at_visit(page, "3")
    page.keyboard.press("b")
    at_visit(page, "2")
    page.keyboard.type("14kkxmmr1xt=new vessels, fibrosis\ns")
    at_visit(page, "3")
    page.keyboard.press("a")
    button(page, "Export the records").click()

    columns = ("patient", "eye", "dr_grade", "dme", "outcome", "note", "reviewer")
    with download(page, "Signed cases").open(encoding="utf-8-sig") as stream:
        assert sorted([row[name] for name in columns] for row in csv.DictReader(stream)) == [
            ["2", "left", "4", "1", "urgent", "'=new vessels, fibrosis", "Gus Benzv-Kafmot 4"],
            ["2", "right", "1", "0", "urgent", "'=new vessels, fibrosis", "Gus Benzv-Kafmot 4"],
            ["3", "left", "0", "0", "routine", "", "Gus Benzv-Kafmot 4"],
            ["3", "right", "0", "0", "routine", "", "Gus Benzv-Kafmot 4"],
        ]
    assert page.evaluate("Object.keys(sessionStorage)") == ["last-page"]
    go(page, "Worklist")
    page.get_by_role("radio", name="Signed").click()
    page.get_by_role("button", name="2", exact=True).click()
    printed = pypdfium2.PdfDocument(download(page, "PDF letter"))[0].get_textpage().get_text_range()
    assert "involving the centre" in " ".join(printed.split())


def test_on_every_layout_a_key_does_only_what_it_types(review, store):
    page = review({"1_L.png": retina()})
    give_name(page)
    at_visit(page, "1")
    keyboard = page.context.new_cdp_session(page)

    press(keyboard, "Digit4", "4")
    press(keyboard, "Digit1", "+", SHIFT)  # This zooms on a Swiss keyboard.
    press(keyboard, "Semicolon", "m")  # These two are neighbours on a French one.
    press(keyboard, "KeyM", ",")
    press(keyboard, "KeyK", "л")
    press(keyboard, "Digit2", "é")  # This may have been meant as 2, so S must wait for a grade.
    press(keyboard, "KeyS", "s")
    expect(page.get_by_text("That key did not type a digit")).to_be_visible()
    expect(pressed(page)).to_have_text(["4 PDR", "Yes", "Cataract", "Urgent"])

    page.locator("#head").evaluate(WATCH_KEYS)
    for key in (key for layout in LAYOUTS.values() for key in layout):
        press(keyboard, *key)
        typed = key[1].replace("=", "+")
        assert page.evaluate("acted.splice(0)") == ([typed] if typed in set("01234+-") else []), key
    assert signed(store) == []


def test_a_held_key_signs_one_visit(review, store):
    page = review(healthy(1) | healthy(2, 680) | healthy(3, 660))
    give_name(page)
    at_visit(page, re.compile("."))
    first = page.locator("#title").text_content()
    page.keyboard.down("a")
    at_visit(page, re.compile(f"^[^{first}]"))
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


def test_keys_that_run_on_into_the_next_visit_are_ignored_up_to_a_pause(review, store):
    page = review(healthy(1) | healthy(2, 680) | healthy(3, 660))
    give_name(page)
    at_visit(page, re.compile("."))
    first = page.locator("#title").text_content()
    # The browser presses the keys itself, so that a busy machine makes no pause among them.
    page.evaluate(TYPE_PAST_THE_NEXT_VISIT)
    at_visit(page, re.compile(f"^[^{first}]"))
    expect(page.locator("#hint")).to_contain_text("were ignored")
    expect(pressed(page)).to_have_text(["0 None", "No", "0 None", "No", "Routine"])
    assert [one.grade.outcome for one in signed(store)] == ["routine"]

    second = page.locator("#title").text_content()
    page.keyboard.type("an")  # N must neither overtake the sign-off nor skip the visit after it.
    at_visit(page, re.compile(f"^[^{first}{second}]"))
    assert len(signed(store)) == 2


def test_a_grade_for_an_eye_that_has_no_photograph_does_not_go_to_the_other(review, store):
    page = review({"1_R.png": other_eye(retina())})
    give_name(page)
    at_visit(page, "1")
    page.keyboard.type("r1xl3ms")
    expect(page.locator("#hint")).to_contain_text("No photograph here is of the left eye")
    expect(pressed(page)).to_have_text(["1 Mild", "No", "Retake"])
    page.keyboard.type("r2s")
    assert until(lambda: signed(store))[0].grade.eyes["right"].grade == 2


def test_an_entry_outlasts_keys_links_a_reload_and_another_reviewers_sign_off(review, store):
    page = review(healthy(1) | healthy(2, 680))
    questions = []
    page.on("dialog", lambda dialog: (questions.append(dialog.type), dialog.accept()))
    give_name(page)
    at_visit(page, re.compile("."))
    patient, address = page.locator("#title").text_content(), page.url
    button(page, "Urgent").click()
    page.keyboard.type("l1tbig cup\nn")
    button(page, "Return to it").click()
    at_visit(page, patient)
    go(page, "Worklist")
    expect(page.locator("html")).to_have_attribute("data-unsigned", "")
    page.go_back()
    at_visit(page, patient)
    page.reload()
    give_name(page)
    at_visit(page, patient)
    assert questions == ["beforeunload"]

    sign_visit(store, int(re.search(r"case=(\d+)", address)[1]), 0, "Other")
    page.keyboard.press("s")
    expect(page.get_by_text("Signed elsewhere")).to_be_visible()
    at_visit(page, patient)
    button(page, "Sign S").click()
    expect(page.get_by_text("Signed as Urgent")).to_be_visible()
    (amendment,) = signed(store)
    assert (amendment.grade.eyes["left"].grade, amendment.note) == (1, "big cup")
    expect(page.locator("html")).not_to_have_attribute("data-unsigned", "")


def test_masked_review_takes_one_key_and_the_server_shows_nothing_until_then(review, server, store):
    save_settings(store, Settings(masked_share=1))
    page = review({"1_L.png": diseased(), "1_R.png": other_eye(retina())})
    give_name(page)
    at_visit(page, "1")
    case = f"/clinic/cases/{re.search(r'case=([0-9]+)', page.url)[1]}"
    overlays = f"{case}/outlines", f"{case}/map?method=mfvi&map=gradcam&kind=saliency&target=referable"
    assert [server.ask(path).status for path in overlays] == [404, 404]
    page.keyboard.type("gjs")
    expect(page.locator("#hint")).to_contain_text("choose a grade")
    expect(page.locator(".histogram, #crops button, .map:not([hidden])")).to_have_count(0)

    page.keyboard.press("h")
    expect(page.get_by_text("Second look.")).to_be_visible()
    assert [server.ask(path).status for path in overlays] == [200, 200]
    at_visit(page, "1")
    page.keyboard.type("hasel2s")  # The keys of a normal visit must not settle a second look.
    expect(page.get_by_text("Every visit is signed")).to_be_visible()
    assert signed(store)[0].grade.outcome == "refer"


def test_a_later_date_needs_a_note(review, store):
    page = review(healthy(1))
    give_name(page)
    at_visit(page, "1")
    button(page, "Change date").click()
    later = store.today().replace(day=1, year=store.today().year + 3)
    page.locator("#due").fill(str(later))
    expect(page.locator("#action")).to_have_text(f"Next screening due {later}")
    button(page, "Sign S").click()
    expect(page.locator("#note")).to_be_focused()
    at_visit(page, "1")
    page.keyboard.type("Abroad\ns")
    assert until(lambda: signed(store))[0].action.due == later


def test_an_edit_of_the_details_is_not_left_behind_without_asking(review):
    page = review(healthy(1) | healthy(2, 680))
    questions = []
    page.on("dialog", lambda dialog: (questions.append(dialog.type), dialog.dismiss()))
    give_name(page)
    at_visit(page, re.compile("."))
    page.keyboard.press("i")
    page.get_by_role("radio", name="Details").click()
    page.get_by_role("textbox", name="Patient ID").fill("77")
    page.get_by_text("Uploaded as").click()
    page.keyboard.press("n")
    button(page, "Close").click()
    page.get_by_role("radio", name="History").click()
    page.get_by_role("radio", name="History").press("Space")
    go(page, "Worklist")
    with page.expect_event("dialog"):
        page.evaluate("history.back()")
    assert questions == ["confirm"] * 6
    button(page, "Save details").click()
    expect(page.locator("#filmstrip button")).to_have_count(1)
    at_visit(page, re.compile("."))
    patient = page.locator("#title").text_content()
    page.keyboard.press("n")
    expect(page.locator("#title")).not_to_have_text(patient)
    assert len(questions) == 6


def test_the_next_visits_pictures_are_fetched_ahead_and_only_once(review, store):
    page = review(healthy(1) | healthy(2, 680) | healthy(3, 660))
    until(lambda: not waiting(store))
    page.reload()
    give_name(page)
    fetched = "performance.getEntriesByType('resource').filter((one) => one.name.endsWith('/colour'))"
    page.wait_for_function(f"{fetched}.length === 4")
    first = page.locator("#title").text_content()
    page.keyboard.press("n")
    at_visit(page, re.compile(f"^[^{first}]"))
    page.wait_for_function(f"{fetched}.length >= 6")
    assert len(set(page.evaluate(f"{fetched}.map((one) => one.name)"))) == 6
    expect(page.locator("#filmstrip img")).to_have_count(2)

    before = page.evaluate(f"{fetched}.length")
    go(page, "Due")
    page.get_by_role("heading", name="Due").wait_for()
    page.wait_for_timeout(500)
    assert page.evaluate(f"{fetched}.length") == before
