"""The thresholds being tried, and the sliders that move them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np
import streamlit as st

from posterior_pole.dashboard.ui.change_preview import threshold_text
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.policy import MEASURES, Measure, Policy

# The steps are finer towards 0, where a screening threshold lies.
STEPS = (
    np.concatenate(
        [np.arange(1, 10), np.arange(10, 100, 5), np.arange(100, 300, 10), np.arange(300, 1001, 25)]
    )
    / 1000
)


@dataclass(frozen=True)
class Search:
    """How the page found the thresholds, which holds only for the cases that it searched."""

    cases: object
    explanation: str
    target_sensitivity: float = 0.0


class Trial:
    """The thresholds being tried. They start from those in force, and are reset when those change."""

    def __init__(self, in_force: Policy) -> None:
        self.in_force, self.policy, self._round = in_force, in_force, 0
        self._search: Search | None = None
        self._starts = in_force

    def move_to(self, policy: Policy, search: Search | None = None) -> None:
        self.policy = self._starts = policy
        self._search, self._round = search, self._round + 1

    def sliders(self, switch_measure: Callable[[Policy, Measure], Policy]) -> None:
        def switch() -> None:
            # A browser that lags reports an earlier round's control, and Streamlit calls that a change.
            measure = st.session_state.get(self._key("measure"), self.policy.measure)
            if measure != self.policy.measure:
                self.move_to(switch_measure(self.policy, measure))

        policy = self._starts
        for condition in Condition:
            start = self._starts.thresholds_for(condition)
            low, high = st.select_slider(
                f"**{condition}:** review and referral thresholds",
                _options(start, threshold_text),
                start,
                format_func=threshold_text,
                key=self._key(condition.name),
                help="Under the left handle an eye can be cleared. From the right one it is referred. "
                "Between them it needs grading by a person.",
                persist_state="session",
            )
            policy = policy if (low, high) == start else policy.with_thresholds(condition, low, high)
        uncertain = st.select_slider(
            "**Uncertainty of the grade:** review threshold",
            _options([self._starts.uncertain], _uncertainty_text),
            self._starts.uncertain,
            format_func=_uncertainty_text,
            key=self._key("uncertain"),
            persist_state="session",
        )
        st.segmented_control(
            "Measure of uncertainty",
            MEASURES,
            default=self._starts.measure,
            required=True,
            format_func=MEASURES.__getitem__,
            key=self._key("measure"),
            on_change=switch,
            label_visibility="collapsed",
            size="small",
        )
        self.policy = replace(policy, uncertain=uncertain)

    def search_on(self, cases: object) -> Search | None:
        """Return the search that found these thresholds on these cases, unless a slider has moved since."""
        holds = self._search and self._search.cases == cases and self.policy == self._starts
        return self._search if holds else None

    def _key(self, name: str) -> str:
        return f"{name}-{id(self)}-{self._round}"


def current_trial(in_force: Policy) -> Trial:
    current: Trial | None = st.session_state.get("trial")
    if current is None or current.in_force != in_force:
        current = st.session_state["trial"] = Trial(in_force)
    return current


def _options(starts: Collection[float], text: Callable[[float], str]) -> list[float]:
    """Return the steps with the starting values. A slider tells options apart by their text alone."""
    return sorted({*starts, *(step for step in STEPS.tolist() if text(step) not in map(text, starts))})


def _uncertainty_text(value: float) -> str:
    return f"{value:.3g}"
