"""Show a result in a notebook, as HTML that needs neither a script nor a network."""

import base64
from dataclasses import replace
from importlib.resources import files

import jinja2
import simplejpeg

from posterior_pole.imaging.field import Box
from posterior_pole.imaging.framing import Placement
from posterior_pole.inference import histogram
from posterior_pole.inference.histogram_rows import has_probabilities, histogram_rows
from posterior_pole.inference.result import Result

WHOLE = Box(0, 0, 1, 1)


def as_html(result: Result) -> str:
    grader, thumbnail = result.grader, result.embedding.thumbnail
    pictures = {"The photograph, as the model saw it": thumbnail} if thumbnail else {}
    if grader and thumbnail and result.verdict.gradable:
        heatmap = replace(grader.explain(result), placement=Placement(WHOLE, WHOLE))
        overlay = heatmap.over(simplejpeg.decode_jpeg(thumbnail))
        pictures["The evidence for retinopathy"] = simplejpeg.encode_jpeg(overlay)
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string((files(__package__) / "display.html").read_text("utf-8")).render(
        result=result,
        pictures={caption: base64.b64encode(jpeg).decode() for caption, jpeg in pictures.items()},
        rows=histogram_rows(result, grader.policy) if grader and has_probabilities(result) else [],
        histogram=histogram,
    )
