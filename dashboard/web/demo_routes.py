"""Outline the lesions of the demo's photograph. That takes too long for a slider to wait for it."""

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from posterior_pole.dashboard.components.stage.controls import Controls
from posterior_pole.dashboard.state.preload import join_imports
from posterior_pole.errors import PosteriorPoleError

OUTLINES = "demo-outlines"


def demo_outlines(request: Request) -> Response:
    try:
        controls = Controls.model_validate_json(request.query_params["controls"])
    except KeyError, ValueError:
        return PlainTextResponse("These are not the demo's controls.", 400)
    join_imports()
    from posterior_pole.dashboard.components.outlines.outlines import describe_outlines  # These need PyTorch.
    from posterior_pole.demo.scene import shared_scene_grader

    try:
        scene = shared_scene_grader().scene(controls.photograph.file, controls.alterations)
        return JSONResponse(describe_outlines(shared_scene_grader().lesions(scene)))
    except PosteriorPoleError as error:
        return JSONResponse({"error": str(error)})


DEMO_ROUTES = [Route(f"/{OUTLINES}", demo_outlines)]
