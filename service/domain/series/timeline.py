"""The times of a series."""

from datetime import date, datetime
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from service.domain.numerics.kernels import Floats
from service.domain.results import rendered_as
from service.domain.series.schedule.clocks import Integers
from service.domain.series.schedule.offsets import LocalClock
from service.domain.series.schedule.rules import Points, Schedule, Steady
from service.domain.series.step import US_PER_DAY, US_PER_SECOND, YEAR, Step

LAST_INSTANT = int(np.datetime64("9999-12-31T23:59:59", "us").astype(np.int64))
# Enough of the latest times to tell which pass of a repeated hour the last is in.
_TAIL = 7200


class Timeline:
    """One time for each position of a series, oldest first, gaps included.

    `points` is datetime64 in D, s, ms or us, the coarsest that loses nothing, or int64 or float64 for plain numbers.
    `schedule` is None where the times are irregular.
    `utc` says that they are instants, not wall-clock times, which go back where an hour is repeated.
    `local` is the clock that instants were written on, where they came with offsets.
    `rowless` marks the slots that had no row, where the rows are a list of events that happens to fit a schedule.
    """

    __slots__ = ("local", "points", "rowless", "schedule", "utc")

    def __init__(
        self,
        points: NDArray[Any],
        schedule: Schedule | None,
        utc: bool = False,
        local: LocalClock | None = None,
        rowless: NDArray[np.bool_] | None = None,
    ) -> None:
        self.points = points
        self.utc = utc
        self.local = local
        self.rowless = rowless
        self.schedule = schedule

    @staticmethod
    def of(points: Points, schedule: Schedule | None, utc: bool = False, local: LocalClock | None = None) -> "Timeline":
        """From int64 microseconds or float64 plain numbers, in the coarsest type that loses nothing."""
        if points.dtype.kind == "f":
            whole = not (points % 1).any() and np.abs(points).max(initial=0) < 2**53
            return Timeline(points.astype(np.int64) if whole else np.ascontiguousarray(points), schedule)
        for unit, size in (("D", US_PER_DAY), ("s", US_PER_SECOND), ("ms", 1000)):
            if len(points) > 1 and (points[0] % size or points[1] % size):
                continue
            coarse = points // size
            # Each remainder is positive or zero, so they all vanish if their sum does; overflow cancels out.
            if (int(points.sum()) - int(coarse.sum()) * size) % 2**64 == 0:
                return Timeline(coarse.view(f"datetime64[{unit}]"), schedule, utc, local)
        return Timeline(np.ascontiguousarray(points).view("datetime64[us]"), schedule, utc, local)

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, positions: slice | NDArray[Any]) -> "Timeline":
        rowless = None if self.rowless is None else self.rowless[positions]
        return Timeline(self.points[positions], self.schedule, self.utc, self.local, rowless)

    @property
    def is_calendar(self) -> bool:
        return self.points.dtype.kind == "M"

    @property
    def step(self) -> Step | None:
        return self.schedule.step if self.schedule else None

    def seconds_in(self, steps: float) -> float | None:
        """How long a number of steps lasts; None where the times are irregular or plain numbers."""
        return self.schedule.seconds_in(steps) if self.schedule else None

    def numbers(self, positions: slice = slice(None)) -> Points:
        """The times as a schedule takes them: int64 microseconds, or float64 plain numbers."""
        points = self.points[positions]
        return points.astype("datetime64[us]").view(np.int64) if self.is_calendar else points.astype(np.float64)

    def distances(self) -> Floats:
        """The seconds that pass between neighbours, across a change of the clocks too; plain numbers' differences."""
        points = self.numbers()
        if self.schedule and not self.utc:
            points = self.schedule.on_own_clock(points)
        return np.diff(points) / (US_PER_SECOND if self.is_calendar else 1)

    def utc_offsets(self) -> Integers | None:
        """How far the local wall clock is ahead of elapsed time at each position, in microseconds, up to a constant.

        None where that is unknown or the same throughout, or where the schedule keeps to the wall clock itself.
        """
        clock = self.schedule.clock if self.schedule else None
        if not len(self) or not isinstance(self.schedule, Steady | None) or (clock and clock.labels_are_utc):
            return None
        if clock:
            labels = self.numbers()
            offsets = labels - clock.from_labels(labels)
        elif self.local and len(self.local.changes):
            offsets = self.local.offsets_at(self.numbers())
        else:
            return None
        return offsets if offsets.min() < offsets.max() else None

    def label(self, position: int) -> str | float:
        """The time at one position, as ISO 8601 text or a number."""
        point: date | float = self.points.item(position)
        if isinstance(point, datetime) and self.utc:
            return point.isoformat() + "Z"
        return point.isoformat() if isinstance(point, date) else point

    def future(self, count: int) -> "Timeline | None":
        """The next `count` times, or None where there is no schedule or they would pass the year 9999."""
        if self.schedule is None:
            return None
        latest = self.numbers(slice(-_TAIL if self.schedule.clock else -1, None))
        if not self.is_calendar:
            ahead = Timeline.of(self.schedule.following(latest, count), self.schedule)
            return ahead if self.points.dtype.kind == "i" else Timeline(ahead.numbers(), self.schedule)
        if (self.seconds_in(count) or 0) > 10_000 * YEAR:  # and int64 would overflow
            return None
        points = self.schedule.following(latest, count)
        if count and points[-1] > LAST_INSTANT:
            return None
        coarsest = Timeline.of(points, None).points
        return Timeline(coarsest.astype(np.result_type(coarsest, self.points)), self.schedule, self.utc, self.local)

    def extended(self, count: int) -> "Timeline | None":
        """These times and the next `count`, or None where `future` has none."""
        if (ahead := self.future(count)) is None:
            return None
        return Timeline(np.concatenate((self.points, ahead.points)), self.schedule, self.utc, self.local)


Times = Annotated[Timeline, rendered_as(list[str | float])]
