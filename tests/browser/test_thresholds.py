import re

from playwright.sync_api import expect

from posterior_pole.cli.main import main
from steps import at_case, button, drop, give_name, go
from support import diseased, encoded, retina


def tile(page, name):
    return (
        page.get_by_test_id("stMetric")
        .filter(has=page.get_by_text(name, exact=True))
        .get_by_test_id("stMetricValue")
    )


def choose(page, name, option):
    page.get_by_role("combobox", name=name).click()
    page.get_by_role("option", name=option).click()


def test_a_threshold_is_moved_found_applied_and_undone(page):
    drop(page, {"1_L.png": retina()})
    go(page, "Thresholds")
    expect(page.get_by_text("Per 1,000 photographs screened")).to_be_visible()
    missed = tile(page, "Missed").text_content()

    page.get_by_role("spinbutton", name="Sensitivity at least").fill("99.5")
    button(page, "Find it for me").click()
    expect(page.get_by_text("can only be shown on 598 or more patients")).to_be_visible()
    page.get_by_role("spinbutton", name="Sensitivity at least").fill("95")
    button(page, "Find it for me").click()
    expect(page.get_by_text("With 95% confidence, at least 95%")).to_be_visible()
    expect(tile(page, "Missed")).not_to_have_text(missed)
    assert float(tile(page, "Missed").text_content()) < float(missed)

    choose(page, "Report on", "external: rahim")
    expect(page.get_by_text("nothing is guaranteed for these cases")).to_be_visible()
    page.get_by_role("combobox", name="Report on").click()
    page.get_by_role("option", name="test", exact=True).click()
    expect(page.get_by_text("With 95% confidence")).to_be_visible()

    page.get_by_role("slider").first.press("Home")
    expect(tile(page, "Missed")).to_have_text("0.0")
    expect(page.get_by_text("With 95% confidence")).to_have_count(0)
    for tab, figures in (("ROC", 1), ("Uncertainty", 3)):
        page.get_by_role("tab", name=tab).click()
        expect(page.locator(".js-plotly-plot")).to_have_count(figures)

    page.get_by_role("button", name="Apply", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("1 of 1 open case will change")
    page.get_by_label("A name for them").fill("*Winter*")
    page.get_by_label("Your name").fill("Lead")
    button(page, "Apply now").click()
    expect(page.get_by_text("In force for")).to_contain_text(re.compile(r"version \d+, \*Winter\*"))
    go(page, "Worklist")
    expect(button(page, "Uncertain 1")).to_be_visible()

    go(page, "Thresholds")
    expect(tile(page, "Missed")).to_have_text("0.0")
    button(page, "Undo").click()
    expect(page.get_by_role("dialog")).to_contain_text("will be called routine")
    page.get_by_label("Your name").fill("Lead")
    button(page, "Undo now").click()
    expect(tile(page, "Missed")).to_have_text(missed)
    go(page, "Worklist")
    expect(button(page, "Not cleared 1")).to_be_visible()


def test_a_miss_among_the_signed_cases_opens_its_case(page):
    drop(page, {"1_L.png": retina(), "2_L.png": retina(690)})
    go(page, "Review")
    give_name(page)
    at_case(page, re.compile("eye"))
    title = page.locator(".st-key-case-head h3").text_content()
    page.keyboard.type("2s")
    expect(page.locator(".st-key-case-head h3")).not_to_have_text(title)
    go(page, "Thresholds")
    choose(page, "Cases", "signed cases")
    expect(page.get_by_text("Only 1 of 2")).to_be_visible()
    expect(page.get_by_text("cannot be judged")).to_be_visible()
    page.get_by_role("tab", name="Misses").click()
    button(page, "Moderate, model").click()
    at_case(page, title)


def test_the_evidence_is_there_straight_after_install(page):
    go(page, "Evidence")
    main_part = page.get_by_test_id("stMain")
    expect(main_part).to_contain_text("Quadratic kappa")
    chapters = {"Grades": 7, "Cataract": 7, "Noise and maps": 2, "Training": 5, "The papers": 0}
    for chapter, figures in chapters.items():
        page.get_by_role("tab", name=chapter).click()
        expect(page.get_by_role("tabpanel", name=chapter).get_by_role("heading").first).to_be_visible()
        expect(page.locator(".js-plotly-plot")).to_have_count(figures)
    expect(main_part).to_contain_text("97.68%")


def test_an_uploaded_table_is_scored_on_both_pages_and_in_the_report(page, new_tab, tmp_path):
    folder = tmp_path / "set"
    (folder / "images").mkdir(parents=True)
    for name, pixels in {"a": retina(), "b": retina(690), "c": retina(680), "d": diseased()}.items():
        (folder / "images" / f"{name}.png").write_bytes(encoded(pixels))
    (folder / "labels.csv").write_text("id_code,diagnosis\na,0\nb,3\nc,0\nd,2\ngone,1")
    go(page, "Evidence")
    button(page, "Label tables").click()
    page.get_by_text("Drop a label table").wait_for()
    page.locator("#folder").set_input_files(folder)
    page.get_by_text("5 files so far").wait_for()
    button(page, "Read the pictures").click()
    expect(page.get_by_text("row 6, set/gone: it cannot be opened")).to_be_visible()
    button(page, "Evidence").click()
    expect(page.get_by_text("4 photographs of 4 patients")).to_be_visible()
    page.get_by_role("tab", name="Noise and maps").click()
    button(page, "Add noise").click()
    expect(page.get_by_text("added to 4 photographs")).to_be_visible()
    go(page, "Thresholds")
    page.get_by_role("tab", name="Misses").click()
    button(page, "Severe, model").click()
    expect(page.get_by_role("dialog").get_by_role("img", name="Severe")).to_be_visible()

    main(["evaluate", str(folder / "labels.csv"), "--output", str(tmp_path / "out"), "--noise", "0"])
    report = new_tab("_stcore/health")
    report.set_content((tmp_path / "out/report.html").read_text())
    expect(report.locator(".js-plotly-plot:visible")).to_have_count(12)
    report.get_by_label("Method").select_option("MFVI")
    expect(report.get_by_role("heading", name="Decisions by")).to_have_text("Decisions by MFVI")
