"""Rows put oldest first on their schedule, with a gap for each absent row, and notes on what that took."""

from dataclasses import dataclass, replace

import numpy as np

from service.domain.numerics.kernels import Floats
from service.domain.results import Note
from service.domain.series.schedule.clocks import Clock, Integers, clock_of_wall_times
from service.domain.series.schedule.offsets import local_clock
from service.domain.series.schedule.placing import Placement, idle_rows, place
from service.domain.series.schedule.rules import Points, Weekly
from service.domain.series.series import Series
from service.domain.series.step import US_PER_DAY, US_PER_HOUR, US_PER_MINUTE
from service.domain.series.timeline import Timeline
from service.settings import Limits
from service.tables.table import Rows
from service.tables.times.column import RowTimes

_CONSECUTIVE = "so the rows count as consecutive and a lag is a number of rows"
_FEW = 100
# Rows are a list of events where times repeat in this many separate places, and in one for each so many rows. By
# judgement: two exports that overlap repeat one stretch, and a clock that goes back repeats one a year.
_FEWEST_REPEATS, _MOST_ROWS_A_REPEAT = 3, 50
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass(frozen=True, kw_only=True)
class _Ordered:
    """The rows that have a time of their own, oldest first."""

    rows: Rows
    points: Points  # these never go back, as the labels do in a repeated hour
    distances: Points
    is_even: bool = False
    clock: Clock | None = None
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Grid:
    """Where each row goes: `rows` picks and sorts them, and `placement` spreads them out."""

    timeline: Timeline
    rows: Rows
    placement: Placement | None
    notes: tuple[Note, ...]
    times: RowTimes
    limits: Limits

    def _spread(self, values: Floats) -> Floats:
        ordered = values[self.rows]
        return self.placement.spread(ordered, np.nan) if self.placement else np.ascontiguousarray(ordered)

    def _laid_out(self, series: Series) -> Series:
        regressors = {name: self._spread(column) for name, column in series.regressors.items()}
        values, notes = self._spread(series.values), series.notes + self.notes
        return replace(series, values=values, time=self.timeline, regressors=regressors, notes=notes)

    def series(self, series: Series) -> Series:
        """The series whose values and regressors are given in the order of the file."""
        if not series.gaps:
            return self._laid_out(series)
        labels = self.times.points[self.rows]
        if labels.dtype.kind == "i" and self.timeline.schedule and not self.times.utc:
            labels = self.timeline.schedule.on_own_clock(labels)
        valued = ~np.isnan(series.values[self.rows])
        idle = idle_rows(np.maximum.accumulate(labels), valued, self.times.utc, self.placement)
        if idle is None:
            return self._laid_out(series)
        absent = np.zeros(len(series.values), bool) if self.times.absent is None else self.times.absent.copy()
        absent[np.arange(len(absent))[self.rows][idle]] = True
        message = f"Rows with no value, at times that are off the schedule, were left out: {np.count_nonzero(idle)}."
        grid = make_grid(self.times._replace(absent=absent), self.limits)
        return grid._laid_out(series).noting("idle_rows", message)


def _label(point: Points, times: RowTimes) -> str | float:
    return Timeline.of(point, None, times.utc).label(0)


def _replays_an_hour(distances: Integers) -> bool:
    """Whether the times go back only by an hour between two rows, as where someone has corrected a logger's clock."""
    step = np.median(distances[:_FEW])
    return bool(step > 0 and (distances[distances < 0] == step - US_PER_HOUR).all())


def _ordered(times: RowTimes) -> _Ordered:
    rows: Rows = slice(None)
    if left_out := [mask for mask in (times.absent, times.summaries) if mask is not None]:
        rows = np.flatnonzero(~np.logical_or.reduce(left_out))
    labels = times.points[rows]
    points, distances = labels, labels[1:] - labels[:-1]
    if not len(distances) or 0 < distances.min() == distances.max():
        return _Ordered(rows=rows, points=points, distances=distances, is_even=True)

    notes, clock = [], None
    is_local = times.is_calendar and not times.utc
    newest_first = np.count_nonzero(distances < 0) > np.count_nonzero(distances > 0)
    direction = -1 if newest_first else 1
    if is_local and (clock := clock_of_wall_times(labels[::direction], -distances if newest_first else distances)):
        points = clock.from_labels(labels[::direction])[::direction]
        distances = np.diff(points)
        message = "The clocks change for summer time. An hour that they skip is no gap, and one that they repeat has "
        notes.append(Note("clock_change", message + "its two passes in turn."))
    if distances.min() < 0 and is_local and not clock and _replays_an_hour(distances):
        points = np.maximum.accumulate(points)
        distances = np.diff(points)
    elif distances.min() < 0:
        if distances.max() <= 0:
            notes.append(Note("rows_reversed", "The rows were newest first, and were put oldest first."))
        else:
            first = _label(labels[1:][direction * distances < 0][:1], times)
            notes.append(Note("rows_sorted", f"The rows were put in time order; the first out of place was {first}."))
        order = np.argsort(points, kind="stable")  # rows with one time stay as the file has them
        rows, points = order if isinstance(rows, slice) else rows[order], points[order]
        distances = np.diff(points)
    return _Ordered(rows=rows, points=points, distances=distances, clock=clock, notes=tuple(notes))


def _is_code(placement: Placement) -> bool:
    """Whether plain numbers skip ahead at a regular interval, as they do where 1059 is followed by 1100."""
    if placement.gaps is None or placement.schedule.step.unit != "number":
        return False
    jumps = np.diff(placement.places)
    at = np.flatnonzero(jumps > 1)
    if len(at) < 3:
        return False
    runs = np.diff(at)
    slack = 3 if jumps[at].min() > 10 else 0  # months and years differ in length
    alike = max(np.ptp(runs), np.ptp(jumps[at])) <= slack
    throughout = max(at[0], len(jumps) - at[-1]) <= runs.max() + slack
    return bool(alike and throughout)


def _opening_note(schedule: Weekly) -> Note:
    if schedule.step.unit == "trading_day":
        message = "The dates skip weekends, so these are trading days: the rows count as consecutive, and a day with "
        return Note("trading_days", message + "no row is not a gap, unless two weeks have none.")
    days = set((schedule.offsets // US_PER_DAY).tolist())
    closed = ", ".join(name for day, name in enumerate(_WEEKDAYS) if day not in days)
    message = f"The times keep to {len(schedule.offsets):,} slots a week" + (
        f", with none on {closed}" if closed else ""
    )
    return Note("closed_times", f"{message}. The time between them is taken to be closed, and is not a gap.")


def _placement_notes(placement: Placement, labels: Points, times: RowTimes) -> list[Note]:
    schedule, notes = placement.schedule, []
    for end in placement.strays:
        message = f"The time {_label(labels[[end]], times)} is far from all the others. Check it: its row was kept "
        notes.append(Note("stray_time", message + "next to the nearest one, with no gap between them."))
    if not placement.is_exact:
        message = f"The times are near a regular step, {schedule.step.label}, which was used."
        if placement.crowded:
            message += f" Rows between its slots, each kept as one more step: {placement.crowded}."
        notes.append(Note("time_jitter", message))
    if isinstance(schedule, Weekly):
        notes.append(_opening_note(schedule))
    if placement.gaps:
        notes.append(Note("absent_rows", f"Times with no row, kept as gaps: {placement.absent}."))
    return notes


def _placed(ordered: _Ordered, labels: Points, times: RowTimes) -> tuple[Placement | None, list[Note]]:
    if len(labels) < 2:
        return None, []
    if ordered.is_even and times.step is None:  # there is no gap to place, so the last few times say it all
        ordered = replace(ordered, points=ordered.points[-_FEW - 1 :], distances=ordered.distances[-_FEW:])
    placement = place(ordered.points, ordered.distances, times.utc, times.step)
    notes = []
    if placement and _is_code(placement):
        message = f"The times skip ahead at regular intervals, as a code for periods does, {_CONSECUTIVE}."
        placement, notes = None, [Note("coded_times", message)]
    elif placement:
        if ordered.clock:
            placement = replace(placement, schedule=replace(placement.schedule, clock=ordered.clock))
        notes = _placement_notes(placement, labels, times)
    if ordered.distances.min() == 0:
        repeats = labels[1:][ordered.distances == 0]
        message = f"Rows that repeat a time: {len(repeats)}, the first at {_label(repeats[:1], times)}. All were kept "
        message += f"in the file's order, {'each as one more step' if placement else _CONSECUTIVE}."
        notes.insert(0, Note("repeated_times", message))
    if placement is None and not notes:
        notes.append(Note("irregular_times", f"The times have no regular step, {_CONSECUTIVE}."))
    return placement, notes


def _lists_events(distances: Points) -> bool:
    """Whether times repeat here and there throughout, as those of orders do and those of readings do not."""
    repeats = np.flatnonzero(distances == 0)
    # Within a stretch that was repeated whole, every second distance is zero.
    places = np.count_nonzero(np.diff(repeats, prepend=-3) > 2)
    return bool(places >= max(_FEWEST_REPEATS, len(distances) / _MOST_ROWS_A_REPEAT))


def make_grid(times: RowTimes, limits: Limits) -> Grid:
    """Lay out the rows that have a time of their own."""
    ordered = _ordered(times)
    labels = times.points[ordered.rows]
    placement, notes = _placed(ordered, labels, times)
    local = None
    if times.offsets is not None and len(labels):
        local = local_clock(labels, times.offsets[ordered.rows] * np.int64(US_PER_MINUTE))
    if placement and placement.gaps:
        limits.require("max_values", len(labels) + placement.absent, "values, counting a gap for each absent row")
        labels = placement.labels(labels)
    timeline = Timeline.of(labels, placement.schedule if placement else None, times.utc, local)
    if placement and not ordered.is_even and _lists_events(ordered.distances):
        timeline.rowless = placement.spread(np.zeros(placement.count, bool), True)
    return Grid(
        timeline=timeline,
        rows=ordered.rows,
        placement=placement,
        notes=(*times.notes, *ordered.notes, *notes),
        times=times,
        limits=limits,
    )
