"""A place to drop files and folders."""

from posterior_pole.dashboard.components import component
from posterior_pole.imaging.pixels import MAX_BYTES


def uploader(url: str, title: str, hint: str, roomy: bool = False) -> None:
    """Each file is posted to `url`, and the page is redrawn after the last."""
    data = {"url": url, "largest": MAX_BYTES, "title": title, "hint": hint, "roomy": roomy}
    component("uploader")(key="uploader", data=data, on_sent_change=lambda: None)
