"""Which columns give the times, which only number the rows, and which may hold values."""

import re
from collections.abc import Sequence
from itertools import islice, pairwise

import numpy as np

from service.tables.structure.cells import DATE, EMPTY, NUMBER, TEXT, plain_name, year_in
from service.tables.table import Table
from service.tables.times.column import RowTimes
from service.tables.times.daytime import is_clock
from service.tables.times.outlines import is_outline
from service.tables.times.parts import DATE_NAME, PART_OF, TimeSource, unnamed_parts, with_parts
from service.tables.times.patterns import MONTHS, TIME_WORDS, names_time, time_words

_INDEX_NAMES = frozenset(["index", "idx", "id", "#", "no", "no.", "nr", "row", "rownames", "obs", "unnamed: 0"])
_YEAR = "(1[6-9]|2[01])[0-9]{2}"
_DECIMAL_YEAR = re.compile(rf"{_YEAR}(\.[0-9]+)?").fullmatch
_PACKED_DATE_OR_EPOCH = re.compile(rf"{_YEAR}[01][0-9]{{1,3}}|-?[0-9]{{9,19}}(\.[0-9]+)?").fullmatch
_RECENT_EPOCH = re.compile("1[0-9]{9}([0-9]{3})?").fullmatch
_QUARTER = re.compile(r"(?i)q[1-4]|[1-4]\. ?quartal").fullmatch
# Times and row numbers are among the first columns, and a block of a table has no more than this many.
_LEADING_COLUMNS = 20
_WIDEST_BLOCK = 50
# The share of shuffled whole numbers that must differ for them to count the rows, by judgement.
_MOSTLY_DISTINCT = 0.9


def _numbers(sample: Sequence[str]) -> list[float]:
    try:
        return [float(cell.replace(",", ".")) for cell in sample if cell]
    except ValueError:
        return []


def _steps(sample: Sequence[str]) -> set[float]:
    return {round(after - before, 9) for before, after in pairwise(_numbers(sample))}


def _is_monotonic(sample: Sequence[str]) -> bool:
    steps = _steps(sample)
    return bool(steps) and (min(steps) > 0 or max(steps) < 0)


def _looks_like_calendar(sample: Sequence[str]) -> bool:
    """Successive years, or ordered numbers with the digits of YYYYMM, YYYYMMDD or an epoch."""
    return _is_monotonic(sample) and (all(map(_DECIMAL_YEAR, sample)) or all(map(_PACKED_DATE_OR_EPOCH, sample)))


def _is_steady_epoch(sample: Sequence[str]) -> bool:
    return all(map(_RECENT_EPOCH, sample)) and _is_monotonic(sample) and len(_steps(sample)) <= len(sample) / 3


def _from_dates(table: Table) -> TimeSource | None:
    """Of the columns of dates, one that varies, then one with a plain name, then the first."""

    def merit(index: int) -> tuple[bool, bool, int]:
        return len(set(table.samples[index])) > 1, plain_name(table.names[index]) in TIME_WORDS, -index

    dates = [index for index, kind in enumerate(table.kinds) if kind == DATE]
    return with_parts(table, max(dates, key=merit)) if dates else None


def _from_years_and_words(table: Table) -> TimeSource | None:
    """Years with the names of months or quarters beside them, whatever the columns are called."""
    leading = list(enumerate(table.samples[:_LEADING_COLUMNS]))
    years = next((at for at, cells in leading if cells and year_in(cells[0]) and _may_be_years(table, at)), None)
    if years is None:
        return None
    for index, words in leading[years + 1 :]:
        if words and all(word.lower().rstrip(".") in MONTHS or _QUARTER(word) for word in words):
            source = with_parts(table, years)
            return source if source.within_year else TimeSource((years, index), within_year="month")
    return None


def _from_named_numbers(table: Table) -> TimeSource | None:
    """Of the numbers under a word for time, those with the most parts, then the likest to a calendar."""

    def merit(source: TimeSource) -> tuple[int, bool, bool]:
        sample = table.samples[source.indexes[0]]
        return len(source.indexes), _looks_like_calendar(sample), _is_monotonic(sample)

    named = (index for index, kind in enumerate(table.kinds) if kind == NUMBER and _may_be_time(table.names[index]))
    source = max((with_parts(table, index) for index in islice(named, _LEADING_COLUMNS)), key=merit, default=None)
    return source._replace(guessed=len(source.indexes) == 1) if source else None


def _from_other_numbers(table: Table) -> TimeSource | None:
    """Numbers that show by themselves that they are times."""
    first, headerless = table.samples[0], len(table.unnamed) == len(table.names)
    calendar = _looks_like_calendar(first)
    if not calendar and 0 in table.unnamed and (parts := unnamed_parts(table)):
        return parts
    if headerless and not calendar:
        for index, sample in enumerate(table.samples[:_LEADING_COLUMNS]):
            if _is_steady_epoch(sample):
                return TimeSource((index,), guessed=True)
    steady = len(first) > 2 and len(_steps(first)) == 1 and _is_monotonic(first)
    years = calendar and len(first[0]) == 4
    if (steady and (headerless or years)) or (calendar and _is_index_name(table, 0)):
        return TimeSource((0,), guessed=True)
    return None


def find_time(table: Table, chosen: int | None) -> TimeSource | None:
    """The columns of times: those that go with the one chosen, or else the likeliest."""
    if chosen is not None:
        before = with_parts(table, chosen - 1) if chosen and table.kinds[chosen - 1] == DATE else None
        return before if before and chosen in before.indexes else with_parts(table, chosen)
    numeric = table.kinds.count(NUMBER) + table.kinds.count(EMPTY)
    source = _from_dates(table)
    if not source and numeric:
        leading = range(min(len(table.names), _LEADING_COLUMNS))
        source = next((TimeSource((at,)) for at in leading if is_outline(table, at)), None)
    if not source and numeric > 1:  # the only column of numbers has the values
        source = _from_years_and_words(table) or _from_named_numbers(table) or _from_other_numbers(table)
    if not source and numeric and table.samples[0] and all(map(is_clock, table.samples[0])):
        return TimeSource((0,), guessed=True)
    return source


def time_beside(table: Table, main: int, column: int) -> TimeSource | None:
    """In tables set side by side, the nearest column to the left that is like the main column of times."""
    names, kinds = table.names, table.kinds
    for at in range(column - 1, max(main + 1, column - _WIDEST_BLOCK), -1):
        if kinds[at] != kinds[main] or len(set(table.samples[at])) < 2:
            continue
        renamed = names[at].rstrip("0123456789")[:-1] == names[main]  # as Date_2 is, or pandas' Date.1
        alike = renamed or (kinds[at] == DATE and time_words(names[at]) == time_words(names[main]))
        if alike and NUMBER in kinds[main + 1 : min(at, main + _WIDEST_BLOCK)]:
            return with_parts(table, at)
    return None


def unread_times(table: Table) -> int | None:
    """A column of text that may be times in a form that is not read."""
    for index, kind in enumerate(table.kinds):
        cells = table.samples[index] if kind == TEXT else ()
        dated = sum(bool(re.search("[0-9]", cell)) or cell.lower() in MONTHS for cell in cells)
        if len(set(cells)) > 1 and (names_time(table.names[index]) or 2 * dated > len(cells)):
            return index
    return None


def _may_be_time(name: str) -> bool:
    return names_time(name) or PART_OF.get(plain_name(name)) == "year"


def _may_be_years(table: Table, index: int) -> bool:
    return index in table.unnamed or _may_be_time(table.names[index])


def _is_index_name(table: Table, index: int) -> bool:
    return index in table.unnamed or plain_name(table.names[index]) in _INDEX_NAMES


def _counts_rows(table: Table, index: int) -> bool:
    sample = table.samples[index]
    if index > 1 or not all(cell.isdigit() for cell in sample) or len(set(sample)) < len(sample):
        return False
    # An index keeps its gaps and loses its order when a frame is filtered or sorted.
    blank = 0 in table.unnamed or plain_name(table.names[0]).startswith("unnamed")
    if index == 0 and blank and len(table.unnamed) < len(table.names):
        return True
    return _is_index_name(table, index) and _steps(sample) in ({1}, {-1})


def _repeats_time(table: Table, index: int) -> bool:
    name = plain_name(table.names[index])
    is_part = name in PART_OF and name in TIME_WORDS
    return is_part or (names_time(table.names[index]) and _looks_like_calendar(table.samples[index]))


def bookkeeping(table: Table, times: Sequence[int]) -> list[int]:
    """Columns of numbers that count the rows or repeat the times, and so are not offered as values."""
    numeric = [index for index, kind in enumerate(table.kinds) if kind == NUMBER and index not in times]
    leading = (index for index in numeric if index < _LEADING_COLUMNS)
    found = [index for index in leading if _counts_rows(table, index) or (times and _repeats_time(table, index))]
    return found if len(found) < len(numeric) else []


def is_believable(times: RowTimes, name: str) -> bool:
    """Whether numbers that were guessed to be times are so, rather than durations or a cycle such as 1 to 12."""
    points = times.points if times.absent is None else times.points[~times.absent]
    if len(points) < 2:
        return False
    low, high = float(points.min()), float(points.max())
    if low < high and ((points[1:] >= points[:-1]).all() or (points[1:] <= points[:-1]).all()):
        return True
    if times.is_calendar:
        return not times.utc or high < 2 * low or bool(DATE_NAME(name))
    if (points % 1).any():
        return False
    years = low >= 1600 and high <= 2200 and PART_OF.get(plain_name(name)) == "year"
    return years or (high - low < 2 * len(points) and len(np.unique(points)) > max(_MOSTLY_DISTINCT * len(points), 5))
