"""Digits with a decimal mark, and perhaps another mark that groups them in thousands or in lakhs."""

# In a kernel, `in` is a loop and comparisons are not.

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from service.domain.numerics.kernels import INT, OUT_VECTOR, Floats, kernel
from service.domain.numerics.packs import uncounted
from service.tables.times.stamps import BYTES, END, Bytes, joined_cells

_SPACE, _PLUS, _COMMA, _DASH, _DOT, _ZERO, _NINE, _UNDERSCORE, _E, _CAPITAL_E = b" +,-.09_eE"
# float64 holds these whole numbers and powers of ten exactly, so their quotient is rightly rounded.
_EXACT, _TENS = 2.0**53, np.array([float(10**power) for power in range(23)])


class Digits(NamedTuple):
    """Each cell's value by either decimal mark; NaN where it cannot have that one."""

    with_point: Floats
    with_comma: Floats


@uncounted
def _run(text: Bytes, at: int, number: float) -> tuple[int, float]:
    """The position after a run of digits, and a number with them appended."""
    while _ZERO <= text[np.uint64(at)] <= _NINE:  # an unsigned index is not tested for wrapping
        number = 10 * number + (text[np.uint64(at)] - _ZERO)
        at += 1
    return at, number


@uncounted
def _whole_part(text: Bytes, start: int, grouping: int) -> tuple[int, float, bool]:
    """The position after the digits before the decimal mark, their number, and whether they are well grouped."""
    at, number = _run(text, start, 0.0)
    first, last, pairs, triples = at - start, 3, 0, 0
    while text[at] == grouping or text[at] == _UNDERSCORE:
        before = at + 1
        at, number = _run(text, before, number)
        last = at - before
        if last == 2:
            pairs += 1
        elif last == 3:
            triples += 1
        else:
            return at, number, False
    is_grouped = last == 3 and text[start] != _ZERO and 1 <= first <= 3 and (pairs == 0 or (triples == 1 and first < 3))
    return at, number, is_grouped or pairs + triples == 0


@kernel(BYTES, INT, INT, OUT_VECTOR)
def _read(text: Bytes, decimal: int, grouping: int, values: Floats) -> None:
    """Each cell's value: NaN if it does not fit the marks, and infinity if one division would not round it rightly."""
    at = 0
    for row in range(len(values)):
        while text[at] == _SPACE:
            at += 1
        sign = -1.0 if text[at] == _DASH else 1.0
        start = at + 1 if text[at] == _DASH or text[at] == _PLUS else at
        at, number, fits = _whole_part(text, start, grouping)
        has_digits, places = at > start, 0
        if text[at] == decimal:
            start = at + 1
            at, number = _run(text, start, number)
            places = at - start
        is_exact = number < _EXACT and places < len(_TENS)
        if text[at] == _E or text[at] == _CAPITAL_E:
            start = at + 2 if text[at + 1] == _DASH or text[at + 1] == _PLUS else at + 1
            at = _run(text, start, 0.0)[0]
            fits, is_exact = fits and at > start, False
        while text[np.uint64(at)] != END:
            fits = fits and text[np.uint64(at)] == _SPACE
            at += 1
        at += 1
        if fits and (has_digits or places):
            values[row] = sign * number / _TENS[places] if is_exact else np.inf
        else:
            values[row] = np.nan


def _by_either_mark(cells: Bytes, count: int) -> Digits:
    digits = Digits(np.empty(count), np.empty(count))
    _read(cells, _DOT, _COMMA, digits.with_point)
    _read(cells, _COMMA, _DOT, digits.with_comma)
    return digits


def read_digits(text: pl.Series) -> Digits:
    digits = _by_either_mark(joined_cells(text), len(text))
    for values, decimal, grouping in ((digits.with_point, ".", ","), (digits.with_comma, ",", ".")):
        if (long := np.isinf(values)).any():
            plain = text.filter(long).str.replace_many([" ", "_", grouping, decimal], ["", "", "", "."])
            values[long] = plain.cast(pl.Float64, strict=False).to_numpy()
    return digits


def proven_marks(cells: Collection[str]) -> set[str]:
    """Each decimal mark that some cell can have, though not the other."""
    joined = "".join(cell.replace(chr(END), "?") + chr(END) for cell in cells).encode(errors="replace")
    no_point, no_comma = np.isnan(_by_either_mark(np.frombuffer(joined, np.uint8), len(cells)))
    return {mark for mark, proves in ((".", no_comma & ~no_point), (",", no_point & ~no_comma)) if proves.any()}
