"""Taking a body in and handing a reply out, within limits of size and time and a budget of memory."""

import asyncio
import io
from typing import cast

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from service.api.problems import Stalled
from service.api.runtime.lanes import busy
from service.errors import Unreadable
from service.settings import MIB, Limits

SMALL = 1 << 16  # a body up to this size is always taken in, so that large ones cannot crowd it out


class Transit:
    """The bytes of bodies and replies that a worker holds."""

    def __init__(self, budget: int, limits: Limits) -> None:
        self.budget, self.limits, self.held = max(budget, limits.max_body_bytes), limits, 0
        self.due: dict[asyncio.Task[None], float] = {}
        self.watching: asyncio.AbstractEventLoop | None = None

    def _check(self, size: int, more: int) -> None:
        self.limits.require("max_body_bytes", size, "bytes in the body")
        if size > SMALL and self.held + more > self.budget:
            raise busy()

    def _sweep(self) -> None:
        """Stop the uploads that are overdue. One timer for all is much cheaper than one for each chunk."""
        loop = asyncio.get_running_loop()
        for task, due in list(self.due.items()):
            if due < loop.time():
                del self.due[task]
                task.cancel()
        self.watching = loop if self.due else None
        if self.watching:
            loop.call_later(self.limits.upload_stall_seconds / 10, self._sweep)

    async def receive(self, receive: Receive, declared: int) -> bytes:
        """The whole body. Its length stays counted in `held` until the caller takes it off."""
        self._check(declared, declared)
        loop, body, limits = asyncio.get_running_loop(), io.BytesIO(), self.limits
        task, last_moment = cast("asyncio.Task[None]", asyncio.current_task()), loop.time() + limits.upload_seconds
        try:
            while True:
                self.due[task] = min(loop.time() + limits.upload_stall_seconds, last_moment)
                if self.watching is not loop:
                    self._sweep()
                message = await receive()
                if message["type"] != "http.request":
                    raise Unreadable("incomplete_body", "The connection closed before the body was complete.")
                chunk = message.get("body", b"")
                self._check(body.tell() + len(chunk), len(chunk))
                self.held += body.write(chunk)
                if not message.get("more_body"):
                    return body.getvalue()
        except BaseException:
            self.held -= body.tell()
            if task in self.due:
                raise
            task.uncancel()
            raise Stalled(
                "upload_stalled",
                f"The body stopped arriving. The limits are upload_stall_seconds, {limits.upload_stall_seconds:g}, "
                f"and upload_seconds, {limits.upload_seconds:g}.",
            ) from None
        finally:
            self.due.pop(task, None)

    def reply(self, content: bytes, media_type: str) -> Response:
        if len(content) <= MIB:
            return Response(content, media_type=media_type)
        return PacedResponse(content, media_type, self)


class PacedResponse(Response):
    """A large reply, sent no faster than it is read, and dropped if the client stops reading."""

    def __init__(self, content: bytes, media_type: str, transit: Transit) -> None:
        super().__init__(content, media_type=media_type)
        self.transit = transit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        content, transit = memoryview(self.body), self.transit
        transit.held += len(content)
        try:
            await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
            async with asyncio.timeout(transit.limits.upload_seconds):
                for start in range(0, len(content), MIB):
                    more = start + MIB < len(content)
                    await send({"type": "http.response.body", "body": content[start : start + MIB], "more_body": more})
        except TimeoutError:
            pass  # the server closes a connection whose reply is unfinished
        finally:
            transit.held -= len(content)
