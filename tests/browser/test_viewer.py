import json

import numpy as np
import pytest
from playwright.sync_api import expect

from posterior_pole.dashboard.components.outlines.outlines import describe_outlines
from posterior_pole.inference.lesions.found import Lesion, Lesions
from posterior_pole.terms import LESIONS
from steps import at_visit, button, give_name
from support import bordered, dicom_bytes, diseased, other_eye, retina

# This returns the distance of each painted pixel from a point, given as shares of the photograph's width.
PAINTED_AROUND = """(canvas, [x, y]) => {
    const [own, sheet] = [canvas, canvas.previousSibling].map((one) => one.getBoundingClientRect());
    const centre = [sheet.x - own.x + x * sheet.width, sheet.y - own.y + y * sheet.width];
    const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const distances = [];
    for (let pixel = 0; pixel < data.length / 4; pixel += 1) {
        const place = [(pixel % width) + 0.5, Math.floor(pixel / width) + 0.5];
        if (data[4 * pixel + 3]) distances.push(Math.hypot(place[0] - centre[0], place[1] - centre[1]));
    }
    return distances.map((distance) => distance / sheet.width);
}"""


def round_lesion(kind, centre, radius, confident):
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    outline = centre + radius * np.stack([np.cos(angles), np.sin(angles)], 1)
    return Lesion(kind, tuple(map(tuple, outline)), centre, 2 * radius, 0.9 if confident else 0.4, confident)


def in_centre(pane):
    """Return the point of the photograph that is at the pane's centre, in its own pixels."""
    box, image = pane.bounding_box(), pane.locator(".photograph")
    shown = image.bounding_box()
    scale = image.evaluate("(image) => image.naturalWidth") / shown["width"]
    return [scale * (box[at] + box[size] / 2 - shown[at]) for at, size in (("x", "width"), ("y", "height"))]


def test_the_viewer_shows_each_map_and_every_pixel(review):
    page = review({"1_L.png": diseased(side=2000)})
    give_name(page)
    at_visit(page, "1")
    expect(page.locator(".histogram")).to_have_count(9)
    expect(page.locator(".map")).to_be_hidden()
    page.keyboard.press("g")
    first = page.get_by_role("img", name="Map of evidence: Any retinopathy").get_attribute("src")
    page.get_by_role("combobox", name="Evidence for").select_option("grade_0")
    assert page.get_by_role("img", name="Map of evidence: Grade 0").get_attribute("src") != first
    button(page, "Disagreement").click()
    page.get_by_label("Opacity").fill("20")
    expect(page.get_by_role("img", name="Map of disagreement: Grade 0")).to_have_css("opacity", "0.2")

    with page.expect_request("**/red-free?full"):
        button(page, "Red-free").click()
        button(page, "1:1").click()
    photograph = page.locator(".photograph")
    expect(photograph).to_have_js_property("naturalWidth", 2000)
    expect(photograph).to_have_css("width", "2000px")
    before = photograph.bounding_box()["x"]
    page.mouse.move(500, 400), page.mouse.down(), page.mouse.move(600, 400), page.mouse.up()
    assert photograph.bounding_box()["x"] == pytest.approx(before + 100, abs=2)


def test_photographs_are_switched_and_compared_in_the_browser_with_one_zoom(review):
    def file(day, side, pixels):
        return dicom_bytes(pixels, PatientID="1", StudyDate=day, ImageLaterality=side)

    page = review(
        {
            "earlier.dcm": file("20240105", "L", bordered(retina(600), left=200)),
            "left.dcm": file("20250105", "L", diseased(side=900)),
            "right.dcm": file("20250105", "R", other_eye(retina())),
        }
    )
    give_name(page)
    at_visit(page, "1")
    page.keyboard.press("r")
    expect(page.locator("#in-view")).to_contain_text("Right eye")
    page.keyboard.press("w")
    expect(page.locator(".photograph:visible")).to_have_count(2)

    page.keyboard.type("lc")
    now, earlier = page.locator(".pane").all()
    expect(earlier.locator(".photograph")).to_have_js_property("naturalWidth", 800)
    page.keyboard.type("+++")
    for arrow in ["ArrowRight"] * 3 + ["ArrowUp"] * 2:
        page.keyboard.press(arrow)
    x, y = in_centre(now)
    assert x > 520
    assert in_centre(earlier) == pytest.approx([200 + x * 600 / 900, y * 600 / 900], abs=10)


def test_no_outline_covers_a_lesion_at_any_zoom_and_a_crop_leads_to_it(review):
    places = [((300, 300), 2), ((307, 302), 1), ((330, 300), 24), ((420, 380), 6)]
    found = [
        round_lesion(kind, *place, kind != "cotton_wool") for kind, place in zip(LESIONS, places, strict=True)
    ]
    described = json.dumps(describe_outlines(Lesions({}, tuple(found), 700, 700, (150, 330), (360, 350), 90)))
    page = review({"1_L.png": retina()})
    page.route("**/outlines", lambda route: route.fulfill(body=described))
    page.reload()
    give_name(page)
    expect(page.locator("#counts")).to_contain_text("1 hard exudate0 cotton-wool spots (+1?)")
    expect(page.locator("#crops button")).to_have_count(4)

    for keys in ("", "--", "+++++"):
        page.keyboard.type(keys)
        for centre, radius in places:
            distances = 700 * np.array(
                page.locator(".outlines").evaluate(PAINTED_AROUND, [one / 700 for one in centre])
            )
            assert radius < distances.min() < radius + 35
    button(page, "Cotton-wool spot, doubtful, 40%").click()
    assert in_centre(page.locator(".pane")) == pytest.approx([420, 380], abs=1)
    expect(page.locator(".note")).to_have_text("Cotton-wool spot, doubtful, 40%")
    page.keyboard.type("jj")  # After the last comes the whole retina, and then the exudate beside the fovea.
    assert in_centre(page.locator(".pane")) == pytest.approx([330, 300], abs=1)
    page.locator(".pane").hover()
    expect(page.locator(".tip")).to_have_text("Hard exudate, 90%")
    page.keyboard.press("q")
    assert page.locator(".outlines").evaluate(PAINTED_AROUND, [0, 0]) == []


def test_signing_does_not_wait_for_the_outlines(review):
    page = review({"1_L.png": diseased()})
    page.route("**/outlines", lambda route: None)
    page.reload()
    give_name(page)
    at_visit(page, "1")
    expect(page.locator("#counts")).to_contain_text("Looking for lesions")
    page.keyboard.type("2xs")
    expect(page.get_by_text("Every visit is signed")).to_be_visible()
