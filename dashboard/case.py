"""One graded photograph: its map beside its posteriors."""

import numpy as np
import streamlit as st
from PIL import Image

from posterior_pole import Decision, Failure, Grader, Result, Upload, read
from posterior_pole.dashboard.charts import posterior_histograms
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.targets import TARGETS
from posterior_pole.options import MapMethod
from posterior_pole.terms import FINDINGS, GRADES

SHOWN_SIDE = 1000
MAP_METHODS: dict[MapMethod, str] = {"hirescam": "HiResCAM", "gradcam": "Grad-CAM"}


def show_case(grader: Grader, upload: Upload, result: Result | Failure) -> None:
    if isinstance(result, Failure):
        return
    left, right = st.columns((6, 5), gap="medium")
    if result.decision is Decision.NOT_FUNDUS:
        left.image(_shown(upload), width="stretch", alt="The uploaded picture")
        right.markdown("No grade is given.")
        return
    with right:
        _posteriors(grader, result)
    with left:
        _photograph(grader, upload, result)


def _photograph(grader: Grader, upload: Upload, result: Result) -> None:
    picture = st.container()
    with st.container(horizontal=True):
        target = st.selectbox(
            "Evidence for",
            TARGETS,
            format_func=lambda name: TARGETS[name].label,
            key="target",
            persist_state="session",
        )
        method = st.selectbox(
            "Map",
            MAP_METHODS,
            format_func=MAP_METHODS.__getitem__,
            key="map",
            width=130,
            persist_state="session",
        )
        opacity = st.slider(
            "Opacity", 0, 100, 60, 10, "%d%%", key="opacity", width=130, persist_state="session"
        )
    with picture:
        overlay = grader.explain(result, target, method).over(_shown(upload), opacity / 100)
        st.image(
            overlay, width="stretch", alt=f"The photograph, with a map of evidence: {TARGETS[target].label}"
        )
    st.caption(
        "Cyan marks what the model relied on, and fades with the probability. It does not outline lesions."
    )


def _posteriors(grader: Grader, result: Result) -> None:
    if result.grade is None:
        st.markdown(
            "**No grade is given:** retinopathy cannot be judged on this picture.  \n"
            f"Cataract: **{result.cataract}**"
        )
        with st.expander("Show the posteriors anyway"):
            st.markdown("On a poor picture the model is too sure of no retinopathy.")
            _histograms(grader, result)
        return
    st.markdown(
        f"Referable retinopathy: **{result.referable}**  \n"
        f"Most probable grade: **{result.grade}, {GRADES[result.grade].lower()}**",
        help="The decision follows the risk of disease, so it can be graver than the most probable grade.",
    )
    _histograms(grader, result)
    posterior = result.retinopathy
    st.expander("Uncertainty of the grade").markdown(
        f"- **Entropy {posterior.entropy:.2f}** ({posterior.entropy_bits:.2f} bits): "
        "0 is one sure grade, 1 is all five alike.\n"
        f"- **Aleatoric {posterior.aleatoric:.2f}:** the part that the photograph itself leaves open.\n"
        f"- **Epistemic {posterior.epistemic:.2f}:** the part on which the model's draws disagree."
    )


def _histograms(grader: Grader, result: Result) -> None:
    classes = {name: result.retinopathy[grade] for grade, name in enumerate(GRADES)}
    classes[FINDINGS["cataract"]] = result.cataract
    st.plotly_chart(
        posterior_histograms(classes),
        config={"displayModeBar": False},
        key="posteriors",
        alt="; ".join(f"{name}: {probability}" for name, probability in classes.items()),
    )
    st.caption(
        f"Each histogram holds {grader.draws} draws of the model. The dot is their mean and the line their "
        "95% credible interval: the model's own spread, not a promise about the patient."
    )


@st.cache_data(max_entries=1, scope="session", show_spinner=False)  # Every control reruns the page.
def _shown(upload: Upload) -> Pixels:
    image = Image.fromarray(read(upload, at_least=SHOWN_SIDE * 2 // 3).pixels)
    image.thumbnail((SHOWN_SIDE, SHOWN_SIDE))
    return np.asarray(image)
