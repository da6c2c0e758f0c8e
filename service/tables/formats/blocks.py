"""Delimited text cut into blocks of rows. polars splits large blocks; the csv module has less to set up for small."""

# In a kernel, `in` is a loop and comparisons are not.
# ruff: noqa: SIM109

import csv
import io
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import zip_longest

import numba
import numpy as np
import polars as pl

from service.domain.numerics.kernels import kernel
from service.errors import Unreadable
from service.tables.structure.rows import Block
from service.tables.table import Column
from service.tables.times.stamps import BYTES, Bytes

SMALL = 1 << 14
BLOCK = 1 << 20
# Stands for the delimiter of a file that has one column.
NO_DELIMITER = "\x1f"

_TAB, _NEWLINE, _RETURN, _SPACE, _QUOTE, _ZERO, _NINE, _COLON, _M = b'\t\n\r "09:M'


def split_rows(data: bytes, delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    text = io.StringIO(data.decode(errors="replace"), newline="")
    return csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=strict)


@kernel(BYTES, numba.uint8[::1])
def _blanks_to_tabs(text: Bytes, out: Bytes) -> int:
    length, quoted, pending, dashes = 0, False, False, 0
    for at in range(len(text)):
        byte = text[at]
        if byte == _NEWLINE:
            quoted, pending, dashes = False, False, 0
        elif not quoted and (byte == _SPACE or byte == _TAB or byte == _RETURN):
            pending = length > 0 and out[length - 1] != _NEWLINE
            continue
        elif pending:
            # A clock stays with the date before it, and AM or PM with the clock.
            dated = dashes >= 2 and at + 2 < len(text)
            clock = dated and _ZERO <= byte <= _NINE and (text[at + 1] == _COLON or text[at + 2] == _COLON)
            stays = clock or (dated and text[at + 1] == _M and byte > _NINE)
            out[length] = _SPACE if stays else _TAB
            length, pending, dashes = length + 1, False, dashes if stays else 0
        quoted ^= byte == _QUOTE
        dashes += _ZERO - 3 <= byte < _ZERO
        out[length] = byte
        length += 1
    return length


def tab_separated(data: bytes) -> bytes:
    """Text whose columns are aligned with spaces, with one tab between cells instead."""
    out = np.empty(len(data), np.uint8)
    return out[: _blanks_to_tabs(np.frombuffer(data, np.uint8), out)].tobytes()


def _all_rows(data: bytes, delimiter: str) -> list[list[str]]:
    # An open quote would swallow every later row; a line of our own at the end shows whether it did.
    rows = list(split_rows(data + (b"\0" if data.endswith(b"\n") else b"\n\0"), delimiter))
    if rows.pop() != ["\0"]:
        raise Unreadable("unreadable_table", "A quoted cell is never closed. Close it, or remove the stray quote.")
    return rows


def _of_rows(columns: list[tuple[str, ...]], height: int, indexes: Sequence[int]) -> list[Column]:
    def cells(index: int) -> Sequence[str | None]:
        if index >= len(columns):
            return [None] * height
        return [cell or None for cell in columns[index]] if "" in columns[index] else columns[index]

    return [pl.Series(values=cells(index), dtype=pl.String) for index in indexes]


def _split_here(data: bytes, delimiter: str, width: int) -> partial[list[Column]]:
    rows = _all_rows(data, delimiter)
    if max(map(len, rows), default=0) > width + 1:
        rows = [row[: width + 1] for row in rows]
    return partial(_of_rows, list(zip_longest(*rows, fillvalue="")), len(rows))


def _is_regular(data: bytes, delimiter: str) -> bool:
    """Whether quotes only enclose whole cells, and no return stands alone. Otherwise polars can miscount the rows."""
    if b'"' not in data and b"\r" not in data:
        return True
    text = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    quotes = np.flatnonzero(text == _QUOTE)
    outside = np.concatenate((text[quotes[::2] - 1], text[quotes[1::2] + 1]))
    enclosing = len(quotes) % 2 == 0 and np.isin(outside, (ord(delimiter), _NEWLINE, _RETURN, _QUOTE)).all()
    return bool(enclosing and not ((text[:-1] == _RETURN) & (text[1:] != _NEWLINE)).any())


def _split_by_polars(
    data: bytes, delimiter: str, width: int, floats: frozenset[int], indexes: Sequence[int]
) -> list[Column]:
    if _is_regular(data, delimiter):
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                separator=delimiter,
                quote_char='"' if b'"' in data else None,
                schema={str(at): pl.Float64 if at in floats else pl.String for at in range(max(indexes) + 1)},
                columns=list(indexes),
                truncate_ragged_lines=True,
                missing_columns="insert",
                extra_columns="ignore",
                raise_if_empty=False,
            )
            return [column.to_numpy() if column.dtype.is_float() else column for column in frame.get_columns()]
        except pl.exceptions.PolarsError:
            if not floats.isdisjoint(indexes):
                return _split_by_polars(data, delimiter, width, frozenset(), indexes)
    # The csv module takes a quote inside a cell, as in 5" or in a comment, as it comes.
    return _split_here(data, delimiter, width)(indexes)


def _end_of_block(data: bytes, start: int, size: int, delimiter: bytes) -> int:
    """A line end outside quotes and, if one is near, between rows of data, so that no footer is cut in two."""
    if len(data) - start < 2 * size or not (end := data.find(b"\n", start + size) + 1):
        return len(data)
    quotes = data.count(b'"', start, end) if data.find(b'"', start, end) >= 0 else 0
    usual = data.count(delimiter, start, data.find(b"\n", start))
    fallback, good = 0 if quotes % 2 else end, 0
    for _ in range(1000):
        if not (stop := data.find(b"\n", end) + 1):
            return len(data)
        line = data[end:stop]
        good = good + 1 if line.count(delimiter) == usual and line.strip(b'"\r\n ' + delimiter)[-1:].isdigit() else 0
        if good > 1 and quotes % 2 == 0:
            return end
        end, quotes = stop, quotes + line.count(b'"')
        fallback = fallback or (0 if quotes % 2 else end)
    return fallback or end


def text_blocks(
    data: bytes, start: int, delimiter: str, width: int, floats: frozenset[int] = frozenset()
) -> Iterator[Block]:
    """The rows from a byte offset on. The columns in `floats` are tried as numbers before they are read as text."""
    if len(data) - start < SMALL:
        yield Block(_split_here(data[start:], delimiter, width), last=True)
        return
    # A cell takes 16 bytes while it is text, so short rows come in smaller blocks; wide ones need enough rows.
    parts = 12 if data.count(b"\n", start, start + SMALL) < SMALL / 32 else 24
    size = min(max(BLOCK // 4, len(data) // parts), 4 * BLOCK) + 1000 * width
    while start < len(data):
        end = _end_of_block(data, start, size, delimiter.encode())
        yield Block(partial(_split_by_polars, data[start:end], delimiter, width, floats), last=end == len(data))
        start = end
