"""How large a Parquet or Arrow file will be once expanded, from its own headers. polars does not tell.

Field numbers are those of parquet.thrift, and of Arrow's Message.fbs, Schema.fbs and File.fbs.
"""

import io
import struct
from collections.abc import Iterator
from itertools import chain
from operator import add
from typing import Any, NamedTuple

from service.domain.deadline import checkpoint
from service.errors import Unreadable
from service.settings import Limits

PARQUET, ARROW_FILE, ARROW_STREAM = b"PAR1", b"ARROW1\0\0", b"\xff\xff\xff\xff"
_TRUE, _FALSE, _BYTE, _INT16, _INT32, _INT64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)
_SCHEMA, _DICTIONARY_BATCH = 1, 2
_NOT_COMPRESSED = 2**64 - 1


class Footprint(NamedTuple):
    """Of a file, or one part of it."""

    rows: int = 0
    columns: int = 0
    cells: int = 0
    inflated: int = 0


class _Thrift(io.BytesIO):
    """Thrift's compact protocol. A struct comes as a dictionary by field number."""

    def _varint(self) -> int:
        number = 0
        for shift in range(0, 70, 7):
            byte = self.read(1)[0]
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                break
        return number

    def _value(self, kind: int) -> Any:
        if kind in (_INT16, _INT32, _INT64):
            half, negative = divmod(self._varint(), 2)
            return ~half if negative else half
        if kind == _STRUCT:
            return self.struct()
        if kind in (_LIST, _SET):
            count, item = divmod(self.read(1)[0], 16)
            count = self._varint() if count == 15 else count
            return [self._value(item) if item > _BYTE else self.read(1)[0] for _ in range(count)]
        self.seek(self._varint() if kind == _BINARY else {_TRUE: 0, _FALSE: 0, _BYTE: 1, _DOUBLE: 8}[kind], io.SEEK_CUR)
        return None

    def struct(self) -> dict[int, Any]:
        checkpoint()
        fields, number = {}, 0
        while header := self.read(1)[0]:
            step, kind = divmod(header, 16)
            number = number + step if step else self._value(_INT16)
            fields[number] = self._value(kind)
        return fields


def _chunk_size(source: _Thrift, chunk: dict[int, Any], rows: int) -> Footprint:
    """Of one column in one row group. polars allocates what each page's header says, whatever the footer does."""
    values, stored, first_page, dictionary_page = chunk[5], chunk[7], chunk[9], chunk.get(11)
    end = source.seek(dictionary_page or first_page) + stored
    inflated = in_pages = in_dictionary = 0
    while source.tell() < end:
        page = source.struct()
        count = (page.get(5) or page.get(8) or {1: 0})[1]  # a page of data, in either version
        entries = page.get(7, {1: 0})[1]
        if min(values, page[2], page[3], count, entries) < 0:
            raise ValueError("a negative size")
        inflated, in_pages, in_dictionary = inflated + page[2], in_pages + count, in_dictionary + entries
        source.seek(page[3], io.SEEK_CUR)
    return Footprint(cells=max(rows, values, in_pages, in_dictionary), inflated=inflated)


def _parquet_sizes(data: bytes) -> Iterator[Footprint]:
    source = _Thrift(data)
    source.seek(len(data) - 8 - int.from_bytes(data[-8:-4], "little"))
    footer = source.struct()
    schema, declared_rows, row_groups = footer[2], footer[3], footer[4]
    heights = [group[3] for group in row_groups]
    if min(heights, default=0) < 0 or declared_rows not in (0, sum(heights)):
        raise ValueError("the counts of rows disagree")
    yield Footprint(rows=sum(heights), columns=len(schema) - 1)
    for group, height in zip(row_groups, heights, strict=True):
        for column in group[1]:
            yield _chunk_size(source, column[3], height)


class _Flat(NamedTuple):
    """A FlatBuffers table, at a position."""

    data: bytes
    at: int

    def _read(self, form: str, at: int) -> int:
        number: int = struct.unpack_from(form, self.data, at)[0]
        return number

    def _field(self, number: int) -> int | None:
        directory = self.at - self._read("<i", self.at)
        entry = 4 + 2 * number
        offset = self._read("<H", directory + entry) if entry < self._read("<H", directory) else 0
        return self.at + offset if offset else None

    def follow(self, at: int) -> "_Flat":
        return _Flat(self.data, at + self._read("<I", at))

    def has(self, number: int) -> bool:
        return self._field(number) is not None

    def number(self, number: int, form: str = "<Q") -> int:
        at = self._field(number)
        return 0 if at is None else self._read(form, at)

    def table(self, number: int) -> "_Flat":
        if (at := self._field(number)) is None:
            raise KeyError(number)
        return self.follow(at)

    def vector(self, number: int, item_size: int) -> range:
        """The position of each item."""
        if not self.has(number):
            return range(0)
        start = self.table(number).at
        return range(start + 4, start + 4 + item_size * self._read("<I", start), item_size)


def _field_sizes(parent: _Flat, children: int, depth: int, limits: Limits) -> Iterator[Footprint]:
    limits.require("max_json_depth", depth, "levels of nesting")
    for at in parent.vector(children, 4):
        yield Footprint(columns=1)
        yield from _field_sizes(parent.follow(at), 5, depth + 1, limits)


def _batch_sizes(batch: _Flat, body: int) -> Iterator[Footprint]:
    for at in batch.vector(1, 16):  # a node for each column: its length and its nulls
        yield Footprint(cells=struct.unpack_from("<Q", batch.data, at)[0])
    for at in batch.vector(2, 16):
        offset, length = struct.unpack_from("<QQ", batch.data, at)
        # A compressed buffer starts with its inflated length.
        inflated = struct.unpack_from("<Q", batch.data, body + offset)[0] if batch.has(3) and length else length
        yield Footprint(inflated=length if inflated == _NOT_COMPRESSED else inflated)


def _message(data: bytes, at: int) -> tuple[_Flat, int] | None:
    """The message at a position and where its body starts; None at the end of a stream."""
    at += 4 if data.startswith(ARROW_STREAM, at) else 0
    length = int.from_bytes(data[at : at + 4], "little")
    return (_Flat(data, 0).follow(at + 4), at + 4 + length) if length else None


def _message_sizes(message: _Flat, body: int, limits: Limits) -> Iterator[Footprint]:
    kind, header = message.number(1, "<B"), message.table(2)
    if kind == _SCHEMA:
        yield from _field_sizes(header, 1, 0, limits)
    elif kind == _DICTIONARY_BATCH:
        yield from _batch_sizes(header.table(1), body)
    else:
        yield Footprint(rows=header.number(0))
        yield from _batch_sizes(header, body)


def _stream_sizes(data: bytes, limits: Limits) -> Iterator[Footprint]:
    at = 0
    while found := _message(data, at):
        message, body = found
        at = body + message.number(3)
        if at > len(data):
            raise IndexError(at)
        yield from _message_sizes(message, body, limits)


def _file_sizes(data: bytes, limits: Limits) -> Iterator[Footprint]:
    footer = _Flat(data, 0).follow(len(data) - 10 - int.from_bytes(data[-10:-6], "little"))
    yield from _field_sizes(footer.table(1), 1, 0, limits)
    for at in chain(footer.vector(2, 24), footer.vector(3, 24)):  # the blocks of dictionaries, then of rows
        offset, header_length = struct.unpack_from("<QI", data, at)
        if found := _message(data, offset):
            yield from _message_sizes(found[0], offset + header_length, limits)


def checked_size(data: bytes, limits: Limits) -> Footprint:
    """Of the whole file. Refuses one that is damaged, or would expand past a limit."""
    if data.startswith(PARQUET):
        sizes = _parquet_sizes(data)
    else:
        sizes = _file_sizes(data, limits) if data.startswith(ARROW_FILE) else _stream_sizes(data, limits)
    total = Footprint()
    try:
        for size in sizes:
            checkpoint()
            total = Footprint(*map(add, total, size))
            limits.require("max_columns", total.columns, "columns")
            limits.require("max_cells", max(total.rows, total.cells), "cells")
            limits.require("max_body_bytes", total.inflated, "bytes in the inflated table")
    except (LookupError, OverflowError, RecursionError, TypeError, ValueError, struct.error) as error:
        detail = "The Parquet or Arrow data is damaged, encrypted or cut short. Send all of it, as binary data."
        raise Unreadable("unreadable_table", detail) from error
    return total
