"""How a decision looks. Its word and icon always stand beside its colour."""

import streamlit as st

from posterior_pole.dashboard.text import literal
from posterior_pole.referral.decision import Decision, Verdict

LOOKS = {
    Decision.URGENT: ("red", ":material/emergency:", st.error),
    Decision.REFER: ("orange", ":material/outbound:", st.warning),
    Decision.UNGRADABLE: ("violet", ":material/blur_on:", st.warning),
    Decision.UNCERTAIN: ("blue", ":material/help:", st.info),
    Decision.NOT_FUNDUS: ("gray", ":material/hide_image:", st.info),
    Decision.ERROR: ("gray", ":material/broken_image:", st.error),
    Decision.ROUTINE: ("green", ":material/check_circle:", st.success),
}


def badge(decision: Decision, label: str) -> str:
    colour, icon, _ = LOOKS[decision]
    return f":{colour}-badge[{icon} {label}]"


def banner(verdict: Verdict) -> None:
    _, icon, show = LOOKS[verdict.decision]
    # A decoder's complaint may quote the file.
    reason = literal(verdict.reason) if verdict.decision is Decision.ERROR else verdict.reason
    show(f"**{verdict.label}:** {reason}", icon=icon)
