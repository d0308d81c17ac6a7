"""Draw the area where files and folders are dropped."""

from posterior_pole.dashboard.components import component
from posterior_pole.dashboard.web.routes import EXPECTED, UPLOADS, most_files, too_many_files
from posterior_pole.imaging.pixels import MAX_BYTES


def uploader(title: str, hint: str, table: str | None = None, tall: bool = False) -> None:
    """Take files in as cases, or into the label table whose token is given. The last one redraws the page."""
    most = most_files(bool(table))
    limits = {"largest": MAX_BYTES, "most": most, "tooMany": too_many_files(most)}
    hint = f"{hint} Up to {most:,} files of {MAX_BYTES // 10**6} MB each."
    data = {"url": f"{UPLOADS}/{table}" if table else UPLOADS, "title": title, "hint": hint, "tall": tall}
    data["expected"] = None if table else EXPECTED
    component("uploader")(key="uploader", data=data | limits, on_sent_change=lambda: None)
