"""What happens around every request: its id, the key check, the log line and the metrics."""

import hashlib
import hmac
import os
import re
import time
from functools import cache
from typing import Any

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service import logs
from service.api.problems import Unauthorized, problem, problem_of, respond, respond_to_routing
from service.api.runtime import metrics
from service.settings import Settings

REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")
METHODS = frozenset(("GET", "HEAD", "POST", "OPTIONS"))
NO_KEY = Unauthorized("unauthorized", "The key is missing or wrong. Send the header Authorization: Bearer KEY.")


@cache
def _meters(route: str, status: int) -> tuple[Any, Any]:
    return metrics.REQUESTS.labels(route, status), metrics.DURATION.labels(route)


class Gateway:
    def __init__(self, app: ASGIApp, settings: Settings, routes: frozenset[str]) -> None:
        self.app, self.routes = app, routes
        self.digests = [hashlib.sha256(key.encode()).digest() for key in settings.api_keys]
        self.lowest_logged = {"info": 0, "warning": 400, "error": 500}[settings.log_level]

    def _is_authorized(self, header: bytes) -> bool:
        # Digests have one length, and every key is compared, so the time taken says nothing of any key.
        scheme, _, key = header.partition(b" ")
        digest = hashlib.sha256(key.strip()).digest()
        return sum(hmac.compare_digest(digest, known) for known in self.digests) > 0 and scheme.lower() == b"bearer"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, headers, path = time.perf_counter(), dict(scope["headers"]), scope["path"]
        offered = headers.get(b"x-request-id")
        request_id = offered if offered and REQUEST_ID.fullmatch(offered) else os.urandom(8).hex().encode()
        status, failure = 0, {}

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", request_id),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        try:
            if self.digests and path.startswith("/v1") and not self._is_authorized(headers.get(b"authorization", b"")):
                await respond(problem_of(NO_KEY))(scope, receive, send_marked)
            else:
                await self.app(scope, receive, send_marked)
        except HTTPException as error:
            await respond_to_routing(error)(scope, receive, send_marked)
        except Exception as error:
            failure = logs.describe(error)
            if not status:
                detail = (
                    f"The service failed on this request, which is a fault of its own. Quote {request_id.decode()}."
                )
                await respond(problem(500, "internal_error", detail))(scope, receive, send_marked)
        finally:
            # Paths and methods are the client's text, so only known ones reach a label or a log.
            route, seconds = path if path in self.routes else "other", time.perf_counter() - started
            count, duration = _meters(route, status)
            count.inc()
            duration.observe(seconds)
            if status >= self.lowest_logged or failure:
                logs.write(
                    "error" if failure else "info",
                    "request",
                    request_id=request_id.decode(),
                    method=scope["method"] if scope["method"] in METHODS else "other",
                    route=route,
                    status=status,
                    milliseconds=round(seconds * 1000, 2),
                    **failure,
                )
        return None
