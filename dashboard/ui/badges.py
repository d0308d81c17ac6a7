"""How a decision looks. Its word and icon always stand beside its colour."""

import streamlit as st

from posterior_pole.clinic.records.cases import Case, CaseStatus, Pending
from posterior_pole.clinic.records.visits import Visit
from posterior_pole.dashboard.ui.text import literal
from posterior_pole.referral.decision import Decision, Verdict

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
    colour, icon = LOOKS[case.status]
    return f"{case.side.removesuffix(' eye')}: :{colour}[{icon} {case.label}]" + (
        " · signed" if case.signed else ""
    )


def visit_line(visit: Visit) -> str:
    recall = f"recall in {literal(visit.recall)}" if visit.recall else ""
    return f"{badge(visit.status, visit.label)} {'; '.join(filter(None, [visit.caveat, recall]))}"


def alert(decision: Decision, words: str) -> None:
    colour, icon = LOOKS[decision]
    _ALERTS.get(colour, st.info)(words, icon=icon)


def banner(verdict: Verdict, more: str = "", quiet: bool = False) -> None:
    """`quiet` once a sign-off has taken its place."""
    # A decoder's complaint may quote the file.
    reason = literal(verdict.reason) if verdict.decision is Decision.ERROR else verdict.reason
    if quiet:
        st.caption(f"The model said **{verdict.label}:** {reason} {more}")
    else:
        alert(verdict.decision, f"**{verdict.label}:** {reason} {more}")
