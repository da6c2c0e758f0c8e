"""What must be settled before calamine is given a workbook.

A small archive can inflate to gigabytes, and calamine copies a shared string into each cell that uses it.
"""

import io
import re
import struct
import zipfile
from typing import cast

import polars as pl
from isal import isal_zlib

from service.domain.deadline import checkpoint, reserve
from service.domain.results import Note
from service.errors import Unreadable, Unsupported
from service.settings import Limits
from service.tables.formats.workbook.mending import CELL, FREE_CELLS, RESULT, mended

_SHARED = r"""^[^>]*\st\s*=\s*["']s["']"""
# A writer that does not calculate asks the spreadsheet to, or says nothing of calculation.
_CALCULATED = re.compile(rb"""calcPr\b(?![^>]*fullCalcOnLoad=["'](?:1|true))""").search
# Memory for each byte of XML, through its copies and its cells; and for each cell of a rectangle.
_BYTES_A_BYTE, _BYTES_A_CELL = 12, 32
# A member's local header ends with the lengths of its name and extra field, which its data follows (APPNOTE 4.3.7).
_LOCAL_HEADER = struct.Struct("<26xHH")
_INFLATING_ERROR = cast("type[Exception]", isal_zlib.error)  # isal's stubs call it an instance
_DAMAGE = zipfile.BadZipFile, _INFLATING_ERROR, struct.error, OverflowError, RuntimeError, ValueError


def damaged() -> Unreadable:
    return Unreadable("unreadable_workbook", "The workbook is damaged or encrypted. Save it again, or send it as CSV.")


def _part(data: bytes, member: zipfile.ZipInfo) -> bytes:
    """`ZipFile.read` takes twice as long, with zlib."""
    checkpoint()
    start = member.header_offset + _LOCAL_HEADER.size + sum(_LOCAL_HEADER.unpack_from(data, member.header_offset))
    part = data[start : start + member.compress_size]
    if member.compress_type == zipfile.ZIP_DEFLATED:
        part = isal_zlib.decompressobj(-isal_zlib.MAX_WBITS).decompress(part, member.file_size + 1)
    if len(part) != member.file_size or isal_zlib.crc32(part) != member.CRC:
        raise damaged()
    return part


def _inflated(data: bytes, limits: Limits) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
        if not any(member.filename.lower() == "xl/workbook.xml" for member in members):
            raise Unsupported("unsupported_file", "This zip archive is not an xlsx workbook. Send the file in it.")
        size = sum(member.file_size for member in members)
        limits.require("max_body_bytes", size, "bytes in the inflated workbook")
        if sum(member.compress_size for member in members) > len(data):  # they overlap
            raise damaged()
        reserve(_BYTES_A_BYTE * size + _BYTES_A_CELL * FREE_CELLS)
        return {member.filename: _part(data, member) for member in members}
    except _DAMAGE as error:
        raise damaged() from error


def _require_short_strings(strings: bytes, sheets: list[bytes], filled: int, limits: Limits) -> None:
    if len(strings) * filled <= limits.max_body_bytes:
        return
    lengths = pl.Series([strings]).cast(pl.String).str.extract_all(r"(?s)si(?:/>|>.*?si>)").explode().str.len_bytes()
    if int(lengths.fill_null(0).to_numpy().max()) * filled <= limits.max_body_bytes:
        return
    cells = pl.Series(sheets).cast(pl.String).str.extract_all(CELL).explode()
    used = cells.filter(cells.str.contains(_SHARED)).str.extract(RESULT).str.strip_chars().cast(pl.Int64)
    limits.require(
        "max_body_bytes", int(lengths.gather(used).cast(pl.Int64).sum()), "bytes of text in the workbook's cells"
    )


def guarded(data: bytes, limits: Limits) -> tuple[bytes, tuple[Note, ...]]:
    """A workbook that calamine reads in memory proportionate to its filled cells, or a refusal."""
    parts = _inflated(data, limits)
    by_name = {name.lower(): part for name, part in parts.items()}
    sheets = {name: part for name, part in parts.items() if b"sheetData" in part}
    filled = sum(map(len, sheets.values())) // len("<c><v>1</v></c>")  # at most
    if filled > limits.max_spreadsheet_cells:
        filled = sum(part.count(b"c>") for part in sheets.values())
    limits.require("max_spreadsheet_cells", filled, "filled cells in the workbook")
    if strings := by_name.get("xl/sharedstrings.xml"):
        _require_short_strings(strings, list(sheets.values()), filled, limits)
    calculated = bool(_CALCULATED(by_name["xl/workbook.xml"]))
    notes: tuple[Note, ...] = ()
    for name, part in sheets.items():
        checkpoint()
        parts[name], more = mended(part, calculated)
        notes = notes or more
    # Stored, not deflated: calamine then reads just the bytes that were checked, and need not inflate them again.
    repacked = io.BytesIO()
    with zipfile.ZipFile(repacked, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return repacked.getvalue(), notes
