"""Digits with a decimal mark, and perhaps another mark that groups them in thousands or in lakhs."""

# In a kernel, `in` is a loop and comparisons are not.

from collections.abc import Collection
from typing import NamedTuple

import numba
import numpy as np
import simdjson
from numpy.typing import NDArray

from service.domain.numerics.kernels import INT, Floats, kernel
from service.domain.numerics.packs import uncounted
from service.tables.times.stamps import BYTES, END, Bytes

Mask = NDArray[np.bool_]

_SPACE, _PLUS, _COMMA, _DASH, _DOT, _ZERO, _NINE, _UNDERSCORE, _E, _CAPITAL_E = b" +,-.09_eE"
# What the JSON of a cell can be longer by, as .5 is written 0.50.
_MOST_ADDED = 3


class Digits(NamedTuple):
    """Each cell's value by either decimal mark; NaN where it cannot have that one."""

    with_point: Floats
    with_comma: Floats


@uncounted
def _copied(text: Bytes, at: int, out: Bytes, size: int) -> tuple[int, int]:
    """Copy a run of digits. Returns the positions after it."""
    while _ZERO <= text[np.uint64(at)] <= _NINE:  # an unsigned index is not tested for wrapping
        out[np.uint64(size)] = text[np.uint64(at)]
        at, size = at + 1, size + 1
    return at, size


@uncounted
def _whole_part(text: Bytes, start: int, grouping: int, out: Bytes, size: int) -> tuple[int, int, bool]:
    """Copy the digits before the decimal mark, less leading zeros, and say whether they are well grouped."""
    at = start
    while text[at] == _ZERO:
        at += 1
    at, end = _copied(text, at, out, size)
    if end == size:
        out[end] = _ZERO
        end += 1
    first, last, pairs, triples = at - start, 3, 0, 0
    while text[at] == grouping or text[at] == _UNDERSCORE:
        before = at + 1
        at, end = _copied(text, before, out, end)
        last = at - before
        if last == 2:
            pairs += 1
        elif last == 3:
            triples += 1
        else:
            return at, end, False
    is_grouped = last == 3 and text[start] != _ZERO and 1 <= first <= 3 and (pairs == 0 or (triples == 1 and first < 3))
    return at, end, is_grouped or pairs + triples == 0


@kernel(BYTES, INT, INT, numba.uint8[::1], numba.boolean[::1])
def _as_json(text: Bytes, decimal: int, grouping: int, out: Bytes, fits: Mask) -> int:
    """Write the cells that fit the marks as JSON numbers, each with a comma after it. Returns their size."""
    at = size = 0
    for row in range(len(fits)):
        while text[at] == _SPACE:
            at += 1
        end = size
        if text[at] == _DASH:
            out[end] = _DASH
            end += 1
        if text[at] == _DASH or text[at] == _PLUS:
            at += 1
        start = at
        at, end, is_number = _whole_part(text, start, grouping, out, end)
        digits = at - start
        out[end], end = _DOT, end + 1
        if text[at] == decimal:
            start = at + 1
            at, end = _copied(text, start, out, end)
            digits += at - start
        out[end], end = _ZERO, end + 1
        if text[at] == _E or text[at] == _CAPITAL_E:
            out[end], at, end = _E, at + 1, end + 1
            if text[at] == _DASH or text[at] == _PLUS:
                out[end], at, end = text[at], at + 1, end + 1
            start = at
            at, end = _copied(text, start, out, end)
            is_number = is_number and at > start
        while text[np.uint64(at)] != END:
            is_number = is_number and text[np.uint64(at)] == _SPACE
            at += 1
        at += 1
        fits[row] = is_number and digits > 0
        if fits[row]:
            out[end], size = _COMMA, end + 1
    return size


def json_floats(items: Bytes) -> Floats:
    """Numbers that each have a comma after them. Raises as simdjson does."""
    array = b"".join((b"[", items[:-1].data, b"]"))
    if array.find(b"[", 1) > 0:  # simdjson would flatten it
        raise ValueError("A cell has a bracket.")
    return np.frombuffer(simdjson.Parser().parse(array).as_buffer(of_type="d"))  # type: ignore[union-attr]


def _rewritten(cells: Bytes, count: int, decimal: int, grouping: int) -> tuple[Bytes, Mask]:
    out, fits = np.empty(len(cells) + _MOST_ADDED * count, np.uint8), np.empty(count, bool)
    return out[: _as_json(cells, decimal, grouping, out, fits)], fits


def _values(cells: Bytes, count: int, decimal: int, grouping: int) -> Floats:
    items, fits = _rewritten(cells, count, decimal, grouping)
    try:
        numbers = json_floats(items)
    except ValueError:  # it refuses a number too large for float64, which is refused later with its row
        numbers = np.array(items.tobytes().split(b",")[:-1], float)
    if len(numbers) == count:
        return numbers
    values = np.full(count, np.nan)
    values[fits] = numbers
    return values


def read_digits(cells: Bytes, count: int) -> Digits:
    """`count` cells that are each followed by `END`."""
    return Digits(_values(cells, count, _DOT, _COMMA), _values(cells, count, _COMMA, _DOT))


def proven_marks(cells: Collection[str]) -> set[str]:
    """Each decimal mark that some cell can have, though not the other."""
    joined = "".join(cell.replace(chr(END), "?") + chr(END) for cell in cells).encode(errors="replace")
    text = np.frombuffer(joined, np.uint8)
    point, comma = (_rewritten(text, len(cells), *marks)[1] for marks in ((_DOT, _COMMA), (_COMMA, _DOT)))
    return {mark for mark, proves in ((".", point & ~comma), (",", comma & ~point)) if proves.any()}
