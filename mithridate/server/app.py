"""The endpoints."""

import asyncio
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any
from urllib.parse import unquote

import anyio
from fastapi import Depends, FastAPI, Header, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, Response
from fastapi.security import HTTPBearer
from starlette.routing import Route

from core.detection.results import Scored
from core.detection.verdicts import Rule
from core.errors import InputError
from core.texts.reading import read_upload
from core.texts.records import Document
from mithridate.output import as_record
from mithridate.report.writing import open_report
from mithridate.server.guard import Guard
from mithridate.server.limits import Limits
from mithridate.server.pages import page
from mithridate.server.schema import FILE_BODY, RESPONSES, Texts
from mithridate.server.scoring import ScoringQueue, StoppedError
from mithridate.tally import VerdictCount

_FILES_AT_ONCE = 2  # each may unpack to the limit
_SHAPE = 'Send {"texts": ["..."]}, with Content-Type: application/json.'
_NAME = "Percent-encoded. Its suffix gives the format. It isn't in the URL, which proxies log."


def build_app(
    queue: ScoringQueue,
    rule: Rule,
    provenance: Mapping[str, Any],
    token: str | None,
    limits: Limits,
) -> Guard:
    app = FastAPI(
        title="Mithridate",
        version="1",
        docs_url=None,  # FastAPI's own two pages load scripts from other sites
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={RequestValidationError: _invalid, Exception: _failed},
        # Only for the schema: the guard checks the token before any body is read.
        dependencies=[Depends(HTTPBearer(auto_error=False))] if token else [],
    )
    readers = anyio.CapacityLimiter(_FILES_AT_ONCE)

    async def answer(documents: Sequence[Document], request: Request) -> Response:
        try:
            scores = await asyncio.wrap_future(queue.submit([each.text for each in documents]))
        except StoppedError:
            raise HTTPException(503, "The server is stopping.") from None
        as_html = request.headers.get("accept", "").startswith("text/html")
        return await anyio.to_thread.run_sync(write, documents, scores, as_html)

    def write(documents: Sequence[Document], scores: list[Scored], as_html: bool) -> Response:
        tally = VerdictCount(rule)
        results = [
            tally.add(rule.judge(document.id, scored.of(document)))
            for document, scored in zip(documents, scores, strict=True)
        ]
        if not as_html:
            records = [as_record(each, provenance) for each in results]
            return _json({"results": records, "summary": str(tally)})
        with io.StringIO() as file, open_report(file, rule, provenance) as report:
            for document, result in zip(documents, results, strict=True):
                report.add(document, result)
            report.finish(str(tally), [])
            return HTMLResponse(file.getvalue())

    @app.post("/v1/detect", responses=RESPONSES, operation_id="detect")
    async def detect(body: Texts, request: Request) -> Response:
        """Say whether texts are machine-written, and which of their sentences."""
        ids = body.ids or map(str, range(len(body.texts)))
        return await answer(_within(limits, map(Document, ids, body.texts)), request)

    @app.post(
        "/v1/detect-file", responses=RESPONSES, operation_id="detect_file", openapi_extra=FILE_BODY
    )
    async def detect_file(
        file_name: Annotated[str, Header(description=_NAME)], request: Request
    ) -> Response:
        """The same for a document or a table, whose bytes are the body."""
        name, content = unquote(file_name.encode("latin-1")), await request.body()
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise HTTPException(422, "Send the file's own bytes, and not a form.")
        documents = await anyio.to_thread.run_sync(_read, name, content, limits, limiter=readers)
        return await answer(documents, request)

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def home() -> Response:
        return page("home.html", needs_token=bool(token), limits=limits)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return page("docs.html", needs_token=bool(token), limits=limits, api=app.openapi())

    paths = {route.path for route in app.routes if isinstance(route, Route)}
    return Guard(app, paths, token, limits)


def _read(name: str, content: bytes, limits: Limits) -> list[Document]:
    try:
        return _within(limits, read_upload(name, content, limits.unpacked_bytes))
    except InputError as error:  # which may quote a lone surrogate
        raise HTTPException(422, str(error).encode(errors="replace").decode()) from None


def _within(limits: Limits, documents: Iterable[Document]) -> list[Document]:
    """Reads no more of a table than it takes to refuse it."""
    taken, characters = [], 0
    for document in documents:
        taken.append(document)
        characters += len(document.id) + len(document.text)
        if len(taken) > limits.texts or characters > limits.characters:
            raise HTTPException(413, limits.too_large)
    return taken


def _json(content: object, status: int = 200) -> Response:
    """In ASCII, as the command line writes it: a lone surrogate has no UTF-8."""
    return Response(json.dumps(content), status, media_type="application/json")


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer would repeat the whole input."""
    first = error.errors()[0]
    where, *within = first["loc"]
    field = within[0] if within and isinstance(within[0], str) else where
    cure = _SHAPE if where == "body" else "Send it as a header."
    return _json({"detail": f"{field[:100]}: {first['msg']}. {cure}"}, 422)


async def _failed(request: Request, error: Exception) -> Response:
    return _json({"detail": "The server failed on this request. Its log says where."}, 500)
