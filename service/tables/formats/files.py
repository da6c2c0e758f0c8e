"""What kind of file some bytes are, and their text."""

import codecs
import re

from bs4.dammit import UnicodeDammit

from service.domain.results import Note
from service.errors import Unanswerable, Unreadable, Unsupported, quoted
from service.settings import Limits
from service.tables.counting import count_lines
from service.tables.formats.columnar import read_columnar
from service.tables.formats.delimited import read_delimited
from service.tables.formats.json.documents import read_json
from service.tables.formats.workbook.sheets import read_workbook
from service.tables.table import Table

_UNSUPPORTED = {
    "an old or encrypted Excel workbook (xls)": rb"\xd0\xcf\x11\xe0",
    "an OpenDocument file (ods)": rb"PK\x03\x04.{26}mimetypeapplication/vnd\.oasis",
    "a PDF document": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\x00|MM\x00\*",
    "a compressed archive": rb"\x1f\x8b|BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|PK\x05\x06",
    "a database or HDF5 file": rb"SQLite format 3|\x89HDF|\x93NUMPY",
    "an HTML or XML page": rb"(?:\xef\xbb\xbf)?\s*<(?i:!doctype|html|\?xml|table|svg)",
}
_SIGNATURES = {kind: re.compile(pattern, re.DOTALL) for kind, pattern in _UNSUPPORTED.items()}
_IS_COLUMNAR = re.compile(rb"PAR1[\x00-\x1f]|ARROW1\x00\x00|\xff{4}").match
# R prints a vector as [1] 5 7, which is not JSON.
_IS_JSON = re.compile(rb'\s*(?!\[1\] +\S)(\{\s*["}]|\[\s*([\[\]{"0-9-]|null|true|false|NaN))').match
_ABOVE_JSON = re.compile(rb"(?>(?:\s*+(?:```|//|#|/\*)[^\n]*+\n){1,50})").match
# Tried in order, after a byte order mark. Latin-1 takes the five bytes that 1252 lacks.
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
# Python has these for host names. They take quadratic time.
_NOT_CHARSETS = ("idna", "punycode")


def _in_declared(data: bytes, charset: str) -> bytes:
    try:
        if codecs.lookup(charset).name in _NOT_CHARSETS:
            raise LookupError(charset)
        return data.removeprefix(codecs.BOM_UTF8).decode(charset).encode().removeprefix(codecs.BOM_UTF8)
    except UnicodeError:
        detail = f"The text is not in its declared charset, {quoted(charset)}. Declare the right one, or none."
    except (LookupError, ValueError):
        detail = f"No charset is named {quoted(charset)}. Use a name such as utf-8, windows-1251 or Shift_JIS."
    raise Unreadable("unreadable_table", detail, "/charset")


def as_utf8(data: bytes, charset: str | None) -> tuple[bytes, tuple[Note, ...]]:
    """The text in UTF-8, and a note if its encoding was assumed."""
    if charset:
        return _in_declared(data, charset), ()
    decoded = UnicodeDammit(data, user_encodings=_ENCODINGS)
    encoding = decoded.original_encoding
    text = decoded.markup if encoding == "utf-8" else (decoded.unicode_markup or "").encode()
    if encoding not in _ENCODINGS[1:]:
        return text, ()
    message = f"The text is not UTF-8, and was read as {encoding}. If names look wrong, declare its charset."
    return text, (Note("encoding_assumed", message),)


def _read_text(text: bytes, limits: Limits) -> Table:
    if not text or text.isspace():
        raise Unreadable("empty_body", "The body is empty. Send a table, or JSON with a series.")
    if (position := text.find(b"\0")) >= 0:
        line = text.count(b"\n", 0, position) + 1
        raise Unreadable(
            "nul_byte",
            f"Line {line} has a NUL byte, so the file is binary or damaged, or is UTF-16 with no byte order mark. "
            "Remove the byte, declare the charset, or save the file as UTF-8.",
        )
    # Under a comment or a Markdown fence, the lines of JSON would pass for delimited text.
    if (above := _ABOVE_JSON(text)) and _IS_JSON(text, above.end()):
        text = text[above.end() :].rstrip().removesuffix(b"```")
    return read_json(text, limits) if _IS_JSON(text) else read_delimited(text, limits)


def read_table(data: bytes, limits: Limits, sheet: str | None = None, charset: str | None = None) -> Table:
    """Find the table in a file. Its columns are read when they are selected."""
    limits.require("max_body_bytes", len(data), "bytes")
    for kind, signature in _SIGNATURES.items():
        if signature.match(data, 0, 1000):
            remedy = "Send the table as CSV, xlsx, JSON, Parquet or Arrow."
            raise Unsupported("unsupported_file", f"The body is {kind}, which is not read. {remedy}")
    if data.startswith(b"PK\x03\x04"):
        return read_workbook(data, limits, sheet)
    if sheet is not None:
        raise Unanswerable("unknown_sheet", "Only an xlsx workbook has sheets. Leave sheet out.", "/sheet")
    if _IS_COLUMNAR(data):
        return read_columnar(data, limits)
    if len(data) > 2 * limits.max_cells:  # a line holds at least a cell, and is quicker to count than to decode
        limits.require("max_cells", count_lines(data), "cells")
    text, notes = as_utf8(data, charset)
    table = _read_text(text, limits)
    table.notes += notes
    return table
