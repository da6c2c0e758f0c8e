"""A schedule numbers its slots, by one of three rules: a steady step, times of the week, or days of the month."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.domain.series.schedule.clocks import Clock, Integers
from service.domain.series.step import A_MONDAY, DAY, US_PER_DAY, US_PER_SECOND, US_PER_WEEK, WEEK, YEAR, Step

# int64 microseconds since 1970, or float64 where times are plain numbers.
Points = NDArray[Any]

EVERY_DAY, MONDAY_TO_FRIDAY, SUNDAY_TO_THURSDAY = "1111111", "1111100", "1111001"
# A period that was estimated from the data may fall this far short of a day or a week, by judgement.
_NEARLY = 0.95


def nearest(ordered: Integers, points: Integers) -> Integers:
    """For each point, the position of the nearest of some ordered times."""
    return np.searchsorted(ordered[:-1] + np.diff(ordered) // 2, points)


def months_of(points: Integers) -> Integers:
    """Months since January 1970."""
    return points.view("datetime64[us]").astype("datetime64[M]").view(np.int64)


def first_days(months: Integers) -> Integers:
    """The first day of each month, in days since 1970."""
    return months.view("datetime64[M]").astype("datetime64[D]").view(np.int64)


@dataclass(frozen=True, kw_only=True, eq=False)
class Schedule(ABC):
    """`slots` and `times` are on the schedule's own clock, which is that of the labels unless `clock` says not."""

    step: Step
    clock: Clock | None = None

    @abstractmethod
    def slots(self, points: Points) -> Integers:
        """The number of the slot nearest to each time."""

    @abstractmethod
    def times(self, slots: Integers) -> Points:
        """The time of each slot."""

    @property
    def spacing(self) -> float:
        """The step, in the units of the times."""
        seconds = self.step.seconds
        return self.step.size if seconds is None else round(seconds * US_PER_SECOND, 3)

    def steps_in(self, seconds: float) -> float | None:
        """How many slots a length of time holds; None if that depends on where it starts."""
        return seconds / self.step.seconds if self.step.seconds else None

    def seconds_in(self, steps: float) -> float | None:
        """How long a number of slots lasts, with the closed time between them."""
        return steps * self.step.seconds if self.step.seconds else None

    @property
    def periods(self) -> tuple[float, ...]:
        """The day, the week and the year in steps, where they are at least two."""
        counts = (round(self.steps_in(span) or 0, 6) for span in (DAY, WEEK, YEAR))
        return tuple(dict.fromkeys(count for count in counts if count >= 2))

    def on_own_clock(self, labels: Points) -> Points:
        return self.clock.from_labels(labels) if self.clock else labels

    def as_labels(self, points: Points) -> Points:
        return self.clock.to_labels(points) if self.clock else points

    def following(self, labels: Points, count: int) -> Points:
        """The times of the slots after the last of some times, which are oldest first."""
        last = self.on_own_clock(labels)[-1:]
        slot = self.slots(last)
        # A row in closed time may be nearer to the next opening than to the last.
        is_ahead = self.times(slot)[0] - last[0] > self.spacing / 2
        return self.as_labels(self.times(slot + np.arange(count) + (0 if is_ahead else 1)))


@dataclass(frozen=True, kw_only=True, eq=False)
class Steady(Schedule):
    """A slot at every step from `origin`, both ways."""

    origin: float

    def slots(self, points: Points) -> Integers:
        return np.rint((points - self.origin) / self.spacing).astype(np.int64)

    def times(self, slots: Integers) -> Points:
        if self.step.unit == "number":
            return np.asarray(self.origin + slots * float(self.spacing))
        return np.asarray(np.rint(slots * self.spacing).astype(np.int64) + int(self.origin))


@dataclass(frozen=True, kw_only=True, eq=False)
class Weekly(Schedule):
    """Slots at the same times of every week: opening hours, a working week, or a timetable."""

    offsets: Integers  # from midnight at the start of Monday
    worked: float = 1.0  # the share of trading days that were not holidays

    def slots(self, points: Points) -> Integers:
        weeks, within = np.divmod(points - A_MONDAY, US_PER_WEEK)
        around = np.concatenate([self.offsets[-1:] - US_PER_WEEK, self.offsets, self.offsets[:1] + US_PER_WEEK])
        return np.asarray(weeks * len(self.offsets) + nearest(around, within) - 1)

    def times(self, slots: Integers) -> Points:
        weeks, within = np.divmod(slots, len(self.offsets))
        return np.asarray(A_MONDAY + weeks * US_PER_WEEK + self.offsets[within])

    @property
    def spacing(self) -> float:
        return US_PER_DAY if self.step.unit == "trading_day" else super().spacing

    @property
    def slots_a_day(self) -> int | None:
        """None where the open days differ in their hours."""
        counts = np.unique(self.offsets % US_PER_DAY, return_counts=True)[1]
        return len(counts) if counts.min() == counts.max() else None

    def steps_in(self, seconds: float) -> float | None:
        if seconds < DAY:
            return seconds * US_PER_SECOND / self.spacing
        if seconds < WEEK:
            return self.slots_a_day and seconds / DAY * self.slots_a_day
        # Most weeks have no holiday, and every year has.
        return seconds / WEEK * len(self.offsets) * (1 if seconds == WEEK else self.worked)

    def seconds_in(self, steps: float) -> float | None:
        a_week, a_day = len(self.offsets), self.slots_a_day
        if abs(steps) > _NEARLY * a_week or (a_day == 1 and self.step.unit == "trading_day"):
            return steps / a_week * WEEK
        if a_day and abs(steps) > _NEARLY * a_day:
            return steps / a_day * DAY
        return steps * self.spacing / US_PER_SECOND

    @property
    def periods(self) -> tuple[float, ...]:
        """Holidays take no slot among trading days, so a year is no fixed number of them."""
        return (float(len(self.offsets)),) if self.step.unit == "trading_day" else super().periods


class MonthDay(NamedTuple):
    """A date in each month: `day`, or the last if it has fewer; rolled to one of `weekdays`; then `later` of those on.

    The third Friday is the 15th rolled forward to a Friday, and the last business day is the 31st rolled back.
    """

    day: int
    weekdays: str = EVERY_DAY
    roll: Literal["forward", "backward"] = "forward"
    later: int = 0

    def dates(self, months: Integers) -> Integers:
        """In days since 1970."""
        days = np.minimum(first_days(months) + self.day, first_days(months + 1)) - 1
        if self.weekdays == EVERY_DAY:
            return np.asarray(days + self.later)
        rolled = np.busday_offset(days.view("datetime64[D]"), self.later, self.roll, self.weekdays)
        return np.asarray(rolled).view(np.int64)


@dataclass(frozen=True, kw_only=True, eq=False)
class Monthly(Schedule):
    """Slots on the same `days` of every month, or on one day of every few months from `origin`."""

    days: tuple[MonthDay, ...]
    origin: int = 0  # months since January 1970
    time_of_day: int = 0

    @property
    def _months_a_cycle(self) -> int:
        return max(int(self.step.size), 1)

    def slots(self, points: Points) -> Integers:
        first, last = (months_of(np.array([points.min(), points.max()])) - self.origin) // self._months_a_cycle
        around = np.arange((first - 1) * len(self.days), (last + 2) * len(self.days))
        return around[nearest(self.times(around), points)]

    def times(self, slots: Integers) -> Points:
        cycles, within = np.divmod(slots, len(self.days))
        months = self.origin + cycles * self._months_a_cycle
        return np.asarray(np.choose(within, [day.dates(months) for day in self.days]) * US_PER_DAY + self.time_of_day)


def every(step: Step, point: float) -> Schedule:
    """The plain schedule with a slot at one time. From the end of a month, months run from end to end."""
    if step.unit in ("second", "number"):
        return Steady(step=step, origin=point)
    day, time_of_day = divmod(int(point), US_PER_DAY)
    if step.unit == "trading_day":
        return Weekly(step=step, offsets=np.arange(5) * US_PER_DAY + time_of_day)
    month = int(months_of(np.array([int(point)]))[0])
    first, following = first_days(np.array([month, month + 1])).tolist()
    date = MonthDay(31 if day + 1 == following else day - first + 1)
    return Monthly(step=step, days=(date,), origin=month, time_of_day=time_of_day)
