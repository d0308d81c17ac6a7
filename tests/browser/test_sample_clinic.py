import pypdfium2
from playwright.sync_api import expect

from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.review.signoff import recent_reviewers
from servers import until
from steps import at_visit, button, download, drop, give_name, go
from support import retina


def test_a_newcomer_reviews_signs_prints_and_removes_it_beside_a_real_clinic(page, new_tab, server, store):
    button(page, "Open the sample clinic").click()
    page.get_by_role("heading").filter(has_text="from 9 files").filter(has_not_text="still").wait_for()
    real = new_tab()
    drop(real, {"Kowalska_L.png": retina()})
    with store.reading() as database:
        (case,) = select_cases(database)

    button(page, "Start reviewing").click()
    give_name(page)
    at_visit(page, "SIMULATED-3")
    page.reload()
    give_name(page)
    at_visit(page, "SIMULATED-3")
    expect(page.get_by_text("Simulated sample clinic")).to_be_in_viewport()
    expect(page.locator("#sign")).to_be_in_viewport(ratio=1)
    button(page, "Agree").click()
    at_visit(page, "SIMULATED-2")
    page.keyboard.press("3")  # This entry stays unsigned.
    until(lambda: page.evaluate("document.documentElement.hasAttribute('data-unsigned')"))
    go(page, "Records")
    sheets = pypdfium2.PdfDocument(download(page, "2 letters as one PDF"))
    letters = [sheet.get_textpage().get_text_range() for sheet in sheets]
    assert ["no real patient" in text.lower() for text in letters] == [True, True]

    photograph = f"/clinic/photographs/{case.digest}/colour"
    assert [server.ask(prefix + photograph).status for prefix in ("", "/sample")] == [200, 404]
    assert server.ask("/sample/clinic/cases/7/outlines").status == 200
    assert server.ask("/sample/clinic/uploads", body=b"x").status == 403
    assert server.ask_signed_out("/sample/").status == 403
    go(real, "Worklist")
    expect(real.get_by_text("Kowalska").first).to_be_visible()
    expect(real.get_by_text("SIMULATED")).to_have_count(0)
    with store.reading() as database:
        assert len(select_cases(database)) == 1
    assert recent_reviewers(store) == []

    other = new_tab("sample/worklist")
    expect(other.get_by_text("SIMULATED-1")).to_be_visible()
    button(page, "Remove it and leave").click()
    expect(page.get_by_text("Kowalska").first).to_be_visible()
    assert [name for name in page.evaluate("Object.keys(sessionStorage)") if name.startswith("entry")] == []
    until(lambda: not list(server.home.glob("simulated-clinic-*")))
    expect(button(other, "Go to your own clinic")).to_be_visible()
