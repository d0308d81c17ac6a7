import csv

import pypdfium2
from playwright.sync_api import expect

from steps import at_visit, button, download, give_name, go
from support import dicom_bytes, diseased


def test_users_text_stays_text_on_the_page_on_the_disk_in_the_pdf_and_in_the_csv(page, server):
    code, name = "@SUM(1)", "<script>s</script> **b** [l](u)"
    note, reviewer = "=SUM(1) <b>n</b> ![i](i.png) :red[r]", "@../../<i>r</i>_u_"
    content = dicom_bytes(diseased(), PatientID=code, PatientName=name, ImageLaterality="L")
    assert server.upload("../../-escaped<b>.dcm", content).status == 204
    go(page, "Review")
    give_name(page, reviewer)
    at_visit(page, f"{code} {name}")
    case = page.url
    page.get_by_placeholder("Note").fill(note)
    page.get_by_placeholder("Note").press("Enter")
    page.keyboard.type("3xs")
    button(page, "Export the records").click()
    with download(page, "Signed cases").open(encoding="utf-8-sig") as stream:
        (row,) = csv.DictReader(stream)
    assert [row[one] for one in ("patient", "patient_name", "note", "reviewer")] == [
        f"'{code}",
        name,
        f"'{note}",
        f"'{reviewer}",
    ]

    page.goto(case)
    expect(page.get_by_text("Note:")).to_contain_text(note)
    expect(page.get_by_text("Note:")).to_contain_text(reviewer)
    button(page, "Patient").click()
    printed = " ".join(
        pypdfium2.PdfDocument(download(page, "PDF letter"))[0].get_textpage().get_text_bounded().split()
    )
    assert [text for text in (code, name, note, reviewer) if text not in printed] == []
    assert list(server.home.parent.rglob("*escaped*")) == []
