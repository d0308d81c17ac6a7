"""The thresholds being tried, and the sliders that move them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import streamlit as st

from posterior_pole.evaluation.operating_points import thresholds_of, with_thresholds
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.policy import MEASURES, Measure, Policy

# Finer towards 0, where a screening threshold lies.
STEPS = (
    np.concatenate(
        [np.arange(1, 10), np.arange(10, 100, 5), np.arange(100, 300, 10), np.arange(300, 1001, 25)]
    )
    / 1000
)


@dataclass(frozen=True)
class Found:
    """How thresholds were chosen, which holds only for what they were chosen `about`."""

    about: object
    words: str
    sensitivity: float = 0.0


class Trial:
    """It starts as the policy in force, and again whenever that changes."""

    def __init__(self, in_force: Policy) -> None:
        self.in_force, self.policy, self._round = in_force, in_force, 0
        self._found: Found | None = None
        self._starts = in_force

    def take(self, policy: Policy, found: Found | None = None) -> None:
        self.policy = self._starts = policy
        self._found, self._round = found, self._round + 1

    def sliders(self, switch_measure: Callable[[Policy, Measure], Policy]) -> None:
        def switch() -> None:
            # A browser that lags reports an earlier round's control, and Streamlit calls that a change.
            measure = st.session_state.get(self._key("measure"), self.policy.measure)
            if measure != self.policy.measure:
                self.take(switch_measure(self.policy, measure))

        policy = self._starts
        for condition in Condition:
            start = thresholds_of(self._starts, condition)
            low, high = st.select_slider(
                f"**{condition}:** to a person from, and refer from",
                sorted({*STEPS.tolist(), *start}),
                start,
                format_func=lambda value: f"{value * 100:.3g}%",
                key=self._key(condition.name),
                persist_state="session",
            )
            policy = policy if (low, high) == start else with_thresholds(policy, condition, low, high)
        uncertain = st.select_slider(
            "**Uncertainty:** to a person from",
            sorted({*STEPS.tolist(), self._starts.uncertain}),
            self._starts.uncertain,
            format_func=lambda value: f"{value:.3g}",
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

    def found(self, about: object) -> Found | None:
        """Until a slider moves."""
        return (
            self._found
            if self._found and self._found.about == about and self.policy == self._starts
            else None
        )

    def _key(self, name: str) -> str:
        return f"{name}-{id(self)}-{self._round}"


def trial(in_force: Policy) -> Trial:
    current: Trial | None = st.session_state.get("trial")
    if current is None or current.in_force != in_force:
        current = st.session_state["trial"] = Trial(in_force)
    return current
