"""Draw a camera's dust where it lies on the sensor."""

from collections.abc import Sequence

import plotly.graph_objects as go
import streamlit as st

from posterior_pole.cameras.learning import FEWEST_PATIENTS, FEWEST_PHOTOGRAPHS
from posterior_pole.cameras.painting import MOST_PAINTED
from posterior_pole.cameras.profile import Profile, Speck
from posterior_pole.cameras.sensor import Sensor
from posterior_pole.clinic.cameras.registry import Camera
from posterior_pole.dashboard.ui.text import counted
from posterior_pole.reporting.plots import Trace, plot

RETINA, SPECK, GONE = "#d9955f", "#1b1208", "#6b4423"


def show_dust(camera: Camera) -> None:
    st.subheader("Dust", anchor=False)
    profile = camera.profile
    if profile is None or profile.photographs < FEWEST_PHOTOGRAPHS:
        st.markdown(
            f"Finding dust takes {FEWEST_PHOTOGRAPHS} different photographs from at least {FEWEST_PATIENTS} "
            f"patients. This camera has {profile.photographs if profile else 0} photographs so far."
        )
        return
    gone = [speck for speck in profile.specks if speck not in profile.present]
    summary = "No dust has been found."
    if profile.present:
        usual = sum(speck.share for speck in profile.present)
        summary = (
            f"The camera has **{counted(len(profile.present), 'speck')}** of dust. "
            f"A typical photograph shows {usual:.0f}."
        )
    if gone:
        summary += f" {counted(len(gone), 'earlier speck')} can no longer be seen."
    st.markdown(summary)
    st.plotly_chart(_figure(profile, gone), config={"displayModeBar": False}, alt=summary.replace("*", ""))
    st.caption(
        "A speck at the same place in different patients is dust. It is painted out of the model's copy of "
        f"each photograph that shows it, up to {MOST_PAINTED:.0%} of the retina. You always see the "
        f"original. Darker specks are drawn larger. This is profile {profile.version}."
    )


def _figure(profile: Profile, gone: Sequence[Speck]) -> go.Figure:
    width, height = Sensor(profile.signature.width, profile.signature.height, 1).extent
    left, top, right, bottom = profile.signature.outline
    x, y = (left + right) / 2 * width, (top + bottom) / 2 * height
    radius = max((right - left) * width, (bottom - top) * height) / 2
    field = {"type": "circle", "x0": x - radius, "x1": x + radius, "y0": y - radius, "y1": y + radius}
    hidden = {"visible": False, "constrain": "domain"}
    return plot(
        "",
        [_dots("Present", profile.present, SPECK, "circle"), _dots("Gone", gone, GONE, "x-thin-open")],
        hidden | {"range": [0, width]},
        hidden | {"range": [height, 0], "scaleanchor": "x"},
        shapes=[field | {"fillcolor": RETINA, "line": {"width": 0}, "layer": "below"}],
        plot_bgcolor="black",
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        showlegend=False,
        height=380,
    )


def _dots(name: str, specks: Sequence[Speck], colour: str, symbol: str) -> Trace:
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "x": [speck.x for speck in specks],
        "y": [speck.y for speck in specks],
        "customdata": [speck.share for speck in specks],
        "hovertemplate": "In %{customdata:.0%} of photographs",
        "marker": {
            "color": colour,
            "symbol": symbol,
            "size": [min(16, 4 + 250 * max(speck.contrasts)) for speck in specks],
            "opacity": 1,
            "line": {"width": 0 if symbol == "circle" else 1.5},
        },
    }
