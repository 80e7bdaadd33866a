"""HTTP in a thread of its own, so that Ctrl-C reaches the scoring in the main one at once."""

import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import uvicorn

from core.detection.method import Method
from core.detection.verdicts import Rule
from mithridate.server.app import build_app
from mithridate.server.limits import Limits
from mithridate.server.scoring import ScoringQueue

_SECONDS_TO_STOP = 2


@contextmanager
def serving(
    listener: socket.socket,
    method: Method,
    rule: Rule,
    provenance: Mapping[str, Any],
    token: str | None,
    limits: Limits,
) -> Iterator[ScoringQueue]:
    """Requests are taken during the block, and answered while the queue's `work` runs."""
    queue = ScoringQueue(method)
    config = uvicorn.Config(
        build_app(queue, rule, provenance, token, limits),
        loop="asyncio",
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_STOP,
    )
    server = uvicorn.Server(config)

    def run() -> None:
        try:
            server.run([listener])
        finally:
            queue.close()

    thread = threading.Thread(target=run, name="http", daemon=True)
    thread.start()
    try:
        yield queue
    finally:
        queue.close()
        server.should_exit = True
        thread.join(_SECONDS_TO_STOP + 1)
