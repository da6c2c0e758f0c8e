"""Middleware for what happens around every request: its id, the log line and the metrics."""

import random
import re
import time
from functools import cache

from prometheus_client import Counter, Histogram
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service import logs
from service.api.problems import problem, respond
from service.api.runtime import metrics

REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")
METHODS = frozenset(("GET", "HEAD", "POST", "OPTIONS"))
LOWEST_LOGGED_STATUS = {"info": 0, "warning": 400, "error": 500}


@cache
def _meters(route: str, status: int) -> tuple[Counter, Histogram]:
    return metrics.REQUESTS.labels(route, status), metrics.DURATION.labels(route)


def _request_id(scope: Scope) -> bytes:
    offered: bytes = dict(scope["headers"]).get(b"x-request-id", b"")
    return offered if REQUEST_ID.fullmatch(offered) else random.randbytes(8).hex().encode()


class Gateway:
    def __init__(self, app: ASGIApp, log_level: str) -> None:
        self.app = app
        self.lowest_logged = LOWEST_LOGGED_STATUS[log_level]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started, request_id = time.perf_counter(), _request_id(scope)
        status, failure = 0, {}

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                marks = (b"x-request-id", request_id), (b"x-content-type-options", b"nosniff")
                message["headers"] = [*message["headers"], *marks]
            await send(message)

        try:
            await self.app(scope, receive, send_marked)
        except Exception as error:
            # It goes no further, because the server would log its message, which may quote the data.
            failure = logs.describe(error)
            if not status:
                detail = f"The service failed on this request, which is its own fault. Quote {request_id.decode()}."
                await respond(problem(500, "internal_error", detail))(scope, receive, send_marked)
        finally:
            self._record(scope, request_id.decode(), status, time.perf_counter() - started, failure)

    def _record(self, scope: Scope, request_id: str, status: int, seconds: float, failure: dict[str, object]) -> None:
        # Paths and methods are the client's text, so only known ones reach a label or a log.
        matched = scope.get("route")
        route = matched.path if isinstance(matched, Route) else "other"
        count, duration = _meters(route, status)
        count.inc()
        duration.observe(seconds)
        if status >= self.lowest_logged or failure:
            logs.write(
                "error" if failure else "info",
                "request",
                request_id=request_id,
                method=scope["method"] if scope["method"] in METHODS else "other",
                route=route,
                status=status,
                milliseconds=round(seconds * 1000, 2),
                **failure,
            )
