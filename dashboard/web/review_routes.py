"""Answer the reading station without a run of the page: outlines, maps and the state of its form."""

from asyncio import FIRST_COMPLETED, Future, create_task, wait, wrap_future
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.review.open_visit import open_visit
from posterior_pole.clinic.store.settings import settings
from posterior_pole.dashboard.components.signoff_form.options import ENTRY_JSON, describe_entry
from posterior_pole.dashboard.state.preload import join_imports
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.web.outlines import outlines
from posterior_pole.dashboard.web.routes import CASES, ENTRIES, PRIVATE_HEADERS
from posterior_pole.errors import PosteriorPoleError
from posterior_pole.options import MAP_METHODS, Method

LARGEST_ENTRY = 1_000_000
"""In bytes. It is some ten thousand key presses on one visit."""
HIDDEN = "The visit is masked, is being graded again, or has been deleted."


async def case_outlines(request: Request) -> Response:
    case_id = request.path_params["case"]
    try:
        if not await run_in_threadpool(_unmasked_case, case_id):
            return PlainTextResponse(HIDDEN, 404)
        described = await _outlines_while_wanted(request, case_id)
    except PosteriorPoleError as error:
        return _answer({"error": str(error)})
    return _answer(described or {"error": "The photograph cannot be read."})


async def _outlines_while_wanted(request: Request, case_id: int) -> dict[str, object] | None:
    """Give up once the reviewer has moved on, or the next visit's outlines would queue behind these."""
    left = create_task(_until_disconnected(request))
    try:
        while not left.done():
            found = wrap_future(await run_in_threadpool(outlines, case_id))
            either: list[Future[Any]] = [found, left]
            await wait(either, return_when=FIRST_COMPLETED)
            if found.done() and not found.cancelled():  # Another tab may have given up on the same ones.
                return found.result()
            found.cancel()
        return None
    finally:
        left.cancel()


async def _until_disconnected(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def case_map(request: Request) -> Response:
    join_imports()
    from posterior_pole.clinic.grading.results import StoredResult, load_result  # These need PyTorch.
    from posterior_pole.dashboard.components.viewer.maps import describe_map

    query = request.query_params
    try:
        case = _unmasked_case(request.path_params["case"])
        if not isinstance(stored := case and load_result(store(), case), StoredResult):
            return PlainTextResponse(HIDDEN, 404)
        (map_method,) = (name for name in MAP_METHODS if name == query["map"])
        disagreement, method = query["kind"] == "disagreement", Method(query["method"])
        return _answer(describe_map(stored, disagreement, query["target"], method, map_method))
    except PosteriorPoleError as error:
        return _answer({"error": f"No map can be drawn. {error}"})
    except KeyError, ValueError:
        return PlainTextResponse("There is no such map.", 400)


async def entry(request: Request) -> Response:
    """Replay an entry's choices, and say how the form then looks. Nothing is stored."""
    try:
        if int(request.headers["content-length"]) > LARGEST_ENTRY:
            return PlainTextResponse("The entry is too long.", 413)
        sent = ENTRY_JSON.validate_json(await request.body())
        return _answer(await run_in_threadpool(lambda: describe_entry(sent, settings(store()).recall)))
    except KeyError, IndexError, ValueError:
        return PlainTextResponse("This is not an entry of the sign-off form.", 400)


def _unmasked_case(case_id: int) -> Case | None:
    opened = open_visit(store(), case_id) if case_id < 2**63 else None
    if opened is None or opened.answer is None:
        return None
    return next(case for case in opened.visit.cases if case.id == case_id)


def _answer(content: object) -> Response:
    return JSONResponse(content, headers=PRIVATE_HEADERS)


REVIEW_ROUTES = [
    Route(f"/{CASES}/{{case:int}}/outlines", case_outlines),
    Route(f"/{CASES}/{{case:int}}/map", case_map),
    Route(f"/{ENTRIES}", entry, methods=["POST"]),
]
