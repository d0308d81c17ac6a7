"""Prepare the open visit's pictures and outlines in the background, and then the next one's."""

import streamlit as st

from posterior_pole.clinic.intake.upload_log import latest_change, progress
from posterior_pole.clinic.records.visits import Visit
from posterior_pole.clinic.review.next_visit import Place, ReviewOrder
from posterior_pole.dashboard.components.upcoming.upcoming import upcoming
from posterior_pole.dashboard.screens.review.state import review_state
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import session
from posterior_pole.dashboard.web.outlines import expect_outlines
from posterior_pole.dashboard.web.previews import expect_previews

SECONDS, SECONDS_PER_VISIT = 0.5, 0.001
"""The list is read again this often, and less often if it is long."""


def look_ahead(visit: Visit, first: int, place: Place, change: tuple[int, ...]) -> None:
    """While photographs are being graded, a more urgent visit may become the next, so look again and again.

    `first` is the case in view, and `change` what `latest_change` gave before `place` was found.
    """
    here = sorted((case for case in visit.cases if case.has_picture), key=lambda case: case.id != first)
    following = place.following.photographs if place.following else []

    def prepare() -> None:
        expect_previews(store().originals.path(case.file) for case in here + following)
        # The photograph with which each visit opens comes before the others.
        expect_outlines(case.id for case in here[:1] + following[:1] + here[1:] + following[1:])

    page_is_drawn = False

    @st.fragment(run_every=SECONDS + SECONDS_PER_VISIT * place.total if progress(store()).total else None)
    def watch() -> None:
        nonlocal change, following
        if page_is_drawn and (latest := latest_change(store())) != change:
            order = ReviewOrder(store(), session().worklist_filter)
            next_one = order.place_of(visit.id, review_state().skipped).following
            change, following = latest, next_one.photographs if next_one else []
            prepare()
        upcoming(following)

    prepare()
    with st.container(key="unseen-look-ahead"):
        watch()
    page_is_drawn = True
