"""The page, and the calls that it makes: POST /api/RUN/VIEW, with a Query as the body."""

import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError
from pydantic_core import to_json

from discover.dashboard import course, details, maps
from discover.dashboard.address import Door
from discover.dashboard.guard import add_headers, guard
from discover.dashboard.lineage import lineage
from discover.dashboard.pictures import Painter
from discover.dashboard.query import Query
from discover.dashboard.viewed import Viewed
from discover.errors import UserError

STATIC = Path(__file__).with_name("static")
_VIEWS: dict[str, Callable[[Viewed, Query], Any]] = {
    view.__name__: view
    for view in (
        *(course.progress, course.islands, course.notes, course.questions, course.spending),
        *(lineage, maps.grid, maps.front, details.program, details.event),
    )
}


@contextlib.asynccontextmanager
async def serving(runs: Sequence[Viewed], door: Door) -> AsyncIterator[None]:
    painter = Painter()

    async def names(_: web.Request) -> web.Response:
        return _json([run.folder.path.absolute().name for run in runs])

    async def call(request: web.Request) -> web.Response:
        if (number := int(request.match_info["run"])) >= len(runs):
            raise web.HTTPNotFound(text="There is no such run.")
        try:
            query = Query.model_validate_json(await request.read())
        except ValidationError as error:
            raise UserError(f"Cannot take this request: {error.errors()[0]['msg']}.") from None
        try:
            return await _answer(runs[number], request.match_info["view"], query, painter)
        except OSError as error:
            raise UserError(f"Cannot read the run: {error}") from None

    app = web.Application(middlewares=[guard(door)])
    app.on_response_prepare.append(add_headers)
    app.add_routes([web.post("/api/runs", names), web.post(r"/api/{run:\d{1,6}}/{view}", call)])
    app.add_routes([web.get("/", _file(STATIC / "index.html")), web.get("/plotly.js", _file(_plotly()))])
    app.add_routes([web.static("/static", STATIC)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.SockSite(runner, door.listener).start()
        yield
    finally:
        await runner.cleanup()
        await painter.close()


async def _answer(run: Viewed, view: str, query: Query, painter: Painter) -> web.Response:
    if view in _VIEWS:
        return _json(_VIEWS[view](run, query))
    if view == "state":
        return _json({"read": await run.follow()} | course.state(run))
    if view == "picture":
        picture = await painter.picture(run, details.program_of(run, query.id))
        return web.Response(body=picture, content_type="image/png")
    if view == "feedback":
        run.steer(query.text)
    elif view == "summary":
        await run.summarise(details.program_of(run, query.id).id)
    else:
        raise web.HTTPNotFound(text="There is no such view.")
    return _json({})


def _json(data: Any) -> web.Response:
    body = to_json(data, inf_nan_mode="null", fallback=lambda values: values.tolist())
    return web.Response(body=body, content_type="application/json")


def _file(path: Path) -> Handler:
    async def send(_: web.Request) -> web.FileResponse:
        return web.FileResponse(path)

    return send


def _plotly() -> Path:
    """The Python package is there for this file alone, and is never imported."""
    if not ((spec := find_spec("plotly")) and spec.origin):
        raise UserError("The dashboard needs plotly. Install discover again, to get its new dependencies.")
    return Path(spec.origin).with_name("package_data") / "plotly.min.js"
