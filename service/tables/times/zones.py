"""A column that says which times are summer time: EST or EDT, +01:00 or +02:00."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from service.domain.results import Note
from service.domain.series.step import US_PER_MINUTE
from service.tables.table import Table, as_text
from service.tables.times.column import RowTimes
from service.tables.times.patterns import ZONE_PAIRS

_OFFSET = re.compile(r"(?:utc|gmt)?([-+]?)([0-9]{1,2}):?([0-9]{2})?").fullmatch
# Under any other name, plain numbers are values or places.
_NAMES_OFFSETS = re.compile(r"(?i)(utc|gmt|tz).?offset|offset.*(utc|gmt)|^tz$|time.?zone|zeitzone").search
_MINUTES_EAST = {name: round(60 * (east + at)) for *names, east in ZONE_PAIRS for at, name in enumerate(names)}
_PAIRS = [{standard, summer} for standard, summer, _ in ZONE_PAIRS]


def _minutes_east(cell: str, is_named: bool) -> int | None:
    offset = _OFFSET(cell)
    if offset and (is_named or (offset[1] and not re.fullmatch("[-+][0-9]+", cell))):
        return (60 * int(offset[2]) + int(offset[3] or 0)) * (-1 if offset[1] == "-" else 1)
    return _MINUTES_EAST.get(cell)


def _offsets(table: Table, index: int) -> pl.Series | None:
    """Each row's minutes east of UTC, if the column has one zone's standard and summer time and nothing else."""
    is_named, sample = bool(_NAMES_OFFSETS(table.names[index])), table.samples[index]
    if not sample or any(_minutes_east(cell.lower(), is_named) is None for cell in sample):
        return None
    cells = as_text(table.column(index)).str.strip_chars().str.to_lowercase().fill_null("")
    if cells.n_unique() != 2:
        return None
    one, other = cells.unique().to_list()
    first, second = _minutes_east(one, is_named), _minutes_east(other, is_named)
    if first is None or second is None or abs(first - second) != 60 or (one.isalpha() and {one, other} not in _PAIRS):
        return None
    return cells.replace_strict({one: first, other: second}, return_dtype=pl.Int64)


def zone_column(table: Table, times: Sequence[int]) -> int | None:
    """The column of zones near the columns of times. One that never changes says nothing."""
    near = range(max(min(times) - 2, 0), min(max(times) + 6, len(table.names)))
    return next((at for at in near if at not in times and _offsets(table, at) is not None), None)


def in_utc(times: RowTimes, table: Table, zone: int) -> RowTimes:
    offsets = _offsets(table, zone)
    if offsets is None or times.utc or not times.is_calendar:
        return times
    minutes = offsets.to_numpy()
    points = times.points - minutes * US_PER_MINUTE
    note = Note("time_zone", f"The times were converted to UTC by the zones in {table.title(zone)}.")
    return times._replace(points=points, utc=True, notes=(*times.notes, note), offsets=minutes.astype(np.int16))
