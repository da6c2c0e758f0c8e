"""What is built on parts of uvicorn that it does not document: its HTTP protocol and its supervisor.

pyproject.toml bounds uvicorn's version for this file's sake, and tests/test_server.py covers each override.
"""

import asyncio
import re
import socket
from collections.abc import Callable
from typing import Any, cast
from urllib.parse import quote_from_bytes

from uvicorn.config import STARTUP_FAILURE, Config
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.supervisors import Multiprocess

__all__ = ["STARTUP_FAILURE", "Protocol", "Supervisor"]

LONGEST_HEAD = 1 << 16
LONGEST_COALESCED = 1 << 16
UPGRADE = re.compile(rb"\r\nupgrade:[^\r]*", re.IGNORECASE)
NOT_ASCII = re.compile(rb"[\x80-\xff]+")


def _tidied(data: bytes) -> bytes:
    """The start of a request, without two things that the parser stumbles on.

    curl sends a query's accented letters unescaped. Java's client, like `curl --http2`, offers an upgrade that may be
    ignored, but the parser then drops the body.
    """
    end = data.find(b"\r\n\r\n", 0, LONGEST_HEAD)
    head = data[: max(end, 0)]
    if head.isascii() and b"upgrade:" not in head.lower():
        return data
    line, newline, headers = UPGRADE.sub(b"", head).partition(b"\r\n")
    return NOT_ASCII.sub(lambda run: quote_from_bytes(run[0]).encode(), line) + newline + headers + data[end:]


class _Coalescing:
    """A transport that sends small writes together, once the event loop's turn is over.

    uvicorn writes a reply's head and body apart, and a second packet costs a small request an eighth of its time.
    """

    def __init__(self, transport: asyncio.Transport) -> None:
        self.transport, self.is_closing = transport, transport.is_closing
        self.call_soon = asyncio.get_running_loop().call_soon
        self.pending = b""

    def write(self, data: bytes) -> None:
        if len(self.pending) + len(data) > LONGEST_COALESCED:
            self.flush()
            self.transport.write(data)
            return
        if not self.pending:
            self.call_soon(self.flush)
        self.pending += data

    def flush(self) -> None:
        if self.pending and not self.is_closing():
            self.transport.write(self.pending)
        self.pending = b""

    def close(self) -> None:
        self.flush()
        self.transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.transport, name)


class Protocol(HttpToolsProtocol):
    """HTTP/1.1 as real clients send it, with a bound on the head, and a problem document when it is not HTTP."""

    between_requests = True
    head_bytes: int | None = None  # while a request's head is arriving

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = cast("asyncio.Transport", _Coalescing(transport))

    def data_received(self, data: bytes) -> None:
        if self.head_bytes is not None:  # not counted where a head starts, as that may follow the last body's end
            self.head_bytes += len(data)
        super().data_received(_tidied(data) if self.between_requests else data)
        if (self.head_bytes or 0) > LONGEST_HEAD and not self.transport.is_closing():
            self.send_400_response("")

    def on_message_begin(self) -> None:
        self.between_requests, self.head_bytes = False, 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self.head_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self.between_requests = True
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        # The supervisor imports this file too, and must not load what only its workers need.
        from service.api.problems import MEDIA_TYPE, problem
        from service.render.json import to_json

        detail = "The request is not valid HTTP/1.1, or its URL and headers pass 64 KiB. Put long options in the body."
        body = to_json(problem(400, "invalid_http", detail))
        head = f"HTTP/1.1 400 Bad Request\r\ncontent-type: {MEDIA_TYPE}\r\ncontent-length: {len(body)}\r\n"
        self.transport.write(f"{head}connection: close\r\n\r\n".encode() + body)
        self.transport.close()


class Supervisor(Multiprocess):
    """uvicorn's supervisor, which `uvicorn.run` would not start for a lone worker."""

    def __init__(self, config: Config, listener: socket.socket, on_death: Callable[[int], None]) -> None:
        super().__init__(config, [listener])
        self.on_death = on_death

    def keep_subprocess_alive(self) -> None:
        before = list(self.processes)
        for worker in before:
            # While this end is open here too, a worker that is killed during a health check is waited for in vain.
            worker.child_conn.close()
        super().keep_subprocess_alive()
        for worker in before:
            if worker.pid and worker.exitcode is not None:
                self.on_death(worker.pid)

    @property
    def has_failed(self) -> bool:
        """Whether it stopped because a worker could not start."""
        return any(worker.exitcode == STARTUP_FAILURE for worker in self.processes)
