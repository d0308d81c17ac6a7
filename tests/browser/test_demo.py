from urllib.parse import quote

import matplotlib
import numpy as np
import pytest
from playwright.sync_api import expect

from posterior_pole import Upload
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.store.database import Store
from posterior_pole.demo.alterations import LESION_POSITIONS
from posterior_pole.terms import GRADES
from steps import button, go, layer_peak
from support import diseased, encoded, retina


@pytest.fixture
def user_cache(home, tmp_path_factory):
    """A cache folder for the demo, which holds the converted network if another test has made it."""
    folder = tmp_path_factory.mktemp("cache")
    (folder / "posterior-pole-demo").mkdir()
    (home / "cache").mkdir(exist_ok=True)
    (folder / "posterior-pole-demo" / "cache").symlink_to(home / "cache")
    (folder / "matplotlib").symlink_to(matplotlib.get_cachedir())
    return folder


def test_a_talk_from_start_to_reset_leaves_the_clinic_untouched(
    own_server, browser, user_cache, tmp_path, tmp_path_factory
):
    receive(store := Store(tmp_path), Upload("Kowalska_L.png", encoded(retina())), "one")
    before = {file: file.stat().st_mtime_ns for file in store.folder.rglob("*")}
    own = tmp_path_factory.mktemp("own")
    (own / "<b>mine.png").write_bytes(encoded(diseased()))
    (own / "torn.png").write_bytes(encoded(diseased())[:999])
    server = own_server("demo", "--folder", own, XDG_CACHE_HOME=str(user_cache))
    page, urls = browser.new_page(viewport={"width": 1024, "height": 768}), []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(f"http://{server.address}")
    headline, reset = page.locator("#headline"), button(page, "Reset")
    expect(headline).to_have_text("Routine")
    expect(page.locator("#count")).to_have_text("Bayesian, 300 of 300 draws")
    start = page.locator("#answer").inner_text()
    button(page, "Draw again").click()
    expect(page.locator("#count")).not_to_contain_text("300 of")

    page.keyboard.press("PageDown")  # As a presenter's remote does.
    expect(headline).to_have_text("Refer")
    expect(page.locator("#simulated")).to_have_text("Simulated: lesions")
    expect(page.locator("#classes .name")).to_contain_text([*GRADES, "Cataract"])
    expect(page.locator("#lesion-counts")).to_contain_text("exudate")
    assert page.locator("#photograph").bounding_box()["width"] > 540
    assert layer_peak(page) == pytest.approx(LESION_POSITIONS[0], abs=0.15)
    button(page, "Move lesions").click()
    expect(page.locator("#stage")).to_have_attribute("data-sequence", "2")
    assert layer_peak(page) == pytest.approx(LESION_POSITIONS[1], abs=0.15)
    for _ in range(20):  # Quicker than it can answer.
        page.get_by_label("Blur").press("ArrowRight")
    expect(headline).to_have_text("Ungradable")
    expect(page.locator("#deterministic-answer")).to_contain_text("No retinopathy")
    expect(page.locator("#undamaged-text")).to_contain_text("Undamaged")
    expect(page.locator("#lesion-counts")).to_be_empty()
    button(page, "Profile").click()
    expect(page.locator("#specks i")).to_have_count(1)
    expect(page.locator("#camera")).to_contain_text("14 other photographs")

    trades = []
    for key in ("Home", "End"):
        earlier = page.locator("#threshold-value").text_content()
        page.get_by_label("Referral threshold").press(key)
        expect(page.locator("#threshold-value")).not_to_have_text(earlier)
        trades.append([float(page.locator(name).text_content()) for name in ("#referred", "#missed")])
    assert np.sign(np.diff(trades, axis=0)).tolist() == [[-1, 1]]

    reset.click()
    expect(page.locator("#answer")).to_have_text(start, use_inner_text=True)
    page.get_by_label("Simulated lesions").press("End")
    expect(page.locator("#simulated")).to_be_visible()
    for name, said in {"torn.png": "Grading failed", "<b>mine.png": "Refer"}.items():
        page.get_by_role("combobox").select_option(label=name)
        expect(headline).to_have_text(said)
        expect(page.get_by_label("Simulated lesions")).to_have_value("0")
        expect(page.locator("#simulated")).to_be_hidden()
    assert (
        server.ask_signed_out("/demo-outlines?controls=" + quote('{"alterations": {"blur": 9}}')).status
        == 400
    )
    server.kill()
    page.get_by_label("Darkness").press("End")
    expect(page.get_by_text("Waiting for the model")).to_be_visible()
    server.start()
    expect(headline).to_have_text("Ungradable")
    expect(page.get_by_text("Waiting for the model")).to_be_hidden()
    expect(page.get_by_role("combobox")).to_have_value("<b>mine.png")
    assert server.ask_signed_out("/clinic/uploads", body=b"x").status in (404, 405)
    assert {file: file.stat().st_mtime_ns for file in store.folder.rglob("*")} == before
    assert [url for url in urls if not url.startswith((f"http://{server.address}/", "blob:", "data:"))] == []
    assert "Traceback" not in server.log.read_text()


# This notes in the tab's storage, which outlasts a reload, whether a frame ever showed the patient.
WATCH = """const look = () => {
    const components = [...document.querySelectorAll("[data-testid=stBidiComponentIsolated]")];
    const texts = [document.body?.innerText, ...components.map((one) => one.shadowRoot?.textContent)];
    const shown = document.body?.checkVisibility() && texts.join().includes("Kowalska");
    if (shown && sessionStorage.watching) sessionStorage.seen = location.href;
    requestAnimationFrame(look);
};
look();"""


@pytest.mark.parametrize("arrival", ["by a click", "by its address", "by a click and a reload"])
def test_back_from_the_dashboards_demo_shows_no_patient(page, server, arrival):
    server.upload("Kowalska_left.png", encoded(retina()))
    page.add_init_script(WATCH)
    page.evaluate(WATCH)
    go(page, "Worklist")
    expect(page.get_by_text("Kowalska").first).to_be_visible()
    if arrival == "by its address":
        page.goto(f"http://{server.address}/demo")
    else:
        go(page, "Demo")
    headline = page.locator("#headline")
    expect(headline).to_have_text("Routine")
    page.evaluate("sessionStorage.watching = true")
    if "reload" in arrival:
        page.reload()
    for step in ("back", "back", "forward"):
        page.evaluate(f"setTimeout(() => history.{step}())")
        page.wait_for_timeout(700)
        expect(headline).to_have_text("Routine")
        assert page.url.endswith("/demo")

    button(page, "Leave").click()
    expect(button(page, "Stay in the demo")).to_be_visible()
    assert page.evaluate("sessionStorage.seen") is None
    button(page, "Leave the demo").click()
    go(page, "Worklist")
    page.wait_for_function("sessionStorage.seen")
