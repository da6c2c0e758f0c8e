"""Times read from a table, in one column or in parts: a date and a clock, or a year and what refines it."""

import re
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from service.domain.results import Note
from service.domain.series.step import US_PER_SECOND
from service.errors import listed
from service.tables.structure.cells import DATE, NUMBER, TEXT, plain_name
from service.tables.table import Table, as_text, bad_cell, filled_down
from service.tables.times.codes import PER_YEAR
from service.tables.times.column import RowTimes, read_times
from service.tables.times.patterns import MONTHS, names_time
from service.tables.values.numbers import Locale

_PARTS = {
    "year": "year yr yy yyyy #yy jahr année annee año ano anno",
    "month": "month mo mon mm monat mois mes period",
    "quarter": "quarter qtr quartal trimestre",
    "week": "week wk woche kw semaine semana",
    "day": "day dd dy da doy tag jour dia día",
    "hour": "hour hr hh stunde heure",
    "minute": "minute mn",
}
PART_OF = {name: part for part, names in _PARTS.items() for name in names.split()}
DATE_NAME = re.compile(r"(?i)date|datum|fecha|timestamp").search
_CLOCK = r"^[0-9]{1,2}:[0-9]{2}.{0,20}$"
is_clock = re.compile(_CLOCK).match
_PACKED_CLOCK = re.compile(r"[0-9]{6}").fullmatch
_PERIOD = re.compile(r"(?i)[mqs]?[0-9]{1,3}|").fullmatch
_CHAINS = (("month", "day", "hour", "minute"), ("quarter",), ("week",), ("day",))


class TimeSource(NamedTuple):
    """The columns that give the times, largest part first. A guess from numbers is checked against the column."""

    indexes: tuple[int, ...]
    guessed: bool = False
    within_year: str | None = None  # what the second column counts, where the first has years

    def name(self, table: Table) -> str:
        return "+".join(table.names[index] for index in self.indexes)


def with_parts(table: Table, index: int) -> TimeSource:
    """A column of years or dates, and the columns that refine it."""
    names = [plain_name(name) for name in table.names[: index + 8]]
    parts: dict[str, int] = {}
    for at, name in enumerate(names):
        if name in PART_OF:
            parts.setdefault("minute" if name == "mm" and "hour" in parts else PART_OF[name], at)
    if parts.get("year") == index and table.kinds[index] == NUMBER:
        chain: tuple[str, ...] = next((chain for chain in _CHAINS if chain[0] in parts), ())
        found = [index]
        for part in chain:
            sample = table.samples[parts[part]] if part in parts else ()
            if not any(sample) or not all(_PERIOD(cell) or cell.lower().rstrip(".") in MONTHS for cell in sample):
                break
            found.append(parts[part])
        return TimeSource(tuple(found), within_year=chain[0] if len(found) > 1 else None)
    if table.kinds[index] == DATE or DATE_NAME(names[index]):
        for at in range(index + 1, min(index + 3, len(names))):
            sample = table.samples[at]
            named = names_time(table.names[at]) or at in table.unnamed or names[at] in ("uhrzeit", "heure", "hora")
            clocks = all(map(is_clock, sample)) or (names[at] == "time" and all(map(_PACKED_CLOCK, sample)))
            hours = parts.get("hour") == at and all(sample) and all(map(_PERIOD, sample))
            if sample and named and (clocks or hours) and not any(":" in cell for cell in table.samples[index]):
                return TimeSource((index, at))
    return TimeSource((index,))


def unnamed_parts(table: Table) -> TimeSource | None:
    """With no header: a year, and the fewest columns after it that put the rows in order."""
    samples = table.samples
    if len(samples[0]) < 5 or not all(re.fullmatch(r"(1[6-9]|2[01])[0-9]{2}", cell) for cell in samples[0]):
        return None
    for count in range(1, min(len(samples), 6)):
        if not all(cell.isdecimal() and len(cell) < 5 for cell in samples[count - 1]):
            break
        rows = list(zip(*(map(int, sample) for sample in samples[:count]), strict=False))
        if {(after > before) - (after < before) for before, after in pairwise(rows)} in ({1}, {-1}):
            period = None if count == 1 else "month" if count > 2 else _period_counted(table)
            return TimeSource(tuple(range(count)), within_year=period) if period else None
    return None


def _period_counted(table: Table) -> str | None:
    """The period of the year that the second column counts up to."""
    most = as_text(table.column(1)).str.strip_chars().cast(pl.Int64, strict=False).max()
    return next((period for period, count in PER_YEAR.items() if most in (count, count - (count > 12))), None)


def _composed(table: Table, source: TimeSource) -> pl.Series:
    """The parts of a time as one text."""
    *larger, last = (as_text(table.column(index)).str.strip_chars() for index in source.indexes)
    first, *rest = (*map(filled_down, larger), last)
    sample = table.samples[source.indexes[1]]
    if source.within_year is None:
        return first + " " + (last.str.zfill(6) if all(map(_PACKED_CLOCK, sample)) else last)
    if source.within_year in ("half", "week", "day"):
        return first + last.str.zfill(3)
    if len(rest) == 1:
        return first + (" Q" if source.within_year == "quarter" and sample[0].isdigit() else " ") + last
    for separator, part in zip("-- :", rest, strict=False):
        first = first + separator + part
    return first


def _clocks(table: Table, index: int, locale: Locale) -> RowTimes:
    text, title = as_text(table.column(index)).str.strip_chars(), table.title(index)
    if (~text.str.contains(_CLOCK) & text.str.contains("^[0-9]{4}-")).any():
        cause = " A workbook cannot hold a date before 1900: write such dates as text." if table.is_workbook else ""
        raise bad_cell("bad_time", table.place(0), title, text[0], f"has no date, though later rows do.{cause}")
    times = read_times("1970-01-01 " + text, title, table.place, locale)
    note = Note("time_format", f"The times in {title} have no date, and were read as seconds since midnight.")
    return RowTimes(times.points / US_PER_SECOND, notes=(note,), absent=times.absent)


def read_source(table: Table, source: TimeSource, locale: Locale) -> RowTimes:
    index = source.indexes[0]
    if len(source.indexes) > 1:
        title = f"columns {listed(table.names[index] for index in source.indexes)}"
        times = read_times(_composed(table, source), title, table.place, locale, source.within_year)
        return times._replace(notes=(Note("time_format", f"The times were put together from {title}."), *times.notes))
    if table.samples[index] and all(map(is_clock, table.samples[index])):
        return _clocks(table, index, locale)
    name = table.names[index]
    expected = "date" if DATE_NAME(name) else "week" if PART_OF.get(plain_name(name)) == "week" else None
    column = table.column(index)
    if "" in table.samples[index] and isinstance(column, pl.Series) and TEXT in table.kinds:
        column = filled_down(column.str.strip_chars())
    return read_times(column, table.title(index), table.place, locale, expected)
