import numpy as np
import pytest
from playwright.sync_api import expect

from posterior_pole import Upload
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.store.database import Store
from posterior_pole.demo.scene import PLACES
from steps import at_case, button, drop, give_name, go, layer_peak
from support import diseased, encoded, retina


def test_a_talk_from_start_to_reset_leaves_the_clinic_untouched(
    own_server, browser, tmp_path, tmp_path_factory
):
    receive(store := Store(tmp_path), Upload("Kowalska_L.png", encoded(retina())), "one")
    before = {file: file.stat().st_mtime_ns for file in store.folder.rglob("*")}
    own = tmp_path_factory.mktemp("own")
    (own / "<b>mine.png").write_bytes(encoded(diseased()))
    (own / "torn.png").write_bytes(encoded(diseased())[:999])
    server = own_server("demo", "--folder", own, XDG_CACHE_HOME=str(tmp_path_factory.mktemp("cache")))
    page, urls = browser.new_page(), []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(f"http://{server.address}")
    headline, reset = page.locator("#headline"), button(page, "Reset")
    expect(headline).to_have_text("Routine")
    expect(page.locator("#count")).to_have_text("Bayesian, 300 of 300 draws")
    start = page.locator("#stage").inner_text()
    button(page, "Draw again").click()
    expect(page.locator("#count")).not_to_contain_text("300 of")

    page.get_by_label("Simulated lesions").press("End")
    expect(headline).to_have_text("Refer")
    expect(page.locator("#simulated")).to_be_visible()
    assert layer_peak(page) == pytest.approx(PLACES[0], abs=0.1)
    button(page, "Move lesions").click()
    expect(page.locator("#stage")).to_have_attribute("data-turn", "2")
    assert layer_peak(page) == pytest.approx(PLACES[1], abs=0.1)
    for _ in range(20):  # Quicker than it can answer.
        page.get_by_label("Blur").press("ArrowRight")
    expect(headline).to_have_text("A person must look")
    expect(page.locator("#single")).to_contain_text("No retinopathy")

    trades = []
    for key in ("Home", "End"):
        earlier = page.locator("#from").text_content()
        page.get_by_label("Refer from").press(key)
        expect(page.locator("#from")).not_to_have_text(earlier)
        trades.append([float(page.locator(name).text_content()) for name in ("#referred", "#missed")])
    assert np.sign(np.diff(trades, axis=0)).tolist() == [[-1, 1]]

    reset.click()
    expect(page.locator("#stage")).to_have_text(start, use_inner_text=True)
    for name, said in {"torn.png": "Not read", "<b>mine.png": "Refer"}.items():
        page.get_by_role("combobox").select_option(label=name)
        expect(headline).to_have_text(said)
    server.kill()
    page.get_by_label("Darkness").press("End")
    expect(page.get_by_text("Waiting for the model")).to_be_visible()
    server.start()
    expect(headline).to_have_text("A person must look")
    expect(page.get_by_text("Waiting for the model")).to_be_hidden()
    expect(page.get_by_role("combobox")).to_have_value("<b>mine.png")
    assert server.upload("1_L.png", b"x").status >= 400
    assert {file: file.stat().st_mtime_ns for file in store.folder.rglob("*")} == before
    assert [url for url in urls if not url.startswith((f"http://{server.address}/", "blob:", "data:"))] == []
    assert "Traceback" not in server.log.read_text()


def test_the_dashboards_demo_page_shows_no_patient(page):
    drop(page, {"Kowalska_left.png": retina()})
    go(page, "Review")
    give_name(page, "Tester")
    at_case(page, "Kowalska · Left eye")
    page.keyboard.press("a")
    expect(page.get_by_test_id("stSidebar")).to_contain_text("Kowalska")
    go(page, "Demo")
    expect(page.locator("#headline")).to_have_text("Routine")
    expect(page.get_by_text("Kowalska")).to_have_count(0)
    page.get_by_role("link", name="Leave").click()
    expect(page.get_by_role("heading", name="Settings")).to_be_visible()
    expect(page.get_by_text("Kowalska")).to_have_count(0)
