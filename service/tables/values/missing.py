"""Numbers that stand for a missing value, such as -999 or 9999.9."""

import re

import numpy as np

from service.domain.numerics.kernels import Floats
from service.domain.results import Note
from service.domain.series.series import extent
from service.tables.table import Place, bad_cell
from service.tables.values.numbers import Numbers

# Publishers fill the width of a field with nines.
_NINES = re.compile(r"-?(9{3,}(\.9+)?|99\.9+)").fullmatch
_LIKE_A_CODE = re.compile(r"-?(9{2,}(\.9+)?|[1-9]00+|8{3,}|3276[78]|65535)|-[19]|-9\.9+").fullmatch
_FEWEST_OTHERS = 5
# Smaller runs of nines are everyday readings: a percentage stops at 99.9, and one value in a thousand ends in 999.
_LEAST_POSITIVE_CODE = 999.9
# How many times the size of every other value a positive code must be, by judgement. A single one may be a real spike.
_RECURRING_RATIO, _SINGLE_RATIO = 2.5, 5


def _is_code(code: float, others: Floats, recurs: bool) -> bool:
    count, least, greatest = extent(others)
    if count < _FEWEST_OTHERS or 0 < code < _LEAST_POSITIVE_CODE:
        return False
    if code < 0:
        return least - code > max(greatest - least, -code) / 2
    # Among prices such as 19.99, 999.99 is one more.
    priced = code % 1 > 0 and 2 * np.count_nonzero(np.abs(others % 1 - code % 1) < 1e-6) > count
    return not priced and code > (_RECURRING_RATIO if recurs else _SINGLE_RATIO) * max(greatest, -least)


def _stands_apart(code: float, others: Floats, recurs: bool) -> bool:
    """Whether an extreme is further from the other values than they span, or is the one negative value."""
    count, least, greatest = extent(others)
    if count < _FEWEST_OTHERS or least == greatest or not (recurs or "99" in str(code)):
        return False
    return max(least - code, code - greatest) > greatest - least or (code < -1 and least >= 0)


def without_codes(numbers: Numbers, title: str, place: Place) -> Numbers:
    """Refuse infinity, and make gaps of a code for missing that lies far outside the other values."""
    values, notes = np.ascontiguousarray(numbers.values), numbers.notes
    _, low, high = extent(values)
    if low == -np.inf or high == np.inf:
        row = int(np.isinf(values).argmax())
        problem = "is not a finite number. Correct the cell, or empty it to leave a gap."
        raise bad_cell("not_a_number", place(row), title, float(values[row]), problem)
    codes = [code for code in (low, high) if _LIKE_A_CODE(f"{code:.12g}")]
    nines = [code for code in codes if _NINES(f"{code:.12g}")]
    for code in codes:
        others = values[~np.isin(values, [code, *nines])]
        recurs = bool(np.count_nonzero(values == code) > 1)
        if code in nines and _is_code(code, others, recurs):
            values = np.where(values == code, np.nan, values)
            message = f"In {title}, {code:.12g} was read as a mark for missing: it lies far outside the other values."
            notes += (Note("missing_code", message),)
        elif _stands_apart(code, others, recurs):
            message = f"In {title}, {code:.12g} was kept as a value, but may be a mark for missing. If so, remove it."
            notes += (Note("possible_missing_code", message),)
    return Numbers(values, numbers.unit, notes)
