"""Draw the rates of each outcome, over the whole period and by month, camera or reviewer."""

from typing import Literal

import streamlit as st

from posterior_pole.clinic.review.agreement import Share
from posterior_pole.clinic.review.rates import By, Figures, Rates
from posterior_pole.dashboard.components.listing.listing import Part, Row, listing

HEADINGS = ("Visits", "Signed", "Routine", "Referred", "Urgent", "Retake", "Seen in time", "Days to sign")


@st.fragment
def show_rates(figures: Figures) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Rates", anchor=False)
        by = st.segmented_control(
            "Rates by",
            list(By),
            default=By.MONTH,
            required=True,
            format_func=lambda by: f"By {by.lower()}",
            key="rates-by",
            label_visibility="collapsed",
            persist_state="session",
        )
    groups = figures.groups[by]
    rows = [_row("Whole period", figures.whole, "strong"), *(_row(*group) for group in groups.items())]
    with st.container(height=520 if len(rows) > 9 else "content", border=False):
        listing("rates", {by: 20} | dict.fromkeys(HEADINGS, 10), rows)
    st.caption(
        "Outcomes are shares of the signed visits, and “Referred” includes “Urgent”. “Seen in time” "
        "counts the referrals that were seen by their date, of those seen or past it. “Days to sign” is "
        "the median."
    )


def _row(name: str, rates: Rates, look: Literal["plain", "strong"] = "plain") -> Row:
    shares = (rates.signed, rates.routine, rates.referred, rates.urgent, rates.retake, rates.seen_in_time)
    wait = [] if rates.median_wait is None else [Part(f"{rates.median_wait:.1f}", look)]
    cells = [
        [Part(name, look)],
        [Part(f"{rates.visits:,}", look)],
        *(_share(share, look) for share in shares),
    ]
    return Row([*cells, wait])


def _share(share: Share, look: Literal["plain", "strong"]) -> list[Part]:
    if not share.of:
        return []
    return [Part(f"{share.count / share.of:.0%}", look), Part(f"{share.count:,} of {share.of:,}", "small")]
