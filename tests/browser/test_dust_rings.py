import re

from playwright.sync_api import expect

from dusty import DUST, HEIGHT, WIDTH, as_file, eyes
from posterior_pole.clinic.cameras.dust import dust_rings
from posterior_pole.clinic.review.worklist import worklist
from servers import until
from steps import at_visit, drop, give_name


def test_known_dust_is_ringed_where_it_lies_on_request(page, server, store):
    drop(page, {one.name: as_file(one, "PNG").content for one in eyes(13)})
    ids = [case.id for visit in worklist(store).visits for case in visit.cases]
    case_id = until(lambda: next((n for n in ids if len(dust_rings(store, n)) == len(DUST)), None))
    page.goto(server.url(f"review?case={case_id}"))
    give_name(page)
    at_visit(page, re.compile("."))
    expect(page.locator("#dust")).to_have_text("Dust (3)")
    expect(page.locator(".rings")).to_be_hidden()
    page.locator("#dust").click()
    expect(page.locator(".rings")).to_be_visible()

    picture = page.locator(".photograph").bounding_box()
    centres = [
        (
            int((ring["x"] + ring["width"] / 2 - picture["x"]) / picture["width"] * WIDTH),
            int((ring["y"] + ring["height"] / 2 - picture["y"]) / picture["height"] * HEIGHT),
        )
        for ring in (one.bounding_box() for one in page.locator(".rings div").all())
    ]
    assert sorted(centres) == sorted(DUST)
    page.keyboard.press("d")
    expect(page.locator(".rings")).to_be_hidden()
