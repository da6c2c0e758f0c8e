"""Dates such as 01/02/03: which part is the day, which the month, and which century is meant."""

import numpy as np
import polars as pl

from service.domain.results import Note
from service.domain.series.step import US_PER_DAY
from service.errors import Unanswerable
from service.tables.grouping import Shapes
from service.tables.table import Place, bad_cell
from service.tables.times.stamps import (
    DAY_FIRST,
    INVALID,
    LAST_SHORT_YEAR,
    MONTH_FIRST,
    SHORT_YEAR_FIRST,
    YEAR_FIRST,
    Integers,
    Stamps,
    parse,
    parse_joined,
)

NOT_A_TIME = "is not a time that can be read. Write it in ISO 8601, as in 2024-01-31 or 2024-01-31T09:30:00Z."
_NAMES = {DAY_FIRST: "day first", MONTH_FIRST: "month first", SHORT_YEAR_FIRST: "year first"}
# Trading days cover 5/7 of their grid, and less with holidays. Dates read in the wrong order cover far less.
_COVERED = 0.6
# The rest are judgements: a grid that counts as full, and how many times fuller one must be to decide alone;
_FULL, _CLEARLY_FULLER = 0.9, 1.5
# and, in years, the step of days that were read as years, and the jump where the assumed century turns.
_ABOUT_A_YEAR, _ABOUT_A_CENTURY = 0.9, 80


def _coverage(reading: Stamps) -> float:
    """Near 1 where times fill a regular grid, and lower where they have gaps or come in clusters."""
    steps = np.diff(np.unique(reading.local))
    ratio = float(np.median(steps) / steps.mean()) if len(steps) > 1 else 1.0
    return min(ratio, 1 / ratio)


def _turns(reading: Stamps) -> int:
    """How many rows go against the direction of the others."""
    steps = np.diff(reading.local)
    return int(min((steps > 0).sum(), (steps < 0).sum()))


def _is_usual(reading: Stamps) -> bool:
    """Whether dates are days or weeks apart, or else on the first or last of a month."""
    days = np.unique(reading.local // US_PER_DAY).view("datetime64[D]")
    at_turn = (days - 1).astype("datetime64[M]") != (days + 1).astype("datetime64[M]")
    return len(days) < 3 or bool(at_turn.all() or np.median(np.diff(days).astype(int)) < 28)


def _is_year_first(year_first: Stamps, year_last: Stamps) -> bool | None:
    """Whether dates such as 24/01/02 start with the year, which is rare and so needs evidence. None if in doubt."""
    coverage, rival_coverage = _coverage(year_first), _coverage(year_last)
    if (year_first.local == year_last.local).all() or rival_coverage > max(_CLEARLY_FULLER * coverage, _FULL):
        return False
    turns, rival_turns = _turns(year_first), _turns(year_last)
    if turns < rival_turns / 2 or (rival_turns > 5 and coverage > 2 * rival_coverage):
        return True if coverage >= _COVERED else None
    likelier = coverage > max(2 * rival_coverage, _FULL) or (_is_usual(year_first) and not _is_usual(year_last))
    return None if likelier and turns == rival_turns else False


def _ambiguous(place: str, title: str, cell: str, doubt: str) -> Unanswerable:
    return bad_cell("ambiguous_date", place, title, cell, f"could {doubt}. Write the dates as YYYY-MM-DD.")


def _unreadable(digits: pl.Series, text: pl.Series, title: str, place: Place) -> Unanswerable:
    """Names the first cell that fails in the order that reads the most."""
    failures = {order: parse(digits, order).local == INVALID for order in _NAMES}
    best = min(failures, key=lambda order: int(failures[order].sum()))
    row = int(failures[best].argmax())
    problem = NOT_A_TIME
    if not all(failed[row] for failed in failures.values()):
        problem = f"is not {_NAMES[best]} as the other dates are. Write them all as YYYY-MM-DD."
    return bad_cell("bad_time", place(row), title, text[row], problem)


def readings_of(digits: Shapes) -> dict[int, Stamps]:
    """Each order in which every date can be read. Dates that start with a full year have only one."""
    cells, count = digits.joined, len(digits.text)
    if (iso := parse_joined(cells, count)) is not None:
        return {YEAR_FIRST: iso}
    return {order: reading for order in _NAMES if (reading := parse_joined(cells, count, order)) is not None}


def settled(
    readings: dict[int, Stamps], digits: Shapes, text: pl.Series, title: str, place: Place
) -> tuple[Stamps, str]:
    """The one reading that a column allows, of dates that do not start with a full year, and which it is."""
    if not readings:
        raise _unreadable(digits.text, text, title, place)
    if len(readings) == 1:
        ((order, reading),) = readings.items()
        return reading, _NAMES[order]
    valid = {order: reading for order, reading in readings.items() if order != SHORT_YEAR_FIRST}
    if (year_first := readings.get(SHORT_YEAR_FIRST)) is not None:
        verdicts = {_is_year_first(year_first, reading) for reading in valid.values()}
        if verdicts == {None}:
            raise _ambiguous(place(0), title, text[0], "start or end with the year, and no other date settles it")
        if False not in verdicts:
            return year_first, "year first, which alone puts them in a regular order"
    if len(valid) == 1:
        return settled(valid, digits, text, title, place)

    differs = readings[DAY_FIRST].local != readings[MONTH_FIRST].local
    # No convention puts the month first with dots.
    if not differs.any() or not digits.unlike(r"^[0-9]+\.").any():
        return valid[DAY_FIRST], _NAMES[DAY_FIRST]
    (worse, _), (better, order) = sorted((_coverage(reading), order) for order, reading in valid.items())
    if better < _COVERED or worse > better / 2:
        row = int(differs.argmax())
        raise _ambiguous(place(row), title, text[row], "be day first or month first, and no other date settles it")
    return valid[order], f"{_NAMES[order]}, which alone gives a regular step"


def check_short_years(local: Integers, text: pl.Series, title: str, place: Place) -> Note:
    """Refuse what may be days with no year, as in Jan-15, or years on both sides of the assumed century."""
    years = np.abs(np.diff(local)) / (365 * US_PER_DAY)
    if len(years) and np.median(years) > _ABOUT_A_YEAR and text.str.contains(r"^[^0-9]*[0-9]{2}[^0-9]*$").all():
        raise _ambiguous(place(0), title, text[0], "give a day or a year")
    if len(years) and years.max() > _ABOUT_A_CENTURY:
        row = int(years.argmax())
        raise bad_cell("ambiguous_date", place(row), title, text[row], "has no century. Write years with four digits.")
    span = f"{LAST_SHORT_YEAR - 99} to {LAST_SHORT_YEAR}"
    return Note("two_digit_years", f"In {title}, years of two digits were read as {span}.")
