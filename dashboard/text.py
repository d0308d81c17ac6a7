"""Keep users' text as text in elements that render Markdown."""

import re


def literal(text: str) -> str:
    """As a code span, the only Markdown in which Streamlit makes no links, emoji or pictures."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {' '.join(text.splitlines())} {fence}"
