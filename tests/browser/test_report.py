from playwright.sync_api import expect

from posterior_pole.cli.main import main
from support import diseased, encoded, retina


def test_the_html_report_draws_its_figures_and_switches_method(browser, tmp_path):
    for name, pixels in {"a": retina(), "b": diseased()}.items():
        (tmp_path / f"{name}.png").write_bytes(encoded(pixels))
    (tmp_path / "labels.csv").write_text("file,dr_grade\na.png,0\nb.png,2")
    main(["evaluate", str(tmp_path / "labels.csv"), "--output", str(tmp_path / "out"), "--noise", "0"])
    with browser.new_page() as page:
        page.goto((tmp_path / "out/report.html").as_uri(), wait_until="commit")
        expect(page.locator(".js-plotly-plot:visible")).to_have_count(15)
        page.get_by_label("Uncertainty method").select_option("MFVI")
        expect(page.get_by_text("decisions that MFVI made")).to_be_visible()
