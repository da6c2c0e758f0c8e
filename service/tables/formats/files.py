"""What kind of file some bytes are, and their text."""

import codecs
import re

import charset_normalizer

from service.domain.results import Note
from service.errors import Unanswerable, Unreadable, Unsupported
from service.settings import Limits
from service.tables.formats.blocks import BLOCK
from service.tables.formats.delimited import read_delimited
from service.tables.formats.records import read_json
from service.tables.formats.workbook import read_workbook
from service.tables.structure.pivots import series_in_rows
from service.tables.table import Table

_SIGNATURES = {
    "an old or encrypted Excel workbook (xls)": rb"\xd0\xcf\x11\xe0",
    "an OpenDocument file (ods)": rb"PK\x03\x04.{26}mimetypeapplication/vnd\.oasis",
    "a PDF document": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\x00|MM\x00\*",
    "a Parquet or Arrow file": rb"PAR1[\x00-\x1f]|ARROW1\x00",
    "a compressed archive": rb"\x1f\x8b|BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|PK\x05\x06",
    "a database or HDF5 file": rb"SQLite format 3|\x89HDF|\x93NUMPY",
    "a vector as R prints it": rb"\s*\[1\] +[-0-9N]",
    "an HTML or XML page": rb"(?:\xef\xbb\xbf)?\s*<(?i:!doctype|html|\?xml|table|svg)",
}
_UNSUPPORTED = re.compile(b"|".join(b"(%s)" % pattern for pattern in _SIGNATURES.values()), re.DOTALL).match
_IS_JSON = re.compile(rb'\s*(\{\s*["}]|\[\s*([\[\]{"0-9-]|null|true|false|NaN))').match
_ABOVE_JSON = re.compile(rb"(?:\s*+(?:```|//|#|/\*)[^\n]*+\n){1,50}+").match
# A table has too few words to tell rarer code pages from these.
_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1251", "cp932", "gb18030"]
_REMEDY = "Send the table as CSV, xlsx or JSON records."


def _is_utf8(data: bytes) -> bool:
    if b"\0" in data[:1000]:
        return False
    if data.isascii():
        return True
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for start in range(0, len(data), BLOCK):
            decoder.decode(data[start : start + BLOCK], final=start + BLOCK >= len(data))
    except UnicodeDecodeError:
        return False
    return True


def _as_utf8(data: bytes) -> tuple[bytes, tuple[Note, ...]]:
    if _is_utf8(data):
        return data.removeprefix(codecs.BOM_UTF8), ()
    text = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if text is None or b"\0" in (converted := str(text).encode())[:1000]:
        raise Unsupported("unsupported_file", f"The body is not text in a known encoding. {_REMEDY}")
    message = f"The text is not UTF-8, and was read as {text.encoding}. If names look wrong, save it as UTF-8."
    notes = () if text.encoding.startswith("utf") else (Note("encoding_assumed", message),)
    return converted.removeprefix(codecs.BOM_UTF8), notes


def _read(data: bytes, limits: Limits, sheet: str | None) -> Table:
    if found := _UNSUPPORTED(data[:1000]):
        kind = list(_SIGNATURES)[(found.lastindex or 1) - 1]
        raise Unsupported("unsupported_file", f"The body is {kind}, which is not read. {_REMEDY}")
    if data.startswith(b"PK\x03\x04"):
        return read_workbook(data, limits, sheet)
    if sheet is not None:
        raise Unanswerable("unknown_sheet", "Only an xlsx workbook has sheets. Leave sheet out.", "/sheet")
    text, notes = _as_utf8(data)
    if not text or text.isspace():
        raise Unreadable("empty_body", "The body is empty. Send a table, or JSON with a series.")
    # Under a comment or a Markdown fence, the lines of JSON would pass for delimited text.
    if (above := _ABOVE_JSON(text)) and _IS_JSON(text, above.end()):
        text = text[above.end() :].rstrip().removesuffix(b"```")
    table = read_json(text, limits) if _IS_JSON(text) else read_delimited(text, limits)
    table.notes += notes
    return table


def read_table(data: bytes, limits: Limits, sheet: str | None = None) -> Table:
    """Find the table in a file. Its columns are read when they are selected."""
    limits.require("max_body_bytes", len(data), "bytes")
    table = _read(data, limits, sheet)
    return series_in_rows(table, limits) if table.times_in_header else table
