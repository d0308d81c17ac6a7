"""Show a retrained model's comparison with the old one."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from posterior_pole.dashboard.ui.text import literal, table
from posterior_pole.training.retrain.comparison import Comparison, LegacyComparison
from posterior_pole.training.retrain.wording import describe_comparison


def show_comparison(found: Comparison | LegacyComparison, current: bool) -> DeltaGenerator:
    """Return a container for buttons. A comparison is `current` while its old model is still in force."""
    text = describe_comparison(found)
    banner = st.error if found.failed else st.success if found.recommended and current else st.warning
    message = f"**{text.headline}.** {text.explanation}"
    if not current:
        message += " **The model or thresholds in force have changed since. Retrain to compare with them.**"
    banner(message)
    left, right = st.columns((5, 2), gap="medium")
    left.markdown(table(text.header, text.rows))
    right.markdown(f"{text.basis} The old model is {literal(found.old)}.")
    right.markdown(text.thresholds)
    return right.container(horizontal=True)
