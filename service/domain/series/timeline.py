"""The times of a series."""

from datetime import date, datetime
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.domain.results import rendered_as

DAY = 86_400.0
YEAR = 365.25 * DAY
LAST_DAY = np.datetime64("9999-12-31")


class Step(NamedTuple):
    """The distance between neighbouring values. `number` is for times that are plain numbers."""

    size: float
    unit: Literal["second", "month", "trading_day", "number"]

    @property
    def seconds(self) -> float | None:
        """The usual length in clock time."""
        length = {"second": 1.0, "month": YEAR / 12, "trading_day": DAY * 7 / 5}.get(self.unit)
        return None if length is None else self.size * length

    @property
    def periods(self) -> tuple[float, ...]:
        """The day, the week and the year in steps, where they are at least two."""
        if self.unit == "trading_day":
            return (5.0,)
        if not (seconds := self.seconds):
            return ()
        return tuple(round(span / seconds, 6) for span in (DAY, 7 * DAY, YEAR) if span >= 2 * seconds)

    @property
    def label(self) -> str | float:
        """An ISO 8601 duration where there is one."""
        if self.unit == "number":
            return int(self.size) if float(self.size).is_integer() and self.size < 2**53 else float(self.size)
        if self.unit == "trading_day":
            return "trading_day"
        if self.unit == "month":
            return f"P{self.size / 12:.0f}Y" if self.size % 12 == 0 else f"P{self.size:.0f}M"
        for length, pattern in ((DAY, "P{:.0f}D"), (3600, "PT{:.0f}H"), (60, "PT{:.0f}M")):
            if self.size % length == 0:
                return pattern.format(self.size / length)
        return f"PT{np.format_float_positional(self.size, precision=6, trim='-')}S"


class Timeline:
    """One time for each position of a series, oldest first, gaps included.

    `points` is datetime64 in D, s, ms or us, the coarsest that loses nothing, or int64 or float64 for plain
    numbers. `step` is None where the times are irregular. `utc` says that they are instants, not wall-clock times.
    """

    __slots__ = ("points", "step", "utc")

    def __init__(self, points: NDArray[Any], step: Step | None, utc: bool = False) -> None:
        self.points = points
        self.step = step
        self.utc = utc

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, positions: slice | NDArray[Any]) -> "Timeline":
        return Timeline(self.points[positions], self.step, self.utc)

    @property
    def is_calendar(self) -> bool:
        return self.points.dtype.kind == "M"

    def label(self, position: int) -> str | float:
        """The time at one position, as ISO 8601 text or a number."""
        point: date | float = self.points.item(position)
        if isinstance(point, date):
            return point.isoformat() + "Z" * (self.utc and isinstance(point, datetime))
        return point

    def future(self, count: int) -> "Timeline | None":
        """The next `count` times, or None where the step is unknown or they would pass the year 9999."""
        if self.step is None:
            return None
        size, unit = self.step
        last, ahead = self.points[-1], np.arange(1, count + 1)
        if unit == "number":
            whole = self.points.dtype.kind == "i" and abs(float(last)) + size * count < 2**53
            return Timeline(last + ahead * (int(size) if whole else float(size)), self.step)
        day = last.astype("datetime64[D]")
        if (self.step.seconds or 0) * (count + 3) / DAY > (LAST_DAY - day).astype(int):
            return None
        if unit == "second":
            points = last + np.round(ahead * size * 1e6).astype("timedelta64[us]")
        elif unit == "trading_day":
            points = np.busday_offset(day, ahead, roll="backward") + (last - day)
        else:
            points = self._months_ahead(ahead * int(size)) + (last - day)
        return Timeline(points.astype(self.points.dtype), self.step, self.utc)

    def _months_ahead(self, months: NDArray[Any]) -> NDArray[Any]:
        """The same day of later months; the latest day among recent ones, so that month ends stay month ends."""
        days = self.points[-12:].astype("datetime64[D]")
        own = days.astype("datetime64[M]")
        within = days - own.astype("datetime64[D]")
        at_end = bool(((days + 1).astype("datetime64[M]") != own).all())
        offset = np.timedelta64(30, "D") if at_end else within.max() if within[-1] >= 27 else within[-1]
        target = own[-1] + months
        ends = (target + 1).astype("datetime64[D]") - 1
        return np.asarray(np.minimum(target.astype("datetime64[D]") + offset, ends))


Times = Annotated[Timeline, rendered_as(list[str | float])]


def describe_duration(seconds: float) -> str:
    """A length of time in the unit that a person would use."""
    units = ((YEAR, "year"), (YEAR / 12, "month"), (DAY, "day"), (3600.0, "hour"), (60.0, "minute"))
    length, name = next((unit for unit in units if seconds >= 0.995 * unit[0]), (1.0, "second"))
    amount = f"{seconds / length:.3g}"
    return f"{amount} {name}" if amount == "1" else f"{amount} {name}s"


US_PER_SECOND = 1_000_000
US_PER_HOUR = 3600 * US_PER_SECOND
US_PER_DAY = 24 * US_PER_HOUR
