"""Middleware that sends large text replies in gzip, to a client that takes it.

Starlette's own ignores `gzip;q=0`, and its zlib takes three times as long as ISA-L does. Most clients ask for gzip
without being told to, so that time is added to nearly every large reply.
"""

import asyncio
from functools import lru_cache

from isal import isal_zlib
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.api.output.negotiation import preferred

LEAST_BYTES = 4096  # under a few packets nothing is gained
BRIEF_BYTES = 1 << 18  # about a millisecond's work, which the event loop may do
GZIP_FRAMING = 31
TEXT = ("text/", "application/json", "image/svg+xml")


@lru_cache(maxsize=64)
def _takes_gzip(header: bytes) -> bool:
    return preferred(header.decode("latin-1"), {"gzip": "gzip", "identity": "identity"}) == "gzip"


def _is_worth_it(start: Message) -> bool:
    headers = MutableHeaders(scope=start)
    if start["status"] != 200 or int(headers.get("content-length", 0)) < LEAST_BYTES:
        return False
    return headers.get("content-type", "").startswith(TEXT) and "content-encoding" not in headers


class _Compressing:
    """Stands in for `send` during one reply."""

    def __init__(self, send: Send) -> None:
        self.send = send
        self.stream: isal_zlib.Compress | None = None

    async def __call__(self, message: Message) -> None:
        if message["type"] == "http.response.start" and _is_worth_it(message):
            self.stream = isal_zlib.compressobj(wbits=GZIP_FRAMING)
            headers = MutableHeaders(scope=message)
            del headers["content-length"]
            headers["content-encoding"] = "gzip"
            headers.add_vary_header("accept-encoding")
        elif self.stream and message["type"] == "http.response.body":
            body, compress = message.get("body", b""), self.stream.compress
            packed = compress(body) if len(body) <= BRIEF_BYTES else await asyncio.to_thread(compress, body)
            message = {**message, "body": packed if message.get("more_body") else packed + self.stream.flush()}
        await self.send(message)


class Compression:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for name, value in scope.get("headers", ()):
            if name == b"accept-encoding" and _takes_gzip(value):
                send = _Compressing(send)
                break
        await self.app(scope, receive, send)
