"""Lines of delimited text split into cells, by the rules of the csv module.

The csv module makes an object of every cell. polars takes a third of a millisecond to start, and miscounts the rows
after a stray quote. Here the cells stay bytes, and a column of them goes whole to the parser of its kind.
"""

# In a kernel, `in` is a loop and comparisons are not.
# ruff: noqa: SIM109

import numba
import numpy as np
import polars as pl
import simdjson
from numpy.typing import NDArray

from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import INT, Floats, kernel
from service.errors import Unreadable
from service.tables.structure.cells import DATE, TEXT, is_missing
from service.tables.structure.rows import compact
from service.tables.table import EVERY_ROW, Column, Mask, Rows
from service.tables.times import stamps
from service.tables.times.stamps import BYTES, Bytes

Offsets = NDArray[np.uint32]
_OFFSETS = numba.uint32[::1]

_NUL, _NEWLINE, _RETURN, _SPACE, _QUOTE, _COMMA, _ZERO, _NINE = b'\0\n\r ",09'
_NEVER_CLOSED = -1
# The csv module's limit. A longer cell is the rows between two stray quotes.
_LONGEST_QUOTED = 1 << 17
# Python splits this many cells while polars sets up a query. Without it, a wide table of text takes twice as long.
_FEW = 1000


@kernel(BYTES, INT, numba.uint8[::1], _OFFSETS, _OFFSETS)
def _split(text: Bytes, delimiter: int, cells: Bytes, cell_starts: Offsets, row_starts: Offsets) -> int:
    """Copy out the cells of a text that ends in a newline, without their quotes. Returns how many rows there are."""
    at = size = count = height = 0
    cell_starts[0] = row_starts[0] = 0
    while at < len(text):
        while text[np.uint64(at)] == _SPACE:  # an unsigned index is not tested for wrapping
            at += 1
        if text[np.uint64(at)] == _QUOTE:
            stop = min(at + _LONGEST_QUOTED, len(text))
            while True:
                at += 1
                if at >= stop:
                    return _NEVER_CLOSED
                if text[np.uint64(at)] == _QUOTE:
                    at += 1
                    if text[np.uint64(at)] != _QUOTE:  # two stand for one
                        break
                cells[np.uint64(size)] = text[np.uint64(at)]
                size += 1
        while True:
            byte = text[np.uint64(at)]
            at += 1
            if byte == delimiter or byte == _NEWLINE or byte == _RETURN:
                break
            cells[np.uint64(size)] = byte
            size += 1
        count += 1
        cell_starts[np.uint64(count)] = size
        if byte != delimiter:
            height += 1
            row_starts[np.uint64(height)] = count
            if byte == _RETURN and text[at] == _NEWLINE:
                at += 1
    return height


@kernel(BYTES, _OFFSETS, _OFFSETS, _OFFSETS, INT, INT, numba.uint8[::1], numba.boolean[::1])
def _join(
    cells: Bytes, cell_starts: Offsets, firsts: Offsets, stops: Offsets, column: int, end: int, out: Bytes, empty: Mask
) -> int:
    """One cell of each row, with `end` after it. Returns their size.

    An empty one is marked, and written as 0. So, where commas are to make JSON of them, is one that ends in no digit.
    """
    size = 0
    for row in range(len(firsts)):
        cell = firsts[row] + column
        empty[row] = cell >= stops[row] or cell_starts[cell] == cell_starts[cell + 1]
        if end == _COMMA and not empty[row]:
            last = cells[cell_starts[cell + 1] - 1]
            empty[row] = last != _SPACE and not _ZERO <= last <= _NINE
        if empty[row]:
            out[size] = _ZERO
            size += 1
        else:
            for at in range(cell_starts[cell], cell_starts[cell + 1]):
                out[np.uint64(size)] = cells[np.uint64(at)]
                size += 1
        out[np.uint64(size)] = end
        size += 1
    return size


def _json_floats(joined: Bytes) -> Floats | None:
    array = b"".join((b"[", joined[:-1].data, b"]"))
    if array.find(b"[", 1) > 0:  # simdjson would flatten it
        return None
    try:
        return np.frombuffer(simdjson.Parser().parse(array).as_buffer(of_type="d"))  # type: ignore[union-attr]
    except (ValueError, TypeError, RuntimeError):
        return None


def _text(joined: Bytes, empty: Mask) -> pl.Series:
    whole = str(joined.data, errors="replace")
    if len(empty) < _FEW:
        text = pl.Series(values=whole.split("\0")[:-1], dtype=pl.String)
    else:
        text = pl.Series(values=[whole], dtype=pl.String).str.split("\0").item().head(-1)
    return text.set(pl.Series(empty), None) if empty.any() else text


class TextBlock:
    """Whole lines of text with no NUL in it."""

    def __init__(self, lines: memoryview, delimiter: str, last: bool) -> None:
        text = np.frombuffer(lines if bytes(lines[-1:]) == b"\n" else bytes(lines) + b"\n", np.uint8)
        # There is room for a cell and a row at every byte, but only the pages that are written take memory.
        self._cells, self._cell_starts = np.empty(len(text), np.uint8), np.empty(len(text) + 1, np.uint32)
        row_starts = np.empty(len(text) + 1, np.uint32)
        self.height = _split(text, ord(delimiter), self._cells, self._cell_starts, row_starts)
        if self.height == _NEVER_CLOSED:
            raise Unreadable("unreadable_table", "A quoted cell is never closed. Close it, or remove the stray quote.")
        self._firsts, self._stops = row_starts[: self.height], row_starts[1 : self.height + 1]
        self.width = int((self._stops - self._firsts).max())
        self.size, self.last = len(lines), last

    def _joined(self, index: int, rows: Rows, end: int) -> tuple[Bytes, Mask]:
        """The cells with a byte after each, and which are empty."""
        firsts, stops = self._firsts[rows], self._stops[rows]
        out, empty = np.empty(len(self._cells) + 2 * len(firsts), np.uint8), np.empty(len(firsts), bool)
        return out[: _join(self._cells, self._cell_starts, firsts, stops, index, end, out, empty)], empty

    def _are_missing(self, index: int, rows: Rows) -> bool:
        joined, _ = self._joined(index, rows, _NUL)
        cells = set(str(joined.data, errors="replace").split("\0"))
        return all(map(is_missing, cells - {"0"}))  # which stands for an empty one

    def _numbers(self, index: int, rows: Rows) -> Floats | None:
        """The cells, if each is a number as JSON writes it or a mark for missing."""
        joined, others = self._joined(index, rows, _COMMA)
        if others.any():
            positions = np.arange(self.height)[rows][others]
            if not (self._are_missing(index, positions[:1]) and self._are_missing(index, positions)):
                return None
        numbers = _json_floats(joined)
        if numbers is None or len(numbers) != len(others):  # a cell has a comma
            return None
        numbers[others] = np.nan
        return numbers

    def column(self, index: int, kind: str = TEXT, rows: Rows = EVERY_ROW) -> Column:
        checkpoint()
        if kind == DATE:
            joined, empty = self._joined(index, rows, stamps.END)
            if (times := stamps.parse_joined(joined, len(empty))) is not None:
                return times
        elif kind != TEXT and (numbers := self._numbers(index, rows)) is not None:
            return numbers
        text = _text(*self._joined(index, rows, _NUL))
        return text if kind == DATE else compact(text, kind)
