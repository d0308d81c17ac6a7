"""Follow a referral from the worklist to its letter."""

import zipfile

import pypdfium2
from playwright.sync_api import expect

from posterior_pole.clinic.records.corrections import amend_patient
from signing import sign_visit, visit_of
from steps import button, download, drop, go
from support import diseased, retina

NAME = "<img src=x> *Ann*"


def test_a_referral_is_marked_as_seen_and_that_is_undone_and_its_letter_is_downloaded(page, store):
    drop(page, {"7_L.png": diseased(), "7_R.png": retina()})
    go(page, "Worklist")
    page.locator(".st-key-listing-visits").get_by_text("1 photograph").first.click()
    page.wait_for_url("**/review?case=*")
    visit = visit_of(store, int(page.url.rpartition("=")[2]))
    amend_patient(store, visit.patient.id, "7", NAME, "Tester")
    sign_visit(store, visit.id, left=2)

    go(page, "Due")
    expect(page.locator(".st-key-listing-due tbody tr")).to_contain_text([NAME])
    button(page, "Mark seen").click()
    page.get_by_label("Your name").fill("Nurse")
    page.keyboard.press("Tab")
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    button(page, "Mark as seen").click()
    expect(page.get_by_text("Nobody to follow up here")).to_be_visible()
    assert visit_of(store, visit.id).signoff.seen == store.today()
    page.get_by_role("radio", name="Seen", exact=True).click()
    button(page, "Undo").click()
    button(page, "Mark as not seen").click()
    expect(page.get_by_text("No referral is marked as seen")).to_be_visible()
    page.get_by_role("radio", name="Referrals not yet seen").click()
    page.get_by_role("button", name="7", exact=True).click()

    page.get_by_text("Add the model's posteriors").click()
    go(page, "Records")
    page.set_viewport_size({"width": 768, "height": 900})
    letter, posteriors = pypdfium2.PdfDocument(download(page, "1 letter as one PDF"))
    assert NAME in letter.get_textpage().get_text_range()
    assert "Referable" in posteriors.get_textpage().get_text_range()
    (name,) = zipfile.ZipFile(download(page, "FHIR")).namelist()
    assert name.endswith(".json")
