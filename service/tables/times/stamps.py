"""Dates and clock times written in digits, read by one kernel.

It is several times faster than strptime, keeps each offset apart from its wall-clock time, and takes a column whose
cells differ in precision. Other spellings are first rewritten to this one, in `spellings`.
"""

# In a kernel, `in` is a loop and comparisons are not.
# ruff: noqa: SIM109

from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
import polars as pl
from numpy.typing import NDArray

from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import BOOL, INT, kernel
from service.domain.numerics.packs import uncounted
from service.domain.series.step import US_PER_DAY, US_PER_SECOND
from service.tables.counting import count_byte

Bytes = NDArray[np.uint8]
Integers = NDArray[np.int64]
BYTES = numba.types.Array(numba.uint8, 1, "C", readonly=True)

YEAR_FIRST, DAY_FIRST, MONTH_FIRST, SHORT_YEAR_FIRST = range(4)
INVALID = -(2**63)
NO_OFFSET = -(2**15)
LAST_SHORT_YEAR = 2040
END = 0x1F  # follows each cell

_SPACE, _PLUS, _COMMA, _DASH, _DOT, _SLASH, _ZERO, _NINE, _COLON, _A, _M, _P, _T, _Z = b" +,-./09:amptz"
_LOWER_CASE = 0x20
# Python joins this many cells while polars sets up a query.
_FEW = 1000


@dataclass(frozen=True, slots=True)
class Stamps:
    """Wall-clock microseconds since 1970, or `INVALID`, and each one's minutes east of UTC, or `NO_OFFSET`."""

    local: Integers
    offsets: NDArray[np.int16]
    on_grid: bool = False  # the source samples at one exact step, however few samples it has

    def __len__(self) -> int:
        return len(self.local)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Stamps":
        return Stamps(self.local[rows], self.offsets[rows], self.on_grid)

    @property
    def all_valid(self) -> bool:
        return not len(self.local) or bool(self.local.min() != INVALID)


@uncounted
def _byte(text: Bytes, at: int) -> int:
    """An unsigned index is not tested for wrapping."""
    byte: int = numba.int64(text[np.uint64(at)])
    return byte


@uncounted
def _after_space(text: Bytes, at: int) -> int:
    return at + 1 if _byte(text, at) == _SPACE else at


@uncounted
def _repeats_date(text: Bytes, at: int, before: int) -> bool:
    """Whether ten bytes and the one that ends them are those at an earlier position."""
    if before < 0 or at + 10 >= len(text):
        return False
    difference = 0
    for ahead in range(11):
        difference |= _byte(text, at + ahead) ^ _byte(text, before + ahead)
    return difference == 0


@uncounted
def _days_since_1970(year: int, month: int, day: int) -> int:
    """Hinnant's days_from_civil, or `INVALID`."""
    leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    february = 29 if leap else 28
    length = february if month == 2 else 30 + (month + month // 8) % 2  # long and short months swap turns in August
    if not (1 <= year <= 9999 and 1 <= month <= 12 and 1 <= day <= length):
        return INVALID
    # Years that start in March have their leap day last.
    year, since_march = (year - 1, month + 9) if month <= 2 else (year, month - 3)
    within = (153 * since_march + 2) // 5 + day - 1
    return year * 365 + year // 4 - year // 100 + year // 400 + within - 719_468


@uncounted
def _digits(text: Bytes, at: int) -> tuple[int, int]:
    """The number that starts at a position, and the position after it."""
    value, stop = 0, at + 9
    while at < stop:
        digit = _byte(text, at) - _ZERO
        if digit < 0 or digit > 9:
            break
        value = value * 10 + digit
        at += 1
    return value, at


@uncounted
def _date(text: Bytes, start: int, order: int) -> tuple[int, int]:
    """Days since 1970, or `INVALID`, and the position after them."""
    first, one = _digits(text, start)
    if not _DASH <= _byte(text, one) <= _SLASH:
        return INVALID, one
    second, two = _digits(text, one + 1)
    if _byte(text, two) != _byte(text, one):
        return INVALID, two
    third, end = _digits(text, two + 1)
    if one - start == 4:
        return _days_since_1970(first, second, third), end
    if order == SHORT_YEAR_FIRST:
        year, width, month, day = first, one - start, second, third
    else:
        year, width = third, end - two - 1
        month, day = (second, first) if order == DAY_FIRST else (first, second)
    if order == YEAR_FIRST or (width != 2 and width != 4):
        return INVALID, end
    if width == 2:
        year += 2000 if 2000 + year <= LAST_SHORT_YEAR else 1900
    return _days_since_1970(year, month, day), end


@uncounted
def _clock(text: Bytes, start: int) -> tuple[int, int]:
    """Microseconds since midnight, or `INVALID`, and the position after them."""
    hour, at = _digits(text, start)
    minute = second = fraction = 0
    if _byte(text, at) == _COLON:
        minute, at = _digits(text, at + 1)
        if _byte(text, at) == _COLON:
            second, at = _digits(text, at + 1)
            if _byte(text, at) == _DOT or _byte(text, at) == _COMMA:
                worth, at = US_PER_SECOND, at + 1
                while _ZERO <= _byte(text, at) <= _NINE:
                    worth //= 10
                    fraction += worth * (_byte(text, at) - _ZERO)
                    at += 1
    half = _after_space(text, at)
    letter = _byte(text, half) | _LOWER_CASE
    if (letter == _A or letter == _P) and _byte(text, half + 1) | _LOWER_CASE == _M and hour <= 12:
        hour, at = hour % 12 + (12 if letter == _P else 0), half + 2
    if minute > 59 or second > 60 or hour > 24 or (hour == 24 and minute + second > 0):
        return INVALID, at
    return ((hour * 60 + minute) * 60 + second) * US_PER_SECOND + fraction, at


@uncounted
def _offset(text: Bytes, start: int) -> tuple[int, int]:
    """Minutes east of UTC, or `NO_OFFSET`, and the position after them."""
    sign = _after_space(text, start)
    if _byte(text, sign) | _LOWER_CASE == _Z:
        return 0, sign + 1
    if _byte(text, sign) != _PLUS and _byte(text, sign) != _DASH:
        return NO_OFFSET, start
    hours, at = _digits(text, sign + 1)
    minutes = 0
    if at - sign == 5:
        hours, minutes = hours // 100, hours % 100
    elif _byte(text, at) == _COLON:
        minutes, at = _digits(text, at + 1)
    if at == sign + 1 or hours > 14 or minutes > 59:
        return NO_OFFSET, start
    return (hours * 60 + minutes) * (1 if _byte(text, sign) == _PLUS else -1), at


@kernel(BYTES, INT, BOOL, numba.int64[::1], numba.int16[::1])
def _parse(text: Bytes, order: int, gives_up: bool, local: Integers, offsets: NDArray[np.int16]) -> int:
    """Read cells that each end in `END`, which no step above passes.

    Returns how many bytes that took, or -1 if it `gives_up` at a cell that it cannot read.
    """
    at, before, days = 0, -1, INVALID
    for row in range(len(local)):
        while _byte(text, at) == _SPACE:
            at += 1
        if _repeats_date(text, at, before):  # as it mostly does within a day
            at += 10
        else:
            before = at
            days, at = _date(text, at, order)
            before = before if at - before == 10 else -1
        clock, offset = 0, NO_OFFSET
        if (_byte(text, at) == _SPACE or _byte(text, at) | _LOWER_CASE == _T) and _ZERO <= _byte(text, at + 1) <= _NINE:
            clock, at = _clock(text, at + 1)
            if _byte(text, at) != END:
                offset, at = _offset(text, at)
        valid = days != INVALID and clock != INVALID
        while _byte(text, at) != END:
            valid = valid and _byte(text, at) == _SPACE
            at += 1
        if gives_up and not valid:
            return -1
        at += 1
        local[row] = days * US_PER_DAY + clock if valid else INVALID
        offsets[row] = offset
    return at


def joined_cells(text: pl.Series) -> Bytes:
    """The cells in UTF-8, each followed by `END`. A null is empty."""
    checkpoint()
    cells = text.fill_null("") if text.has_nulls() else text
    if len(cells) < _FEW:
        whole = chr(END).join([*cells.to_list(), ""]).encode()
    else:
        whole = cells.str.join(chr(END)).cast(pl.Binary).item() + bytes([END])
    if count_byte(whole, bytes([END])) > len(cells):
        return joined_cells(cells.str.replace_all(chr(END), "?"))
    return np.frombuffer(whole, np.uint8)


def _unread(count: int) -> Stamps:
    return Stamps(np.empty(count, np.int64), np.empty(count, np.int16))


def parse_joined(cells: Bytes, count: int, order: int = YEAR_FIRST) -> Stamps | None:
    """`count` cells that are each followed by `END`; None unless every one can be read."""
    stamps = _unread(count)
    return stamps if _parse(cells, order, True, stamps.local, stamps.offsets) == len(cells) else None


def parse(text: pl.Series, order: int = YEAR_FIRST) -> Stamps:
    """Read a column. A date that starts with a four-digit year is read year first in any `order`."""
    stamps = _unread(len(text))
    _parse(joined_cells(text), order, False, stamps.local, stamps.offsets)
    return stamps
