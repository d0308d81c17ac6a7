"""The steps that a clinician takes in the browser."""

import base64
import io
import re

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from servers import until
from support import encoded


def file_input(page, selector="#files"):
    """Return the uploader's input once its script listens to it, which is a moment after it is drawn."""
    found = page.locator(selector)
    until(lambda: found.evaluate("(input) => Boolean(input.onchange)"))
    return found


def drop(page, files):
    """Upload the files, and wait until all are stored and graded."""
    payload = [
        {"name": name, "mimeType": "image/png", "buffer": one if isinstance(one, bytes) else encoded(one)}
        for name, one in files.items()
    ]
    file_input(page).set_input_files(payload)
    page.get_by_role("heading").filter(has_text=f"from {len(files)} file").filter(
        has_not_text="still"
    ).wait_for()


def open_menu(page):
    """Return the sidebar. Up to 768 px, Streamlit may have put it away."""
    sidebar = page.get_by_test_id("stSidebar")
    if sidebar.get_attribute("data-collapsed") == "true":
        page.get_by_test_id("stExpandSidebarButton").click()
    return sidebar


def go(page, name):
    open_menu(page).get_by_role("link", name=name).click()


def button(page, name):
    return page.get_by_role("button", name=name)


def give_name(page, name="Tester"):
    page.get_by_label("type your name").fill(name)
    page.keyboard.press("Enter")
    page.locator("#buttons").wait_for()


def at_visit(page, title):
    """Wait until that patient's visit is on the screen, photographs and all, and look at it for a moment."""
    expect(page.locator("#title")).to_have_text(title)
    expect(page.locator("#viewer")).to_have_attribute("data-shown", re.compile(r"\d"))
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    page.wait_for_timeout(250)  # Keys that follow the last visit's without a pause are ignored.


def layer_peak(page, selector="#map"):
    """Return the point (x, y) at which a map is strongest, from 0 to 1."""
    source = until(lambda: page.locator(selector).get_attribute("src"))
    strength = np.asarray(Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2]))))[..., 3]
    return np.argwhere(strength == strength.max()).mean(axis=0)[::-1] / len(strength)


def download(page, name):
    with page.expect_download() as started:
        button(page, name).click()
    return started.value.path()
