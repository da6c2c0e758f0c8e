"""Which columns give the times, which only number the rows, and which may hold values."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from service.domain.results import Note
from service.errors import listed
from service.tables.cells import DATE, EMPTY, MONTHS, NUMBER, TEXT, TIME_WORDS, names_time, plain_name
from service.tables.numbers import Locale
from service.tables.stamps import SECOND
from service.tables.table import Table, as_text
from service.tables.times import Times, read_times

_PARTS = {
    "year": "year yr yy yyyy #yy jahr année annee año ano anno",
    "month": "month mo mon mm monat mois mes period",
    "quarter": "quarter qtr quartal trimestre",
    "day": "day dd dy da tag jour dia día",
    "hour": "hour hr hh stunde heure",
    "minute": "minute mn",
}
_PART_OF = {name: part for part, names in _PARTS.items() for name in names.split()}
_INDEX_NAMES = frozenset(["index", "idx", "id", "#", "no", "no.", "nr", "row", "rownames", "obs", "unnamed: 0"])
_DATE_NAME = re.compile(r"(?i)date|datum|fecha|timestamp").search
_CLOCK = re.compile(r"[0-9]{1,2}:[0-9]{2}.{0,20}").fullmatch
_PACKED_CLOCK = re.compile(r"[0-9]{6}").fullmatch
_PERIOD = re.compile(r"(?i)[mqs]?[0-9]{1,2}").fullmatch


class TimeSource(NamedTuple):
    """The columns that give the times, largest part first. A guess from numbers is checked against the column."""

    indexes: tuple[int, ...]
    guessed: bool = False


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


def _with_parts(table: Table, index: int) -> tuple[int, ...]:
    """A column of years or dates, and the columns that refine it."""
    names = [plain_name(name) for name in table.names[: index + 8]]
    parts = {_PART_OF[name]: at for at, name in reversed(list(enumerate(names))) if name in _PART_OF}
    if parts.get("year") == index and table.kinds[index] == NUMBER:
        chain = ("month", "day", "hour", "minute") if "month" in parts else ("quarter",)
        found = [index]
        for part in chain:
            sample = table.samples[parts[part]] if part in parts else ()
            if not sample or not all(_PERIOD(cell) or cell.lower().rstrip(".") in MONTHS for cell in sample):
                break
            found.append(parts[part])
        return tuple(found)
    if table.kinds[index] == DATE or _DATE_NAME(names[index]):
        for at in range(index + 1, min(index + 3, len(names))):
            sample = table.samples[at]
            named = names_time(table.names[at]) or at in table.unnamed or names[at] in ("uhrzeit", "heure", "hora")
            clocks = all(map(_CLOCK, sample)) or (names[at] == "time" and all(map(_PACKED_CLOCK, sample)))
            hours = parts.get("hour") == at and all(map(_PERIOD, sample))
            if sample and named and (clocks or hours) and not any(":" in cell for cell in table.samples[index]):
                return index, at
    return (index,)


def find_time(table: Table, chosen: int | None) -> TimeSource | None:
    if chosen is not None:
        before = _with_parts(table, chosen - 1) if chosen and table.kinds[chosen - 1] == DATE else ()
        return TimeSource(before if chosen in before else _with_parts(table, chosen))
    names, samples = table.names, table.samples
    if dates := [index for index, kind in enumerate(table.kinds) if kind == DATE]:
        best = max(dates, key=lambda at: (len(set(samples[at])) > 1, plain_name(names[at]) in TIME_WORDS, -at))
        return TimeSource(_with_parts(table, best))
    numeric = [index for index, kind in enumerate(table.kinds) if kind in (NUMBER, EMPTY)]
    named = [
        index for index in numeric if table.kinds[index] == NUMBER and len(numeric) > 1 and _may_be_time(names[index])
    ]
    if named:
        sources = [_with_parts(table, index) for index in named[:20]]
        parts = max(
            sources, key=lambda at: (len(at), _looks_like_calendar(samples[at[0]]), _is_monotonic(samples[at[0]]))
        )
        return TimeSource(parts, guessed=len(parts) == 1)
    if len(numeric) > 1 and table.kinds[0] == NUMBER:
        steady = len(samples[0]) > 2 and len(_steps(samples[0])) == 1 and _is_monotonic(samples[0])
        headerless = len(table.unnamed) == len(names)
        calendar = _looks_like_calendar(samples[0])
        if (steady and (headerless or (calendar and len(samples[0][0]) == 4))) or (
            calendar and _is_index_name(table, 0)
        ):
            return TimeSource((0,), guessed=True)
    if numeric and table.kinds[0] == TEXT and samples[0] and all(map(_CLOCK, samples[0])):
        return TimeSource((0,), guessed=True)
    return None


def _may_be_time(name: str) -> bool:
    return names_time(name) or _PART_OF.get(plain_name(name)) == "year"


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
        part = plain_name(name) in _PART_OF and plain_name(name) in TIME_WORDS
        if counts or (times and (part or (names_time(name) and _looks_like_calendar(sample)))):
            found.append(index)
    others = sum(kind == NUMBER for index, kind in enumerate(table.kinds) if index not in times)
    return found if len(found) < others else []


def time_name(table: Table, source: TimeSource) -> str:
    return "+".join(table.names[index] for index in source.indexes)


def _composed(table: Table, indexes: Sequence[int]) -> pl.Series:
    """The parts of a time as one text."""
    first, *rest = (as_text(table.column(index)).str.strip_chars() for index in indexes)
    sample = table.samples[indexes[1]]
    if _PART_OF.get(plain_name(table.names[indexes[0]])) != "year":
        clock = rest[0].str.zfill(6) if all(map(_PACKED_CLOCK, sample)) else rest[0]
        return first + " " + clock
    if len(rest) == 1:
        quarters = _PART_OF[plain_name(table.names[indexes[1]])] == "quarter" and sample[0].isdigit()
        return first + (" Q" if quarters else " ") + rest[0]
    for separator, part in zip("-- :", rest, strict=False):
        first = first + separator + part
    return first


def read_source(table: Table, source: TimeSource, locale: Locale) -> Times:
    index = source.indexes[0]
    if len(source.indexes) > 1:
        title = f"columns {listed(table.names[index] for index in source.indexes)}"
        times = read_times(_composed(table, source.indexes), title, table.place, locale)
        return times._replace(notes=(Note("time_format", f"The times were put together from {title}."), *times.notes))
    column, title = table.column(index), table.title(index)
    if table.samples[index] and all(map(_CLOCK, table.samples[index])):
        times = read_times("1970-01-01 " + as_text(column).str.strip_chars(), title, table.place, locale)
        note = Note("time_format", f"The times in {title} have no date, and were read as seconds since midnight.")
        return Times(times.points / SECOND, notes=(note,), absent=times.absent)
    return read_times(column, title, table.place, locale, dates_expected=bool(_DATE_NAME(table.names[index])))


def is_believable(times: Times, name: str) -> bool:
    """Whether numbers that were guessed to be times are so, rather than durations or a cycle such as 1 to 12."""
    points = times.points if times.absent is None else times.points[~times.absent]
    if len(points) < 2:
        return False
    low, high = float(points.min()), float(points.max())
    if low < high and ((points[1:] >= points[:-1]).all() or (points[1:] <= points[:-1]).all()):
        return True
    if times.is_calendar:
        return not times.utc or high < 2 * low or bool(_DATE_NAME(name))
    if (points % 1).any():
        return False
    years = low >= 1600 and high <= 2200 and _PART_OF.get(plain_name(name)) == "year"
    return years or (high - low < 2 * len(points) and len(np.unique(points)) > max(0.9 * len(points), 5))
