"""Which columns give the times, which only number the rows, and which may hold values."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from service.tables.structure.cells import DATE, EMPTY, NUMBER, TEXT, plain_name
from service.tables.table import Table
from service.tables.times.column import RowTimes
from service.tables.times.parts import DATE_NAME, PART_OF, TimeSource, is_clock, unnamed_parts, with_parts
from service.tables.times.patterns import MONTHS, TIME_WORDS, names_time, time_words

_INDEX_NAMES = frozenset(["index", "idx", "id", "#", "no", "no.", "nr", "row", "rownames", "obs", "unnamed: 0"])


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
    if not _is_monotonic(sample):
        return False
    years = all(re.fullmatch(r"(1[6-9]|2[01])[0-9]{2}(\.[0-9]+)?", cell) for cell in sample)
    return years or all(
        re.fullmatch(r"(1[6-9]|2[01])[0-9]{2}[01][0-9]{1,3}|-?[0-9]{9,19}(\.[0-9]+)?", c) for c in sample
    )


def _order(sample: Sequence[str]) -> tuple[bool, bool]:
    return _looks_like_calendar(sample), _is_monotonic(sample)


def _is_steady_epoch(sample: Sequence[str]) -> bool:
    epochs = all(re.fullmatch(r"1[0-9]{9}([0-9]{3})?", cell) for cell in sample)
    return epochs and _is_monotonic(sample) and len(_steps(sample)) <= len(sample) / 3


def find_time(table: Table, chosen: int | None) -> TimeSource | None:
    if chosen is not None:
        before = with_parts(table, chosen - 1) if chosen and table.kinds[chosen - 1] == DATE else None
        return before if before and chosen in before.indexes else with_parts(table, chosen)
    names, samples = table.names, table.samples
    if dates := [index for index, kind in enumerate(table.kinds) if kind == DATE]:
        best = max(dates, key=lambda at: (len(set(samples[at])) > 1, plain_name(names[at]) in TIME_WORDS, -at))
        return with_parts(table, best)
    numeric = [index for index, kind in enumerate(table.kinds) if kind in (NUMBER, EMPTY)]
    named = [
        index for index in numeric if table.kinds[index] == NUMBER and len(numeric) > 1 and _may_be_time(names[index])
    ]
    if named:
        sources = [with_parts(table, index) for index in named[:20]]
        source = max(sources, key=lambda source: (len(source.indexes), *_order(samples[source.indexes[0]])))
        return source._replace(guessed=len(source.indexes) == 1)
    headerless = len(table.unnamed) == len(names)
    if headerless and len(numeric) > 1 and not _looks_like_calendar(samples[0]):
        if parts := unnamed_parts(table):
            return parts
        if epochs := [index for index in numeric[:20] if _is_steady_epoch(samples[index])]:
            return TimeSource((epochs[0],), guessed=True)
    if len(numeric) > 1 and table.kinds[0] == NUMBER:
        steady = len(samples[0]) > 2 and len(_steps(samples[0])) == 1 and _is_monotonic(samples[0])
        calendar = _looks_like_calendar(samples[0])
        if (steady and (headerless or (calendar and len(samples[0][0]) == 4))) or (
            calendar and _is_index_name(table, 0)
        ):
            return TimeSource((0,), guessed=True)
    if numeric and table.kinds[0] == TEXT and samples[0] and all(map(is_clock, samples[0])):
        return TimeSource((0,), guessed=True)
    return None


def time_beside(table: Table, main: int, column: int) -> TimeSource | None:
    """In tables set side by side, the nearest column to the left that is like the main column of times."""
    names, kinds = table.names, table.kinds
    for at in range(column - 1, max(main + 1, column - 50), -1):
        renamed = names[at].rstrip("0123456789")[:-1] == names[main]
        alike = renamed or (kinds[at] == DATE and time_words(names[at]) == time_words(names[main]))
        if alike and kinds[at] == kinds[main] and NUMBER in kinds[main + 1 : at] and len(set(table.samples[at])) > 1:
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


def _is_index_name(table: Table, index: int) -> bool:
    return index in table.unnamed or plain_name(table.names[index]) in _INDEX_NAMES


def bookkeeping(table: Table, times: Sequence[int]) -> list[int]:
    """Columns of numbers that count the rows or repeat the times, and so are not offered as values."""
    found = []
    for index, name in enumerate(table.names[:20]):
        if table.kinds[index] != NUMBER or index in times:
            continue
        sample = table.samples[index]
        # An index keeps its gaps and loses its order when a frame is filtered or sorted.
        whole = all(cell.isdigit() for cell in sample) and len(set(sample)) == len(sample)
        blank = index == 0 and (len(table.unnamed) < len(table.names)) and (0 in table.unnamed or "nnamed" in name)
        counts = whole and (blank or (_is_index_name(table, index) and index < 2 and _steps(sample) in ({1}, {-1})))
        part = plain_name(name) in PART_OF and plain_name(name) in TIME_WORDS
        if counts or (times and (part or (names_time(name) and _looks_like_calendar(sample)))):
            found.append(index)
    others = sum(kind == NUMBER for index, kind in enumerate(table.kinds) if index not in times)
    return found if len(found) < others else []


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
    return years or (high - low < 2 * len(points) and len(np.unique(points)) > max(0.9 * len(points), 5))
