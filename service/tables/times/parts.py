"""Times read from a table, in one column or in parts: a date and a clock, or a year and what refines it."""

import math
import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from service.domain.results import Note
from service.errors import listed
from service.tables.structure.cells import DATE, NUMBER, TEXT, plain_name
from service.tables.table import Table, as_text, filled_down
from service.tables.times.codes import PER_YEAR
from service.tables.times.column import RowTimes, read_times
from service.tables.times.daytime import (
    HOUR_NAMES,
    MINUTE_NAMES,
    clock_columns,
    has_clocks,
    is_clock,
    read_date_and_clock,
    read_durations,
)
from service.tables.times.outlines import is_outline, with_years
from service.tables.times.patterns import MONTHS
from service.tables.times.zones import in_utc, zone_column
from service.tables.values.numbers import Locale

_PARTS = {
    "year": "year yr yy yyyy #yy jahr année annee año ano anno jaar år rok",
    "month": "month mo mon mm monat mois mes mês mese maand måned månad miesiąc period",
    "quarter": "quarter qtr quartal trimestre kwartaal kvartal",
    "week": "week wk woche kw kalenderwoche semaine semana settimana uke uge vecka tydzień",
    "day": "day dd dy da doy tag jour dia día giorno dag dzień",
    "hour": HOUR_NAMES,
    "minute": MINUTE_NAMES,
}
PART_OF = {name: part for part, names in _PARTS.items() for name in names.split()}
DATE_NAME = re.compile(r"(?i)date|datum|fecha|timestamp").search
# A week's start or end is a date.
_WEEK_NAME = re.compile(r"(?i)(week|woche|semaine|semana|settimana)(?!.?(start|end|begin|of|comm))").search
_PERIOD = re.compile(r"(?i)[mqsw]?[0-9]{1,3}|").fullmatch
_NUMBER_OR_BLANK = re.compile("[0-9]{0,9}").fullmatch
_NEAR = 8
_LONGEST_ABBREVIATION = 2
_LARGEST = PER_YEAR | {"hour": 24, "minute": 59}
# What can follow a year, each as far as the table has columns for it.
_CHAINS = (("month", "day", "hour", "minute"), ("quarter",), ("week",), ("day",))


class TimeSource(NamedTuple):
    """The columns that give the times, largest part first. A guess from numbers is checked against the column."""

    indexes: tuple[int, ...]
    guessed: bool = False
    within_year: str | None = None  # what the second column counts, where the first has years
    has_zone: bool = False  # in the last column

    @property
    def parts(self) -> tuple[int, ...]:
        return self.indexes[:-1] if self.has_zone else self.indexes

    def name(self, table: Table) -> str:
        return "+".join(table.names[index] for index in self.parts)

    def before(self, part: int) -> "TimeSource":
        """The parts that are larger than one of them."""
        larger = self.parts[: self.parts.index(part)]
        return TimeSource(larger, within_year=self.within_year if len(larger) > 1 else None)


def _repeat(table: Table, indexes: Sequence[int]) -> bool:
    """Whether two rows are alike in some columns."""
    firsts = list(zip(*(table.samples[index] for index in indexes), strict=False))
    if len(set(firsts)) < len(firsts):
        return True
    table.load(indexes)
    return pl.DataFrame({str(index): as_text(table.column(index)) for index in indexes}).is_duplicated().any()


def _is_out_of_range(name: str, sample: Sequence[str], is_second_part: bool) -> bool:
    part = "minute" if name == "mm" and not is_second_part else PART_OF[name]
    numbers = [int(cell) for cell in sample if cell.isdecimal()]
    if part == "hour" and any(len(cell) > len("24") for cell in sample):  # as in 0930
        return False
    return max(numbers, default=0) > _LARGEST.get(part, math.inf)


def without_values(table: Table, source: TimeSource, named: Collection[int | None] = ()) -> TimeSource:
    """The parts down to the first that holds values instead, as `hr` may hold heart rates and `mm` rainfall.

    One with so short a name, or that is `named` for its values, must be needed to tell the rows apart.
    """
    for count, part in enumerate(source.parts[1:], 1):
        name, sample = plain_name(table.names[part]), table.samples[part]
        is_short = name in PART_OF and len(name) <= _LONGEST_ABBREVIATION and all(map(_NUMBER_OR_BLANK, sample))
        if is_short and _is_out_of_range(name, sample, count == 1):
            return source.before(part)
        if (is_short or part in named) and len(set(sample)) > 1 and not _repeat(table, source.parts[:count]):
            return source.before(part)
    return source


def _year_with_parts(table: Table, index: int) -> TimeSource:
    named: dict[str, int] = {}
    # Those after the year come first, for tables that stand side by side.
    for at in (*range(index, min(index + _NEAR, len(table.names))), *range(max(index - _NEAR, 0), index)):
        if (name := plain_name(table.names[at])) in PART_OF:
            named.setdefault("minute" if name == "mm" and "hour" in named else PART_OF[name], at)
    chain: tuple[str, ...] = next((chain for chain in _CHAINS if chain[0] in named), ())
    found = [index]
    for part in chain:
        sample = table.samples[named[part]] if part in named else ()
        if not any(sample) or not all(_PERIOD(cell) or cell.lower().rstrip(".") in MONTHS for cell in sample):
            break
        found.append(named[part])
    return TimeSource(tuple(found), within_year=chain[0] if len(found) > 1 else None)


def with_parts(table: Table, index: int) -> TimeSource:
    """A column of years or dates, and the columns that refine it."""
    name = plain_name(table.names[index])
    if PART_OF.get(name) == "year" and table.kinds[index] == NUMBER:
        return without_values(table, _year_with_parts(table, index))
    if table.kinds[index] != DATE and not DATE_NAME(name):
        return TimeSource((index,))
    parts = (index, *clock_columns(table, index))
    zone = zone_column(table, parts) if len(parts) > 1 or has_clocks(table.samples[index]) else None
    return without_values(table, TimeSource(parts) if zone is None else TimeSource((*parts, zone), has_zone=True))


def unnamed_parts(table: Table) -> TimeSource | None:
    """With no header: a year, and the fewest columns after it that put the rows in order."""
    samples = table.samples
    if len(samples[0]) < 5 or not all(re.fullmatch(r"(1[6-9]|2[01])[0-9]{2}", cell) for cell in samples[0]):
        return None
    for count in range(1, min(len(samples), 6)):
        if not all(cell.isdecimal() and len(cell) < 5 for cell in samples[count - 1]):
            break
        neighbours = list(pairwise(zip(*(map(int, sample) for sample in samples[:count]), strict=False)))
        if all(before < after for before, after in neighbours) or all(before > after for before, after in neighbours):
            if count == 1:
                return None
            period = "month" if count > 2 else _period_counted(table)
            return TimeSource(tuple(range(count)), within_year=period) if period else None
    return None


def _period_counted(table: Table) -> str | None:
    """The period of the year that the second column counts up to. Most years are a week and a day short of the most."""
    most = as_text(table.column(1)).str.strip_chars().cast(pl.Int64, strict=False).max()
    periods = {count: period for period, count in PER_YEAR.items()} | {52: "week", 365: "day"}
    return periods.get(most) if isinstance(most, int) else None


def _year_and_parts(table: Table, source: TimeSource) -> pl.Series:
    """The parts of a time as one text."""
    *larger, last = (as_text(table.column(index)).str.strip_chars() for index in source.parts)
    text, *rest = (*map(filled_down, larger), last)
    is_number = table.samples[source.parts[1]][0].isdigit()
    if source.within_year in ("half", "week", "day") and is_number:
        return text + last.str.zfill(3)
    if len(rest) == 1:
        return text + (" Q" if source.within_year == "quarter" and is_number else " ") + last
    for separator, part in zip("-- :", rest, strict=False):
        text = text + separator + part
    return text


def _read_column(table: Table, index: int, locale: Locale) -> RowTimes:
    name, sample = table.names[index], table.samples[index]
    if sample and all(map(is_clock, sample)):
        return read_durations(table, index, locale)
    expected = None
    if DATE_NAME(name):
        expected = "date"
    elif _WEEK_NAME(name) or PART_OF.get(plain_name(name)) == "week":
        expected = "week"
    column = table.column(index)
    if is_outline(table, index):
        column = with_years(as_text(column))
    elif "" in sample and isinstance(column, pl.Series) and TEXT in table.kinds:
        column = filled_down(column.str.strip_chars())
    return read_times(column, table.title(index), table.place, locale, expected)


def _read_parts(table: Table, source: TimeSource, locale: Locale) -> RowTimes:
    title = f"columns {listed(table.names[index] for index in source.parts)}"
    if source.within_year is None:
        times = read_date_and_clock(table, source.parts[0], source.parts[1:], title, locale)
    else:
        times = read_times(_year_and_parts(table, source), title, table.place, locale, source.within_year)
    return times._replace(notes=(Note("time_format", f"The times were put together from {title}."), *times.notes))


def read_source(table: Table, source: TimeSource, locale: Locale) -> RowTimes:
    is_whole = len(source.parts) == 1
    times = _read_column(table, source.parts[0], locale) if is_whole else _read_parts(table, source, locale)
    return in_utc(times, table, source.indexes[-1]) if source.has_zone else times
