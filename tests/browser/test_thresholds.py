from playwright.sync_api import expect

from steps import button, drop, go
from support import retina


def apply_dialog(page, name):
    page.get_by_role("button", name="Apply", exact=True).click()
    page.get_by_label("A name for these thresholds").fill(name)
    page.get_by_label("Your name").fill("Lead")


def test_thresholds_are_applied_and_undone_and_an_overtaken_preview_is_refused(page, new_tab):
    drop(page, {"1_L.png": retina()})
    go(page, "Thresholds")
    page.get_by_role("slider").first.press("ArrowRight")
    apply_dialog(page, "Lax")
    expect(page.get_by_role("dialog")).to_contain_text("0 of 1 open case will change")

    other = new_tab("thresholds")
    other.get_by_role("slider").first.press("Home")
    expect(other.locator(".js-plotly-plot")).to_have_count(2)
    other.get_by_role("tab", name="Uncertainty").click()
    expect(other.locator(".js-plotly-plot")).to_have_count(5)
    apply_dialog(other, "*Winter*")
    expect(other.get_by_role("dialog")).to_contain_text("1 of 1 open case will change")
    button(other, "Apply now").click()
    expect(other.get_by_text("In force for")).to_contain_text("*Winter*")

    button(page, "Apply now").click()
    expect(page.get_by_role("dialog")).to_contain_text("changed elsewhere")

    button(other, "Undo").click()
    expect(other.get_by_role("dialog")).to_contain_text("1 from uncertain to routine")
    button(other, "Undo now").click()
    expect(other.get_by_text("In force for")).to_contain_text("the model's own")
