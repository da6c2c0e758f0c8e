"""Summer time. A file seldom names its zone, so the zone is the one whose changes the times show.

It matters in two ways. Readings taken round the clock are steady in elapsed time, so local labels repeat one hour and
skip another. Opening hours are steady on the wall clock, so labels in UTC move by an hour.
"""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from service.domain.deadline import checkpoint
from service.domain.series.step import US_PER_DAY, US_PER_HOUR, US_PER_MINUTE, US_PER_SECOND, US_PER_WEEK

Integers = NDArray[np.int64]

# One zone for each way that many people's clocks have changed since 2000. Others change at the same wall-clock time.
ZONES = (
    *("America/New_York", "Europe/Berlin", "Europe/London", "Europe/Helsinki", "America/Los_Angeles"),
    *("Australia/Sydney", "Pacific/Auckland", "America/Santiago", "America/Sao_Paulo", "America/Mexico_City"),
    *("Asia/Jerusalem", "Africa/Cairo", "Asia/Beirut", "Asia/Tehran", "Europe/Moscow", "America/Havana"),
)
FIRST_YEAR, LAST_YEAR = 1970, 2100
# A missing hour shows a change of the clocks only where no more neighbours than this are so far apart.
MOST_HOLES = 0.05


class OffsetChange(NamedTuple):
    """An instant at which a zone's offset from UTC changes."""

    at: int
    before: int
    after: int


def _offset(zone: str, second: int) -> int:
    offset = datetime.fromtimestamp(second, ZoneInfo(zone)).utcoffset()
    return int(offset.total_seconds()) * US_PER_SECOND if offset else 0


@cache
def _changes_of_year(zone: str, year: int) -> tuple[OffsetChange, ...]:
    """zoneinfo does not list them, so the one in each half of the year is found by bisection."""
    checkpoint()
    bounds = [int(datetime(*month, 1, tzinfo=UTC).timestamp()) for month in ((year, 1), (year, 7), (year + 1, 1))]
    changes = []
    for low, high in (bounds[:2], bounds[1:]):
        before, after = _offset(zone, low), _offset(zone, high)
        if before == after:
            continue
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if _offset(zone, middle) == before else (low, middle)
        changes.append(OffsetChange(high * US_PER_SECOND, before, after))
    return tuple(changes)


def years_around(points: Integers) -> range:
    ends = np.array([points.min() - US_PER_DAY, points.max() + US_PER_DAY], "datetime64[us]")
    first, last = (
        min(max(year + 1970, FIRST_YEAR), LAST_YEAR) for year in ends.astype("M8[Y]").view(np.int64).tolist()
    )
    return range(first, last + 1)


def changes_in(zone: str, years: range) -> list[OffsetChange]:
    return [change for year in years for change in _changes_of_year(zone, year)]


def _second_passes(wall: Integers) -> NDArray[np.bool_]:
    """Which times of an hour that came twice are from its second pass.

    In the order of the readings they follow the one step back. Sorted by the clock, they are each the later of two.
    """
    back = np.flatnonzero(wall[1:] < wall[:-1])
    if len(back) == 1:
        return np.asarray(np.arange(len(wall)) > back[0])
    second = np.ones(len(wall), bool)
    second[np.unique(wall, return_index=True)[1]] = False
    return second


@dataclass(frozen=True)
class Clock:
    """How the labels of a series differ from the clock of its schedule: one is UTC, and the other the zone's."""

    zone: str
    labels_are_utc: bool
    # Meters label an interval by its end, so the label at the moment of a change is still on the old clock.
    ending: bool = False

    def _offsets(self, points: Integers, are_utc: bool) -> Integers:
        years = years_around(points)
        changes = changes_in(self.zone, years)
        start = _offset(self.zone, int(datetime(years[0], 1, 1, tzinfo=UTC).timestamp()))
        moments = [change.at if are_utc else change.at + change.before for change in changes]
        passed = np.searchsorted(np.array(moments, np.int64), points, "left" if self.ending else "right")
        return np.array([start, *(change.after for change in changes)])[passed]

    def _to_wall(self, instants: Integers) -> Integers:
        return instants + self._offsets(instants, are_utc=True)

    def _to_utc(self, wall: Integers) -> Integers:
        return wall - self._offsets(wall, are_utc=False)

    def hour_of(self, change: OffsetChange) -> tuple[int, int]:
        """The start and the end of the wall-clock times that a change skips or repeats."""
        start = change.at + min(change.before, change.after) + (1 if self.ending else 0)
        return start, start + abs(change.after - change.before)

    def from_labels(self, labels: Integers) -> Integers:
        """Labels, in the order in which they were taken, on the schedule's clock."""
        if self.labels_are_utc:
            return self._to_wall(labels)
        instants = self._to_utc(labels)
        for change in changes_in(self.zone, years_around(labels)):
            if change.after < change.before:
                start, end = self.hour_of(change)
                rows = np.flatnonzero((labels >= start) & (labels < end))
                instants[rows[_second_passes(labels[rows])]] += end - start
        return instants

    def to_labels(self, points: Integers) -> Integers:
        if not len(points):
            return points
        return self._to_utc(points) if self.labels_are_utc else self._to_wall(points)


def _support(clock: Clock, changes: list[OffsetChange], ordered: Integers, step: int, holes_tell: bool) -> int:
    """How well ordered wall-clock times show a zone's changes. One that they run straight through counts against."""
    support = 0
    for change in changes:
        start, end = clock.hour_of(change)
        first, last = np.searchsorted(ordered, (start, end)).tolist()
        if change.after < change.before:
            # Jittered times do not repeat, but there are too many of them.
            surplus = last - first - math.ceil((end - start) / step) - 1
            repeats = max(int(np.count_nonzero(np.diff(ordered[first:last]) == 0)), surplus)
            if repeats:
                support += 1 + repeats  # a repeat is rarer by accident than a hole is
            elif last > first:
                support -= 2
        elif last > first:
            return 0
        elif holes_tell and 0 < first < len(ordered) and ordered[first] - ordered[first - 1] <= end - start + 3 * step:
            support += 1
    return support


def clock_of_wall_times(wall: Integers, distances: Integers) -> Clock | None:
    """The zone whose clocks repeat and skip the hours that these times do. `distances` are between neighbours."""
    sample = np.abs(distances[:: len(distances) // 1000 | 1])
    sample = np.sort(sample[sample > 0])
    if not len(sample) or (step := int(sample[len(sample) // 2])) > US_PER_HOUR:
        return None
    holes = np.count_nonzero((distances > US_PER_HOUR) & (distances <= US_PER_HOUR + 3 * step))
    holes_tell = bool(0 < holes <= max(MOST_HOLES * len(distances), 1))
    in_order = distances.min() > 0
    if in_order and not holes_tell:
        return None
    ordered, years = wall if in_order else np.sort(wall, kind="stable"), years_around(wall)
    earliest, latest = int(ordered[0]) - US_PER_DAY, int(ordered[-1]) + US_PER_DAY
    best, most = None, 0
    for ending in (False, True):
        for zone in ZONES:
            if changes := [change for change in changes_in(zone, years) if earliest < change.at < latest]:
                clock = Clock(zone, labels_are_utc=False, ending=ending)
                if (support := _support(clock, changes, ordered, step, holes_tell)) > most:
                    best, most = clock, support
    return best


def clock_of_instants(instants: Integers) -> Clock | None:
    """The zone on whose clocks ordered instants fall at the fewest times of the week, if fewer than in UTC."""
    quarter = 15 * US_PER_MINUTE

    def variety(points: Integers) -> int:
        cycles = (points % cycle // quarter for cycle in (US_PER_DAY, US_PER_WEEK))
        return sum(int(np.count_nonzero(np.bincount(within))) for within in cycles)

    quarters = (instants + quarter // 2) // quarter
    sample = quarters[np.append(True, quarters[1:] != quarters[:-1])] * quarter
    if not np.ptp(sample % US_PER_DAY):
        return None
    best, least, years = None, variety(sample), years_around(sample)
    for zone in ZONES:
        if any(sample[0] < change.at < sample[-1] for change in changes_in(zone, years)):
            clock = Clock(zone, labels_are_utc=True)
            if (count := variety(clock.from_labels(sample))) < least:
                best, least = clock, count
    return best
