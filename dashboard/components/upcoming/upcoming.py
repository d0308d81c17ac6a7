"""Name the next visit's pictures. Unlike the station, this can be drawn again without a run of the page."""

from collections.abc import Iterable

from posterior_pole.clinic.records.cases import Case
from posterior_pole.dashboard.components import component
from posterior_pole.dashboard.web.routes import photograph_url


def upcoming(cases: Iterable[Case]) -> None:
    component("upcoming")(key="upcoming", data={"urls": [photograph_url(case.digest) for case in cases]})
