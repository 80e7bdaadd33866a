"""What a request must pass before the application sees it, and all that is logged of it."""

import asyncio
import secrets
import time
import traceback
from collections.abc import Collection
from urllib.parse import urlsplit

import anyio
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mithridate.server.address import is_loopback
from mithridate.server.limits import Limits
from orchestration.progress import say

_READING = ("GET", "HEAD")  # which get only the pages and the schema, and so need no token
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Guard:
    def __init__(
        self, app: ASGIApp, paths: Collection[str], token: str | None, limits: Limits
    ) -> None:
        self._app, self._paths, self._token, self._limits = app, paths, token, limits
        self._bodies: dict[object, bytearray] = {}  # of the requests under way

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, status = time.monotonic(), 0

        async def answer(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope, receive)
        try:
            self._check_host(request.headers)
            if request.method in _READING:
                await self._app(scope, receive, answer)
            else:
                self._check_sender(request.headers)
                await self._admit(request, answer)
        except HTTPException as refusal:
            response = JSONResponse(
                {"detail": refusal.detail}, refusal.status_code, refusal.headers
            )
            await response(scope, receive, answer)
        except ClientDisconnect:
            pass
        except Exception as error:  # the application has answered 500
            # Where it was raised, but not its message, which may quote a text.
            say("".join([*traceback.format_tb(error.__traceback__), type(error).__name__]))
        # An unknown path may hold anything.
        what = scope["path"] if scope["path"] in self._paths else "(another path)"
        outcome = f"{status or 'dropped'} in {time.monotonic() - began:.2f} s"
        say(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {what} {outcome}")

    def _check_host(self, headers: Headers) -> None:
        """Another site can point its own name at loopback, but it can't know a token."""
        try:
            name = urlsplit(f"//{headers.get('host', '')}").hostname or ""
        except ValueError:
            name = ""
        if not self._token and not is_loopback(name):
            raise HTTPException(400, "Without a token, this server answers only as localhost.")

    def _check_sender(self, headers: Headers) -> None:
        # Browsers send the first only to loopback or over TLS. Other programs send neither.
        site, origin = headers.get("sec-fetch-site"), headers.get("origin")
        is_ours = origin is None or origin.partition("://")[2] == headers.get("host")
        if not (site in ("same-origin", "none") if site else is_ours):
            raise HTTPException(403, "Another site's page may not post to this server.")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self._token and not (
            scheme.lower() == "bearer"
            and secrets.compare_digest(given.encode(), self._token.encode())
        ):
            raise HTTPException(
                401, "The token is missing or wrong.", {"WWW-Authenticate": "Bearer"}
            )

    async def _admit(self, request: Request, send: Send) -> None:
        self._check_size(int(request.headers.get("content-length", 0)))
        if len(self._bodies) >= self._limits.requests:
            raise self._busy()
        body = self._bodies[id(request)] = bytearray()
        try:
            await self._read(request, body)
            await self._pass_on(request, body, send)
        finally:
            del self._bodies[id(request)]

    async def _read(self, request: Request, body: bytearray) -> None:
        limits, now = self._limits, asyncio.get_running_loop().time
        began = now()
        try:
            async with asyncio.timeout(limits.patience) as deadline:
                async for part in request.stream():
                    body += part
                    self._check_size(len(body))
                    if sum(map(len, self._bodies.values())) > limits.held_bytes:
                        raise self._busy()
                    earned = began + len(body) / limits.slowest
                    deadline.reschedule(min(earned, now()) + limits.patience)
        except TimeoutError:
            raise HTTPException(
                408, "The request arrived too slowly.", {"Connection": "close"}
            ) from None

    async def _pass_on(self, request: Request, body: bytearray, send: Send) -> None:
        """For as long as its client stays."""

        async def replay() -> Message:
            return {"type": "http.request", "body": bytes(body)}

        async def watch(work: anyio.CancelScope) -> None:
            while (await request.receive())["type"] != "http.disconnect":
                pass
            work.cancel()

        with anyio.CancelScope() as work:
            watcher = asyncio.create_task(watch(work))
            try:
                await self._app(request.scope, replay, send)
            finally:
                watcher.cancel()

    def _check_size(self, size: int) -> None:
        if size > self._limits.body_bytes:
            raise HTTPException(413, self._limits.too_large)

    def _busy(self) -> HTTPException:
        headers = {"Retry-After": str(self._limits.retry_seconds)}
        return HTTPException(429, "The server is busy. Try again in a moment.", headers)
