"""From the bytes of a request to its JSON members or its file, whatever the Content-Type claims."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from service import tables
from service.api.intake import json_body, json_kinds
from service.api.intake.fields import forms_of, lifted_fields
from service.api.requests import Request
from service.api.runtime.admission import Need
from service.domain.deadline import checkpoint
from service.errors import Unanswerable, Unreadable, Unsupported, quoted
from service.settings import MIB, Limits
from service.tables.counting import count_byte

GZIP = b"\x1f\x8b"
GZIP_RATIO = 1032  # the most that deflate can do
OBJECT = re.compile(rb"\s*\{")
MOST_PARTS = 64
LONGEST_FIELD = 1 << 16
PARSED_BYTES = 5  # the memory that parsing takes for each byte
# Parsing and checking take a time in proportion to the bytes, but for JSON's names and the query's items.
BRIEF_BYTES, BRIEF_NAMES, BRIEF_QUERY_BYTES = 1 << 18, 32, 1 << 10


class Incoming(NamedTuple):
    """What the work needs of an HTTP request. `body` is handed over once, so that it is freed when it has been read."""

    body: list[bytes]
    query: bytes
    content_type: str
    content_encoding: str
    accept: str


class File(NamedTuple):
    """Bytes for the table reader, and the charset that was declared for them."""

    data: bytes
    charset: str | None = None


class Contents(NamedTuple):
    """What a body held: JSON `members`, or a `file`; and any fields of a form."""

    members: dict[str, Any]
    file: File | None
    form: list[tuple[str, str]]


def _inflate(data: bytes, limits: Limits) -> Generator[Need, None, bytes]:
    # The size in the trailer is of no use: it can lie, and a file that was cut short ends in noise.
    yield Need(min(GZIP_RATIO * len(data), limits.max_body_bytes))
    inflated = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            while chunk := stream.read1(MIB):
                checkpoint()
                limits.require("max_body_bytes", inflated.tell() + len(chunk), "bytes after inflating")
                inflated.write(chunk)
    except (OSError, EOFError, zlib.error):
        raise Unreadable("invalid_gzip", "The gzip data is damaged or cut short. Send it with --data-binary.") from None
    return inflated.getvalue()


def _charset(content_type: str | bytes) -> str | None:
    return parse_options_header(content_type)[1].get(b"charset", b"").decode("latin-1") or None


@dataclass
class _Part:
    head: bytearray = field(default_factory=bytearray)
    pieces: list[memoryview] = field(default_factory=list)

    def header(self, name: bytes) -> bytes:
        lines = (line.partition(b":") for line in bytes(self.head).split(b"\n"))
        return next((value for key, _, value in lines if key.lower() == name), b"")


def _parts(data: bytes, boundary: bytes) -> list[_Part]:
    """The parts of a multipart body, kept in memory: nothing is spooled to disk."""
    parts: list[_Part] = []
    ended = []

    def begin() -> None:
        if len(parts) == MOST_PARTS:
            raise Unanswerable("too_many_parts", f"A form may have {MOST_PARTS} parts: one file, and options.")
        parts.append(_Part())

    try:
        parser = MultipartParser(
            boundary,
            {
                "on_part_begin": begin,
                "on_header_field": lambda text, start, end: parts[-1].head.extend(text[start:end] + b":"),
                "on_header_value": lambda text, start, end: parts[-1].head.extend(text[start:end]),
                "on_header_end": lambda: parts[-1].head.extend(b"\n"),
                "on_part_data": lambda text, start, end: parts[-1].pieces.append(memoryview(text)[start:end]),
                "on_end": lambda: ended.append(True),
            },
        )
        parser.write(data)
    except FormParserError:
        ended.clear()
    if not ended:
        raise Unreadable("invalid_multipart", "The multipart body is malformed. Let curl build it: -F file=@FILE.")
    return parts


def _split_form(data: bytes, content_type: str) -> tuple[File, list[tuple[str, str]]]:
    files, fields = [], []
    for part in _parts(data, parse_options_header(content_type)[1].get(b"boundary", b"")):
        disposition, content = parse_options_header(part.header(b"content-disposition"))[1], b"".join(part.pieces)
        name = disposition.get(b"name", b"").decode(errors="replace")
        if b"filename" in disposition or name == "file" or len(content) > LONGEST_FIELD:
            files.append(File(content, _charset(part.header(b"content-type")) or _charset(content_type)))
        else:
            fields.append((name, content.decode(errors="replace")))
    if len(files) > 1:
        raise Unanswerable("several_files", f"The form has {len(files)} files. Send one in each request.")
    return files[0] if files else File(b""), fields


def _json_in_utf8(file: File) -> File:
    """JSON in another encoding is converted. Any other file is left to the reader."""
    detected = json.detect_encoding(file.data)  # from a byte-order mark or zero bytes, as json.loads does
    charset = file.charset if detected == "utf-8" else detected
    if charset is None or charset.lower() == "utf-8":
        return file
    if not file.data[:64].decode(detected, "ignore").lstrip().startswith(("{", "[")):
        return file
    return File(tables.as_utf8(file.data, charset)[0])


def _is_brief(incoming: Incoming, file: File) -> bool:
    if len(file.data) > BRIEF_BYTES or len(incoming.query) > BRIEF_QUERY_BYTES:
        return False
    return count_byte(file.data, b":") <= BRIEF_NAMES


def decode(incoming: Incoming, model: type[Request], limits: Limits) -> Generator[Need, None, Contents]:
    """Undo gzip and multipart, and parse a JSON request."""
    encoding, content_type = incoming.content_encoding, incoming.content_type
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        raise Unsupported("unsupported_encoding", f"Content-Encoding {quoted(encoding)} is not read; gzip is.")
    file = File(incoming.body.pop(), _charset(content_type) if ";" in content_type else None)
    form: list[tuple[str, str]] = []
    is_packed = file.data.startswith(GZIP) or (len(file.data) > 0 and "gzip" in encoding)
    is_form = content_type.lower().startswith("multipart/form-data")
    if is_packed:
        file = File((yield from _inflate(file.data, limits)), file.charset)
    yield Need(len(file.data) * PARSED_BYTES, is_brief=not (is_packed or is_form) and _is_brief(incoming, file))
    if is_form:
        file, form = _split_form(file.data, content_type)
        if file.data.startswith(GZIP):
            file = File((yield from _inflate(file.data, limits)), file.charset)
            yield Need(len(file.data) * PARSED_BYTES)
    file = _json_in_utf8(file)
    if not file.data or file.data.isspace():
        return Contents({}, None, form)
    if "series" not in forms_of(model):
        if not OBJECT.match(file.data):
            raise Unreadable("invalid_json", 'This route takes a JSON object, such as {"model": {"ar": [0.6]}}.')
    elif not json_kinds.is_request(file.data, forms_of(model), limits):
        return Contents({}, file, form)
    members = json_body.parse(file.data, lifted_fields(model), limits)
    json_kinds.unpair(members)
    return Contents(members, None, form)
