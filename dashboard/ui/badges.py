"""Give each status a colour and an icon. Its name always stands beside them."""

import streamlit as st

from posterior_pole.clinic.records.cases import Case, CaseStatus, Pending
from posterior_pole.clinic.records.visits import Visit
from posterior_pole.dashboard.ui.text import literal
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.recall import follow_up

LOOKS: dict[CaseStatus, tuple[str, str]] = {
    Decision.URGENT: ("red", ":material/emergency:"),
    Decision.REFER: ("orange", ":material/outbound:"),
    Decision.UNGRADABLE: ("violet", ":material/blur_on:"),
    Decision.UNCERTAIN: ("blue", ":material/help:"),
    Decision.NOT_FUNDUS: ("gray", ":material/hide_image:"),
    Decision.ERROR: ("gray", ":material/broken_image:"),
    Decision.ROUTINE: ("green", ":material/check_circle:"),
    Pending.MASKED: ("yellow", ":material/visibility_off:"),
    Pending.WAITING: ("gray", ":material/hourglass_top:"),
    Pending.INCOMPLETE: ("gray", ":material/incomplete_circle:"),
}
_ALERTS = {"red": st.error, "orange": st.warning, "violet": st.warning, "green": st.success}


def badge(status: CaseStatus, label: str | None = None) -> str:
    colour, icon = LOOKS[status]
    return f":{colour}-badge[{icon} {label or status.label}]"


def case_label(case: Case) -> str:
    """Return a case's eye and status as a button's label, such as "Left: Refer · signed"."""
    colour, icon = LOOKS[case.status]
    label = f"{case.eye_label.removesuffix(' eye')}: :{colour}[{icon} {case.label}]"
    return f"{label} · signed" if case.signed else label


def visit_line(visit: Visit) -> str:
    """Return a visit's badge, followed by its caveat and its follow-up."""
    notes = [visit.caveat] if visit.caveat else []
    if visit.recall:
        notes.append(follow_up(visit.status, literal(visit.recall)))
    return f"{badge(visit.status, visit.label)} {'; '.join(notes)}"


def alert(decision: Decision, text: str) -> None:
    """Draw a message box in the decision's colour."""
    colour, icon = LOOKS[decision]
    _ALERTS.get(colour, st.info)(text, icon=icon)
