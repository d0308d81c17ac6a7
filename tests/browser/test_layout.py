"""Arrive at every page by clicks, and check that nothing lies over its controls."""

from itertools import pairwise

import pytest
from playwright.sync_api import expect

from steps import at_visit, button, drop, give_name, go, open_menu
from support import diseased, other_eye, retina

# An input outside the tab order is the hidden twin of a widget, which only a form reads.
CONTROLS = "a[href], button, input:not([tabindex='-1']), select, textarea, summary, [role=slider], [role=tab]"
COVERED = """(controls) => controls.filter((control) => {
    const size = control.getBoundingClientRect();
    if (!control.checkVisibility({ opacityProperty: true, visibilityProperty: true })) return false;
    if (size.width < 4 || size.height < 4 || control.closest("[inert]")) return false;
    control.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    const { x, y, width, height } = control.getBoundingClientRect();
    const onTop = control.getRootNode().elementFromPoint(x + width / 2, y + height / 2);
    // Streamlit draws many of its widgets over their own inputs.
    return !(control.closest(".stElementContainer") ?? control.closest("label") ?? control).contains(onTop);
}).map((control) => control.ariaLabel || control.textContent || control.outerHTML)"""


def check(page, path):
    page.wait_for_url(lambda url: url.partition("?")[0].endswith(path))
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    expect(page.locator("[data-stale=true], .stSkeleton")).to_have_count(0)
    if path.endswith("demo"):
        expect(page.locator("#headline")).to_have_text("Routine")
    assert page.locator(CONTROLS).count()
    assert page.locator(CONTROLS).evaluate_all(COVERED) == [], path
    assert page.get_by_test_id("stMain").evaluate("(main) => main.scrollWidth <= main.clientWidth"), path


def visit_the_sidebars_pages(page):
    links = open_menu(page).get_by_role("link")
    paths = links.evaluate_all("links => links.map((link) => `/${link.getAttribute('href')}`)")
    for index, path in enumerate(paths):
        if path != "/demo":
            open_menu(page).get_by_role("link").nth(index).click()
            check(page, path)
    open_menu(page).get_by_role("button", name="Retrain").click()
    check(page, "/retrain")


def test_on_an_empty_install(page):
    page.get_by_role("link", name="Try the demo").click()
    check(page, "/demo")
    button(page, "Leave").click()
    expect(page.get_by_role("heading", name="Upload")).to_be_visible()
    visit_the_sidebars_pages(page)
    page.get_by_role("link", name="Upload a label table").click()
    check(page, "/tables")


@pytest.mark.parametrize("size", [(1366, 768), (768, 1024)])
def test_with_cases(page, size):
    drop(page, {"1_L.png": diseased(), "1_R.png": other_eye(retina()), "2_L.png": retina(690)})
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.wait_for_timeout(300)  # Streamlit may put the sidebar away.
    go(page, "Review")
    give_name(page)
    at_visit(page, "1")
    for width, height in [(1024, 768), size]:
        page.set_viewport_size({"width": width, "height": height})
        check(page, "/review")
        for part in ("#sign", ".axis"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
        ticks = [tick.bounding_box() for tick in page.locator(".tick:visible").all()]
        assert all(left["x"] + left["width"] < right["x"] for left, right in pairwise(ticks))
    button(page, "Patient").click()
    check(page, "/patient")
    visit_the_sidebars_pages(page)
    go(page, "Demo")
    check(page, "/demo")


def test_the_check_notices_a_covered_control(page):
    expect(page.get_by_role("link", name="Try the demo")).to_be_visible()
    page.add_style_tag(content="body::after { content: ''; position: fixed; inset: 0; z-index: 9999999 }")
    assert any("Try the demo" in name for name in page.locator(CONTROLS).evaluate_all(COVERED))
