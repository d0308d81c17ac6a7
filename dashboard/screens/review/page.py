"""The Review page: one visit's photographs beside the model's answer and the sign-off form."""

from typing import NoReturn

import streamlit as st

from posterior_pole.clinic.grading.results import StoredResult, load_result
from posterior_pole.clinic.intake.upload_log import latest_change, progress
from posterior_pole.clinic.records.anatomy import anatomy_of
from posterior_pole.clinic.review.open_visit import OpenVisit
from posterior_pole.clinic.review.worklist import has_cases, has_open_visits
from posterior_pole.dashboard.components.receipt.receipt import receipt
from posterior_pole.dashboard.components.signoff_form.signoff_form import describe_form
from posterior_pole.dashboard.components.station.station import station
from posterior_pole.dashboard.components.viewer.viewer import Photographs, describe_viewer
from posterior_pole.dashboard.screens.review import display_options, navigation, summary
from posterior_pole.dashboard.screens.review.actions import act
from posterior_pole.dashboard.screens.review.details import show_details
from posterior_pole.dashboard.screens.review.look_ahead import look_ahead
from posterior_pole.dashboard.screens.review.state import review_state
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import open_patient, rerun_when_changed, session
from posterior_pole.dashboard.ui import patient_details
from posterior_pole.dashboard.ui.empty_state import RECORDS, UPLOAD, WORKLIST, empty_state
from posterior_pole.inference.histogram_rows import has_probabilities
from posterior_pole.referral.decision import Decision


def show() -> None:
    state = review_state()
    change, opened = latest_change(store()), navigation.current_visit()
    order = navigation.take_order()
    if opened is None or opened.visit.being_graded:
        receipt(state.reply.signed_entry)
        rerun_when_changed(change, every=0.3)
        _nothing_to_review(waiting=opened is not None)
    visit = opened.visit
    if state.wants_patient:
        state.wants_patient = False
        open_patient(visit.patient.id)

    photographs = _photographs(opened)
    detailed = next((case for case in visit.cases if case.id == state.details), None)
    first, place = navigation.first_in_view(opened), order.place_of(visit.id, state.skipped)
    level = display_options.credible_level()
    with st.container(key="caveats", gap="xsmall"):
        for case in visit.cases:
            patient_details.mix_up(case)
        patient_details.placeholder_warning(visit.patient)
        patient_details.possible_duplicate(visit.patient)
    station(
        {
            "title": summary.title(visit),
            "facts": summary.facts(visit),
            "position": navigation.position_text(visit.id, place),
            "canGoBack": len(state.opened) > 1,
            "details": detailed is not None,
            "notices": summary.notices(photographs, state.signed_elsewhere),
            "viewer": describe_viewer(
                photographs, first, display_options.method(), display_options.map_method()
            ),
            "decision": summary.decision(photographs),
            "lastVisit": summary.last_visit(opened),
            "posteriors": {
                case.id: summary.posteriors(photographs, case, level)
                for case in visit.cases
                if case.id in photographs.results
            },
            "histogramLegend": display_options.histogram_legend(),
            "form": describe_form(opened, session().reviewer, state.reply),
        },
        act,
    )
    look_ahead(visit, first, place, change)
    if detailed:
        show_details(photographs, detailed)


def _photographs(opened: OpenVisit) -> Photographs:
    loaded = {case.id: load_result(store(), case) for case in opened.visit.cases if opened.answer}
    results = {
        case_id: stored
        for case_id, stored in loaded.items()
        if isinstance(stored, StoredResult) and has_probabilities(stored.result)
    }
    cases = (case for visit in opened.all_visits for case in visit.cases)
    with store().reading() as database:
        anatomies = anatomy_of(
            database, [case.id for case in cases if case.model_says is not Decision.NOT_FUNDUS]
        )
    return Photographs(opened, results, anatomies)


def _nothing_to_review(waiting: bool) -> NoReturn:
    if waiting or progress(store()).total:
        empty_state("Grading", "The visit opens here as soon as it is ready.", WORKLIST)
    if has_open_visits(store()):
        empty_state(
            "Every visit is signed", "A question of identity is still open in the worklist.", WORKLIST
        )
    if has_cases(store()):
        empty_state("Every visit is signed", "The letters are under Records.", RECORDS, WORKLIST, UPLOAD)
    empty_state("Nothing to review yet", "Upload photographs, and the most urgent visit opens here.", UPLOAD)
