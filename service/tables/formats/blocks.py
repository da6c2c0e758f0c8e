"""Delimited text cut into blocks of rows. polars splits large blocks; the csv module has less to set up for small."""

# In a kernel, `in` is a loop and comparisons are not.
# ruff: noqa: SIM109

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice, zip_longest

import numba
import numpy as np
import polars as pl

from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import kernel
from service.errors import Unreadable
from service.tables.counting import count_lines
from service.tables.structure.rows import require_filled
from service.tables.structure.sieve import Block
from service.tables.table import Column
from service.tables.times.stamps import BYTES, Bytes

SMALL = 1 << 14
BLOCK = 1 << 20
_MOST_LINES_TO_A_CUT = 1000
_WIDE, _FEWEST_ROWS = 20, 50
# Stands for the delimiter of a file that has one column.
NO_DELIMITER = "\x1f"

_TAB, _NEWLINE, _RETURN, _SPACE, _QUOTE, _DASH, _SLASH, _ZERO, _NINE, _COLON, _M = b'\t\n\r "-/09:M'


def split_rows(data: bytes, delimiter: str) -> Iterator[list[str]]:
    text = io.StringIO(data.decode(errors="replace"), newline="")
    return csv.reader(text, delimiter=delimiter, skipinitialspace=True)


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
            if clock or (dated and text[at + 1] == _M and byte > _NINE):
                out[length] = _SPACE
            else:
                out[length], dashes = _TAB, 0
            length, pending = length + 1, False
        if byte == _QUOTE:
            quoted = not quoted
        elif _DASH <= byte <= _SLASH:  # a dash, a dot or a slash
            dashes += 1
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


def _split_here(data: bytes, delimiter: str, width: int) -> Callable[[Sequence[int]], list[Column]]:
    rows = _all_rows(data, delimiter)
    longest = min(max(map(len, rows), default=0), width + 1)
    require_filled(len(rows), longest, len(data))
    columns = list(islice(zip_longest(*rows, fillvalue=""), longest))

    def column(index: int) -> Column:
        checkpoint()
        cells = columns[index] if index < longest else ("",) * len(rows)
        return pl.Series(values=[cell or None for cell in cells] if "" in cells else cells, dtype=pl.String)

    return lambda indexes: [column(index) for index in indexes]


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
    first_outside, rows_of_data = None, 0
    for _ in range(_MOST_LINES_TO_A_CUT):
        if not (stop := data.find(b"\n", end) + 1):
            return len(data)
        line = data[end:stop]
        is_data = line.count(delimiter) == usual and line.strip(b'"\r\n ' + delimiter)[-1:].isdigit()
        rows_of_data = rows_of_data + 1 if is_data else 0
        if quotes % 2 == 0:
            if rows_of_data > 1:
                return end
            first_outside = first_outside or end
        end, quotes = stop, quotes + line.count(b'"')
    return first_outside or end


def _block_size(data: bytes, start: int, width: int) -> int:
    """A cell takes 16 bytes while it is text, so short rows come in smaller blocks; wide ones need enough rows."""
    short_rows = data.count(b"\n", start, start + SMALL) >= SMALL / 32
    share = len(data) // (24 if short_rows else 12)
    return min(max(BLOCK // 4, share), 4 * BLOCK) + 1000 * width


def _block(text: bytes, delimiter: str, width: int, floats: frozenset[int], last: bool) -> Block:
    # polars spends as long on a column as the csv module does on some fifty cells.
    if len(text) < SMALL or (width > _WIDE and count_lines(text) < _FEWEST_ROWS):
        split = _split_here(text, delimiter, width)
    else:
        split = partial(_split_by_polars, text, delimiter, width, floats)

    def read(indexes: Sequence[int]) -> list[Column]:
        if len(indexes) > _WIDE:
            require_filled(count_lines(text), len(indexes) - 1, len(text))
        return split(indexes)

    return Block(read, last)


def text_blocks(
    data: bytes, start: int, delimiter: str, width: int, floats: frozenset[int] = frozenset()
) -> Iterator[Block]:
    """The rows from a byte offset on. The columns in `floats` are tried as numbers before they are read as text."""
    size = _block_size(data, start, width)
    while True:
        end = _end_of_block(data, start, size, delimiter.encode())
        yield _block(data[start:end], delimiter, width, floats, last=end == len(data))
        if end == len(data):
            return
        start = end
