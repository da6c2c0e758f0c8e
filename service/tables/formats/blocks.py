"""Delimited text cut into blocks of rows, and text whose columns are aligned with spaces."""

# In a kernel, `in` is a loop and comparisons are not.
# ruff: noqa: SIM109

import csv
import io
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

from service.domain.numerics.kernels import kernel
from service.tables.formats.splitting import TextBlock
from service.tables.times.stamps import BYTES, Bytes

_SAMPLED_BYTES = 1 << 14
BLOCK = 1 << 20
_MOST_LINES_TO_A_CUT = 1000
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
    short_rows = data.count(b"\n", start, start + _SAMPLED_BYTES) >= _SAMPLED_BYTES / 32
    share = len(data) // (24 if short_rows else 12)
    return min(max(BLOCK // 4, share), 4 * BLOCK) + 1000 * width


def text_blocks(data: bytes, start: int, delimiter: str, width: int) -> Iterator[TextBlock]:
    """The rows from a byte offset on."""
    size = _block_size(data, start, width)

    def split_from(offset: int) -> tuple[TextBlock, int]:
        end = _end_of_block(data, offset, size, delimiter.encode())
        return TextBlock(memoryview(data)[offset:end], delimiter, last=end == len(data)), end

    block, end = split_from(start)
    while not block.last:
        # Splitting releases the GIL, so the next block is split while this one is read.
        with ThreadPoolExecutor(1) as helper:
            coming = helper.submit(split_from, end)
            yield block
        block, end = coming.result()
    yield block
