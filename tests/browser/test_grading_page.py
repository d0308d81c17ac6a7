import http.client

import pytest
import skimage.data
from playwright.sync_api import expect

from support import diseased, encoded, retina


def drop(page, files):
    payload = [{"name": name, "mimeType": "image/png", "buffer": content} for name, content in files]
    page.locator("input[type=file]").set_input_files(payload)


def cases(page):
    return page.get_by_role("radiogroup").locator("label")


def test_dropped_photographs_show_their_decision_posteriors_and_map(page):
    others = [("cat.png", encoded(skimage.data.chelsea())), ("cut.png", encoded(retina())[:900])]
    drop(page, [("well.png", encoded(retina())), *others, ("sick.png", encoded(diseased()))])
    expect(cases(page)).to_contain_text(["sick.png", "cat.png", "cut.png", "well.png"])
    banner, main = page.get_by_test_id("stAlert"), page.get_by_test_id("stMain")
    expect(banner).to_contain_text("eferable retinopathy likely")
    expect(page.get_by_text("Streamlit")).to_have_count(0)
    titles = ["No retinopathy", "Mild", "Moderate", "Severe", "Proliferative", "Cataract"]
    expect(page.locator(".annotation-text")).to_contain_text(titles)
    draws = "plot => plot._fullData.filter(t => t.type == 'bar').map(t => t.y.reduce((a, b) => a + b))"
    assert page.locator(".js-plotly-plot").evaluate(draws) == [300] * 6

    first = main.get_by_role("img", name="evidence: Any retinopathy").get_attribute("src")
    page.get_by_role("combobox", name="Evidence for").click()
    page.get_by_role("option", name="Grade 0").click()
    assert main.get_by_role("img", name="evidence: Grade 0").get_attribute("src") != first

    for name, words in (("cat.png", "Not a fundus"), ("cut.png", "cut short")):
        cases(page).filter(has_text=name).click()
        expect(banner).to_contain_text(words)
        expect(page.locator(".js-plotly-plot")).to_have_count(0)
    cases(page).filter(has_text="well.png").click()
    expect(banner).to_contain_text("Routine: No referable retinopathy seen.")
    expect(main.get_by_role("img", name="evidence: Grade 0")).to_be_visible()

    page.get_by_role("button", name="Clear the list").click()
    expect(page.get_by_text("Drop photographs here")).to_be_visible()


def test_more_can_be_added_and_a_shared_name_loses_no_photograph(page):
    drop(page, [("IMG_0001.png", encoded(retina()))])
    expect(cases(page)).to_have_count(1)
    drop(page, [("IMG_0001.png", encoded(pixels)) for pixels in (retina(), retina(600), diseased())])
    expect(cases(page)).to_have_count(3)
    expect(page.get_by_role("radio").first).to_be_checked()
    expect(page.get_by_test_id("stAlert")).to_contain_text("eferable retinopathy likely")
    cases(page).last.click()
    expect(page.get_by_test_id("stAlert")).to_contain_text("Routine")
    expect(page.get_by_role("heading")).to_have_text("IMG_0001.png (2)")


def test_photographs_dropped_while_others_are_graded_are_kept(page):
    drop(page, [(f"{number}.png", encoded(retina(460 + number))) for number in range(40)])
    box = page.get_by_test_id("stSidebar").locator("input[type=file]")
    box.set_input_files({"name": "late.png", "mimeType": "image/png", "buffer": encoded(diseased())})
    expect(cases(page)).to_have_count(41)


def test_a_file_name_stays_text(page):
    name = "**a** `b` ![c](c.png) <i>d :smile: $e$ www.example.org.png"
    drop(page, [(name, b"no picture")])
    expect(cases(page)).to_contain_text([name])
    expect(page.get_by_test_id("stMain").get_by_text(name)).to_be_visible()


@pytest.mark.parametrize(
    ("headers", "status"),
    [({}, 101), ({"Origin": "http://elsewhere.invalid"}, 403), ({"Host": "elsewhere.invalid"}, 403)],
)
def test_only_the_dashboards_own_page_may_connect(address, headers, status):
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    connection = http.client.HTTPConnection(address, timeout=60)
    connection.request(
        "GET", "/_stcore/stream", headers=upgrade | {"Sec-WebSocket-Key": "A" * 22 + "=="} | headers
    )
    assert connection.getresponse().status == status
    connection.close()
