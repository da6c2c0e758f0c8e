"""From the bytes of a request to its JSON members or its file, whatever the Content-Type claims."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Collection, Generator
from difflib import get_close_matches
from typing import Any, NamedTuple

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from service.api import json_body
from service.api.runtime.admission import Cost
from service.domain.deadline import checkpoint
from service.errors import Unanswerable, Unreadable, Unsupported, quoted
from service.settings import Limits

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
OBJECT = re.compile(rb"\s*\{")
FLAT_ARRAY = re.compile(rb'\s*\[\s*(?:[-+.\d"\]]|null|true|false|NaN|Infinity|None|nan)')
FIRST_NAME = re.compile(rb'\s*\{\s*"([^"]*)"')
NEXT_RECORD = re.compile(rb"\}[ \t\r]*\n\{")
MOST_PARTS = 64
LONGEST_FIELD = 1 << 16


class Body(NamedTuple):
    """What a body held: JSON `members`, or a `file` for the table reader; and any fields of a form."""

    members: dict[str, Any]
    file: bytes | None
    form: list[tuple[str, str]]


def _inflate(data: bytes, limits: Limits) -> Generator[Cost, None, bytes]:
    # The trailer's size refuses an honest giant at once. It can lie, so the stream is bounded too.
    claimed = int.from_bytes(data[-4:], "little")
    plausible = claimed <= 1032 * len(data)  # the most that deflate can do; a cut file ends in noise
    limits.require("max_body_bytes", claimed * plausible, "bytes after inflating")
    bound = min(1032 * len(data), limits.max_body_bytes)
    yield Cost(max(claimed * plausible * 5e-9, 0.005), bound)
    inflated = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            while chunk := stream.read(1 << 20):
                checkpoint()
                limits.require("max_body_bytes", inflated.tell() + len(chunk), "bytes after inflating")
                inflated.write(chunk)
    except (OSError, EOFError, zlib.error):
        raise Unreadable("invalid_gzip", "The gzip data is damaged or cut short. Send it with --data-binary.") from None
    return inflated.getvalue()


class _Form:
    """The parts of a multipart body, kept in memory: nothing is spooled to disk."""

    def __init__(self, data: bytes, boundary: bytes) -> None:
        self.parts: list[tuple[bytearray, list[memoryview]]] = []
        self.ended = False
        try:
            MultipartParser(
                boundary,
                {
                    "on_part_begin": self.begin,
                    "on_header_value": lambda text, start, end: self.parts[-1][0].extend(text[start:end]),
                    "on_header_end": lambda: self.parts[-1][0].extend(b"\n"),
                    "on_part_data": lambda text, start, end: self.parts[-1][1].append(memoryview(text)[start:end]),
                    "on_end": lambda: setattr(self, "ended", True),
                },
            ).write(data)
        except FormParserError:
            self.ended = False
        if not self.ended:
            raise Unreadable("invalid_multipart", "The multipart body is malformed. Let curl build it: -F file=@FILE.")

    def begin(self) -> None:
        if len(self.parts) == MOST_PARTS:
            raise Unanswerable("too_many_parts", f"A form may have {MOST_PARTS} parts: one file, and options.")
        self.parts.append((bytearray(), []))


def _split_form(data: bytes, content_type: str) -> tuple[bytes, list[tuple[str, str]]]:
    files, fields = [], []
    for headers, pieces in _Form(data, parse_options_header(content_type)[1].get(b"boundary", b"")).parts:
        line = next((line for line in bytes(headers).split(b"\n") if line.lower().startswith(b"form-data")), b"")
        disposition, content = parse_options_header(line)[1], b"".join(pieces)
        name = disposition.get(b"name", b"").decode(errors="replace")
        if b"filename" in disposition or name == "file" or len(content) > LONGEST_FIELD:
            files.append(content)
        else:
            fields.append((name, content.decode(errors="replace")))
    if len(files) > 1:
        raise Unanswerable("several_files", f"The form has {len(files)} files. Send one in each request.")
    return b"".join(files), fields


def _is_request(data: bytes, names: Collection[str], limits: Limits) -> bool:
    """Whether a JSON object is a request rather than a table, such as a Prometheus reply or lines of records."""
    first = FIRST_NAME.match(data)
    if first is None:
        return True
    if NEXT_RECORD.search(data, 0, 4096):
        return False
    if first[1].decode(errors="replace") in names:
        return True
    heads = data[:4096] + data[-4096:]
    found = {name.decode(errors="replace") for name in re.findall(rb'"(\w+)"\s*:', heads)}
    # A misspelt `series` is to be told so, not read as a table's column.
    names = {*names, *get_close_matches("series", found, cutoff=0.8)}
    if found.isdisjoint(names) and b'"series"' not in data:
        return False
    return json_body.has_any(data, names, limits)


def decode(
    data: bytes, content_type: str, content_encoding: str, names: Collection[str] | None, limits: Limits
) -> Generator[Cost, None, Body]:
    """Undo gzip and multipart, and parse a JSON request. `names` tell one from a table; None if no table is taken."""
    if content_encoding not in ("", "identity", "gzip", "x-gzip"):
        raise Unsupported("unsupported_encoding", f"Content-Encoding {quoted(content_encoding)} is not read; gzip is.")
    if data.startswith(GZIP) or (data and "gzip" in content_encoding):
        data = yield from _inflate(data, limits)
    yield Cost(len(data) * 5e-9, len(data) * 5)
    form: list[tuple[str, str]] = []
    if content_type[:19].lower() == "multipart/form-data":
        data, form = _split_form(data, content_type)
        if data.startswith(GZIP):
            data = yield from _inflate(data, limits)
            yield Cost(len(data) * 5e-9, len(data) * 5)
    encoding = json.detect_encoding(data)  # as json.loads reads bytes
    if encoding != "utf-8" and data[:64].decode(encoding, "ignore").lstrip().startswith(("{", "[")):
        data = data.decode(encoding, "replace").encode()
    if not data or data.isspace():
        return Body({}, None, form)
    if names is None:
        if not OBJECT.match(data):
            raise Unreadable("invalid_json", 'This route takes a JSON object, such as {"model": {"ar": [0.6]}}.')
    elif not (FLAT_ARRAY.match(data) or (OBJECT.match(data) and _is_request(data, names, limits))):
        return Body({}, data, form)
    return Body(json_body.parse(data, limits), None, form)


def reading_cost(file: bytes) -> Cost:
    """What the table reader may need. A workbook is compressed, and slow to parse."""
    if file.startswith(ZIP):
        return Cost(max(len(file) * 3e-7, 0.005), len(file) * 40)
    return Cost(5e-4 + len(file) * 3e-8, len(file) * 6)
