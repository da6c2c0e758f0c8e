"""Middleware that lets a client finish sending a body that has been refused.

Closing a connection with bytes unread resets it, and a client that sends everything before it reads, as Python's
urllib does, then loses the reply (RFC 9112, 9.6). On a kept-alive connection the server discards the rest itself.
"""

import asyncio
import contextlib

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.settings import Limits


def _will_close(scope: Scope) -> bool:
    connection = dict(scope["headers"]).get(b"connection", b"")
    return scope["http_version"] == "1.0" or b"close" in connection.lower()


class Linger:
    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self.app, self.limits = app, limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not _will_close(scope):
            await self.app(scope, receive, send)
            return
        more_body, status = True, 0

        async def receive_noted() -> Message:
            nonlocal more_body
            message = await receive()
            more_body = message.get("more_body", False)
            return message

        async def send_then_linger(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            is_last = message["type"] == "http.response.body" and not message.get("more_body")
            if not (is_last and more_body and status >= 400 and status != 408):  # after a 408, no more is coming
                await send(message)
                return
            await send({**message, "more_body": True})
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self.limits.upload_seconds):
                    while more_body:
                        await asyncio.wait_for(receive_noted(), self.limits.upload_stall_seconds)
            await send({"type": "http.response.body"})

        await self.app(scope, receive_noted, send_then_linger)
