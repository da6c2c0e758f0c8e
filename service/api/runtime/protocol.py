"""uvicorn's HTTP/1.1 protocol, adjusted for what real clients send."""

import re
from urllib.parse import quote_from_bytes

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from service.api.problems import MEDIA_TYPE, problem
from service.render.json import to_json

LONGEST_HEAD = 1 << 16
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


class Protocol(HttpToolsProtocol):
    between_requests = True
    head_bytes: int | None = None  # while a request's head is arriving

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
        detail = "The request is not valid HTTP/1.1, or its URL and headers pass 64 KiB. Put long options in the body."
        body = to_json(problem(400, "invalid_http", detail))
        head = f"HTTP/1.1 400 Bad Request\r\ncontent-type: {MEDIA_TYPE}\r\ncontent-length: {len(body)}\r\n"
        self.transport.write(f"{head}connection: close\r\n\r\n".encode() + body)
        self.transport.close()
