"""Show an upload's photographs by patient, each with whether to retake it and why."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

import streamlit as st

from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.review.contact_sheet import Picture, SheetVisit, contact_sheet
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.web.routes import photograph_url
from posterior_pole.referral.retake import Step

PAGE = "contact-sheet-page"
MOST_PICTURES = 24
SIGNS = {Step.RETAKE: "↻", Step.CHECK: "?", Step.WAIT: "…", Step.RETAKEN: "✓", Step.KEEP: "✓"}
HEADLINES = {Step.RETAKE: "Photograph again", Step.KEEP: "Nothing to retake"}


def show_contact_sheet(batch: str, cases: Sequence[Case]) -> None:
    st.html(Path(__file__).with_suffix(".css"))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**Before the patient leaves** · latest first", width="stretch")
        only_faulty = st.toggle("Only those to retake or check")
        key = f"{PAGE}-{batch}-{only_faulty}"
        page = st.session_state.get(key, 0)
        sheet = contact_sheet(store(), cases, page, only_faulty)
        if page or sheet.has_more:
            turn = st.session_state.__setitem__
            st.button("Later", disabled=not page, on_click=turn, args=(key, page - 1))
            st.button("Earlier", disabled=not sheet.has_more, on_click=turn, args=(key, page + 1))
    if sheet.visits:
        st.html(f'<div class="contact-sheet">{"".join(map(_visit, sheet.visits))}</div>')
    else:
        st.caption("There are no more." if page else "No photograph needs to be retaken or checked.")


def _visit(visit: SheetVisit) -> str:
    patient = visit.patient
    title = " · ".join(filter(None, [patient.identifier or visit.pictures[0].name, patient.name]))
    notes = [*visit.lacks, *visit.doubts]
    if left_out := visit.pictures[MOST_PICTURES:]:
        notes.append(f"{len(left_out):,} more photographs are on the patient's page")
    return (
        f'<section class="{visit.step.name.lower()}"><header><strong>{escape(title)}</strong>'
        f"<time>{visit.taken}</time>{_badge(visit.step, HEADLINES.get(visit.step, visit.step))}</header>"
        + "".join(f"<p>{escape(note)}.</p>" for note in notes)
        + f"<div>{''.join(map(_picture, visit.pictures[:MOST_PICTURES]))}</div></section>"
    )


def _picture(picture: Picture) -> str:
    step, reasons = picture.advice
    why = ", ".join(reasons)
    source = picture.digest and f"{photograph_url(picture.digest)}/colour?small"
    image = f'<img src="{source}" alt="{picture.eye_label}" loading="lazy">' if source else ""
    return (
        f'<figure class="{step.name.lower()}" title="{escape(picture.name)}">'
        f"<div>{image}{_badge(step, step)}</div>"
        f"<figcaption>{picture.eye_label}<b>{escape(why[:1].upper() + why[1:])}</b></figcaption></figure>"
    )


def _badge(step: Step, words: str) -> str:
    return f'<mark class="{step.name.lower()}">{SIGNS[step]} {words}</mark>'
