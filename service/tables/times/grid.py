"""Rows put oldest first on their grid, with a gap for each absent row."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from service.domain.numerics.kernels import Floats
from service.domain.results import Note
from service.domain.series.series import Series
from service.domain.series.timeline import Step, Timeline
from service.settings import Limits
from service.tables.table import Rows
from service.tables.times.column import RowTimes
from service.tables.times.stamps import DAY, HOUR, SECOND, Integers
from service.tables.times.steps import Spacing, find_spacing, is_weekend

# A grid with more places than this for each row says more about a wrong time than about the series.
MOST_PLACES_PER_ROW = 20
# Where more rows than this repeat a time, a row is not one step.
MOST_REPEATS = 0.2
_CONSECUTIVE = "so the rows count as consecutive and a lag is a number of rows"
_TRADING_DAYS = "so these are trading days: the rows count as consecutive, and a day with no row is not a gap."


@dataclass(frozen=True)
class Grid:
    """Where each row goes: `order` picks and sorts them, and `places` spreads them out."""

    timeline: Timeline
    order: Rows
    places: Integers | None
    notes: tuple[Note, ...]
    weekends: NDArray[np.bool_] | None

    def spread(self, values: Floats) -> Floats:
        if self.places is None:
            return np.ascontiguousarray(values[self.order])
        spread = np.full(len(self.timeline), np.nan)
        spread[self.places] = values[self.order]
        return spread

    def series(self, rows: Series) -> Series:
        """The series whose values and regressors are given in the order of the file."""
        regressors = {name: self.spread(column) for name, column in rows.regressors.items()}
        notes = rows.notes + self.notes
        series = replace(rows, values=self.spread(rows.values), time=self.timeline, regressors=regressors, notes=notes)
        if self.weekends is None or series.n < 6 or not np.isnan(series.values[self.weekends]).all():
            return series
        weekdays = Timeline(self.timeline.points[~self.weekends], Step(1, "trading_day"), self.timeline.utc)
        message = (
            "Saturdays and Sundays never have a value, so these are trading days: Friday and Monday are neighbours."
        )
        return replace(series.take(~self.weekends), time=weekdays).noting("trading_days", message)


def _timeline(points: NDArray[Any], step: Step | None, times: RowTimes) -> Timeline:
    """The points in the coarsest type that loses nothing."""
    if not times.is_calendar:
        whole = not (points % 1).any() and np.abs(points).max(initial=0) < 2**53
        return Timeline(points.astype(np.int64) if whole else np.ascontiguousarray(points), step)
    for unit, size in (("D", DAY), ("s", SECOND), ("ms", 1000)):
        if len(points) > 1 and (points[0] % size or points[1] % size):
            continue
        coarse = points // size
        # Each remainder is positive or zero, so they all vanish if their sum does; overflow cancels out.
        if (int(points.sum()) - int(coarse.sum()) * size) % 2**64 == 0:
            return Timeline(coarse.view(f"datetime64[{unit}]"), step, times.utc)
    return Timeline(np.ascontiguousarray(points).view("datetime64[us]"), step, times.utc)


def _label(point: NDArray[Any], times: RowTimes) -> str | float:
    return _timeline(point, None, times).label(0)


def _when_clocks_change(points: Integers) -> NDArray[np.bool_]:
    months = points.astype("datetime64[us]").astype("datetime64[M]").astype(int) % 12 + 1
    return np.asarray((points % DAY <= 4 * HOUR) & is_weekend(points) & np.isin(months, (3, 4, 9, 10, 11)))


def _elapsed(points: Integers, distances: Integers) -> Integers | None:
    """The time between wall-clock times that repeat an hour at night, and may skip one; None if they do not."""
    step = int(np.median(distances[:1000]))
    back = np.flatnonzero(distances <= 0)
    if not 0 < step <= HOUR or (distances[back] != step - HOUR).any() or (np.diff(points[back]) < 300 * DAY).any():
        return None
    if not _when_clocks_change(points[back + 1]).all():
        return None
    forward = np.flatnonzero(distances == step + HOUR)
    elapsed = distances.copy()
    elapsed[back] = elapsed[forward[_when_clocks_change(points[forward + 1])]] = step
    return elapsed


def _gaps_recur(jumps: Integers) -> bool:
    """Whether gaps come at a regular interval, as they do where 1059 is followed by 1100."""
    at = np.flatnonzero(jumps > 1)
    if len(at) < 3:
        return False
    runs, slack = np.diff(at), 3 if jumps[at].min() > 10 else 0  # months and years differ in length
    return bool(max(np.ptp(runs), np.ptp(jumps[at])) <= slack and max(at[0], len(jumps) - at[-1]) <= runs.max() + slack)


def _without_strays(spacing: Spacing, points: NDArray[Any], times: RowTimes) -> tuple[Spacing | None, list[Note]]:
    """Close the gap to a first or last time that is further off than all the others span."""
    if spacing.jumps is None:
        return spacing, []
    jumps, notes = spacing.jumps, []
    for end in (0, -1):
        if jumps[end] > max(30, float(jumps[1:-1].sum(dtype=float))):
            jumps[end] = 1
            message = f"The time {_label(points[[end]], times)} is far from all the others. Check it: its row was kept "
            notes.append(Note("stray_time", message + "next to the nearest one, with no gap between them."))
    sparse = jumps.sum(dtype=float) > MOST_PLACES_PER_ROW * len(points)
    return (None, []) if sparse else (spacing, notes)


def _filled(points: NDArray[Any], places: Integers, step: Step) -> NDArray[Any]:
    """A time for every place: each gap is a whole number of steps after the row before it."""
    counts = np.diff(places, append=places[-1] + 1)
    ahead = np.arange(places[-1] + 1)
    ahead -= np.repeat(places, counts)
    filled = np.repeat(points, counts)
    gaps = np.flatnonzero(ahead)
    if step.unit == "month":
        days = (filled[gaps] // DAY).astype("datetime64[D]")
        months = days.astype("datetime64[M]")
        target = months + ahead[gaps] * int(step.size)
        at_end = ((points // DAY + 1).astype("datetime64[D]").astype("datetime64[M]") > points.astype("M8[us]")).all()
        within = np.timedelta64(30, "D") if at_end else days - months
        moved = np.minimum(target + within, (target + 1).astype("datetime64[D]") - 1)
        filled[gaps] += (moved - days).astype(np.int64) * DAY
    else:
        filled[gaps] += ahead[gaps] * (round(step.size * SECOND) if step.unit == "second" else step.size)
    return filled


def _ordered(points: NDArray[Any], times: RowTimes) -> tuple[Rows, list[Note]]:
    """The order of rows that are not oldest first. Rows with one time stay as the file has them."""
    order = np.argsort(points, kind="stable")
    if (points[1:] <= points[:-1]).all():
        return order, [Note("rows_reversed", "The rows were newest first, and were put oldest first.")]
    first = _label(points[1:][points[1:] < points[:-1]][:1], times)
    return order, [Note("rows_sorted", f"The rows were put in time order; the first out of place was {first}.")]


def _spaced(points: NDArray[Any], distances: NDArray[Any], times: RowTimes) -> tuple[Spacing | None, list[Note]]:
    if not len(distances):
        return None, []
    if distances.min() == 0:
        repeats = points[1:][distances == 0]
        message = f"Rows that repeat a time: {len(repeats)}, the first at {_label(repeats[:1], times)}. All were kept"
        new = distances > 0
        spacing, notes = None, list[Note]()
        if len(repeats) <= MOST_REPEATS * len(points):
            spacing, notes = _spaced(points[np.append(True, new)], distances[new], times)
        if spacing is None:
            return None, [Note("repeated_times", f"{message} in the file's order, {_CONSECUTIVE}.")]
        if spacing.jumps is not None:
            jumps = np.ones(len(new), np.int64)
            jumps[new] = spacing.jumps
            spacing = spacing._replace(jumps=jumps)
        return spacing, [Note("repeated_times", f"{message} in the file's order, each as one more step."), *notes]
    spacing, notes = find_spacing(points, distances, times.is_calendar, times.utc), list[Note]()
    if spacing and spacing.jumps is not None and not times.is_calendar and _gaps_recur(spacing.jumps):
        message = f"The times skip ahead at regular intervals, as a code for periods does, {_CONSECUTIVE}."
        return None, [Note("coded_times", message)]
    if spacing:
        spacing, notes = _without_strays(spacing, points, times)
    if spacing is None:
        return None, [Note("irregular_times", f"The times have no regular step, {_CONSECUTIVE}.")]
    if spacing.jittered:
        notes.append(Note("time_jitter", f"The times are near a regular step, {spacing.step.label}, which was used."))
    if spacing.step.unit == "trading_day":
        notes.append(Note("trading_days", f"The dates skip weekends, {_TRADING_DAYS}"))
    return spacing, notes


def make_grid(times: RowTimes, limits: Limits) -> Grid:
    """Lay out the rows that have a time of their own."""
    points, notes = times.points, list(times.notes)
    order: Rows = slice(None)
    kept = None
    if left_out := [mask for mask in (times.absent, times.summaries) if mask is not None]:
        order = kept = np.flatnonzero(~np.logical_or.reduce(left_out))
        points = points[kept]
    distances = points[1:] - points[:-1]
    if len(distances) and distances.min() <= 0:
        if times.is_calendar and not times.utc and (elapsed := _elapsed(points, distances)) is not None:
            message = "An hour repeats where the clocks went back. The file's order was kept, with each row a step."
            notes.append(Note("clock_change", message))
            distances = elapsed
        elif distances.min() < 0:
            order, moved = _ordered(points, times)
            points, notes = points[order], notes + moved
            order = order if kept is None else kept[order]
            np.subtract(points[1:], points[:-1], out=distances)
    spacing, remarks = _spaced(points, distances, times)
    del distances
    notes += remarks
    places = None
    if spacing and spacing.jumps is not None and spacing.jumps.max() > 1:
        places = np.concatenate([[0], np.cumsum(spacing.jumps)])
        limits.require("max_values", int(places[-1]) + 1, "values, counting a gap for each absent row")
        notes.append(Note("absent_rows", f"Times with no row, kept as gaps: {places[-1] + 1 - len(places)}."))
        points = _filled(points, places, spacing.step)
    step = spacing.step if spacing else None
    weekends = is_weekend(points) if step == Step(DAY / SECOND, "second") and len(points) >= 14 else None
    return Grid(_timeline(points, step, times), order, places, tuple(notes), weekends)
