"""A series at a longer step. Each bucket starts on the clock or the calendar, and is labelled by its start."""

from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from service.advice import Advice
from service.domain.gate import gate
from service.domain.numerics.kernels import Floats
from service.domain.series.schedule.clocks import Clock, Integers
from service.domain.series.schedule.placing import MOST_KNOWN_SLOTS, MOST_SLOTS_A_ROW, place
from service.domain.series.schedule.rules import Points, Schedule, Weekly, every
from service.domain.series.series import Series
from service.domain.series.step import A_MONDAY, DAY, TRADING_DAY, US_PER_DAY, US_PER_HOUR, WEEK, Step, parse_duration
from service.domain.series.timeline import Timeline
from service.domain.series.timing import as_number
from service.errors import Unanswerable

Aggregate = Literal["mean", "sum", "min", "max", "last"]


def _bucket_schedule(time: Timeline, step: str | float) -> Schedule:
    """Weeks start on Monday, and all else counts from the start of 1970, or from zero."""
    duration = parse_duration(step, "/step")
    if not time.is_calendar:
        if as_number(step) is None:
            detail = "The times are plain numbers, not dates. Give step as a plain number too."
            raise Unanswerable("bad_duration", detail, "/step")
        return every(Step(duration.size, "number"), 0.0)
    if duration == TRADING_DAY:
        duration = Step(DAY, "second")
    return every(duration, A_MONDAY if duration.unit == "second" and duration.size % WEEK == 0 else 0)


def _buckets(schedule: Schedule, points: Points) -> Integers:
    """The last slot at or before each time."""
    slots = schedule.slots(points)
    rounding = 1e-9 * schedule.spacing if points.dtype.kind == "f" else 0
    return np.where(schedule.times(slots) > points + rounding, slots - 1, slots)


def _aggregated(values: Floats, starts: Integers, aggregate: Aggregate, skip_gaps: bool) -> Floats:
    """One value for each run of values from one of `starts`; NaN where it has none."""
    if aggregate in ("min", "max"):
        return np.asarray((np.fmin if aggregate == "min" else np.fmax).reduceat(values, starts))
    present = ~np.isnan(values)
    if aggregate == "last":
        latest = np.maximum.reduceat(np.where(present, np.arange(len(values)), -1), starts)
        return np.where(latest >= 0, values[latest], np.nan)
    counts, sizes = np.add.reduceat(present, starts, dtype=np.int64), np.diff(starts, append=len(values))
    # Dividing by a power of two rounds nothing, and keeps the sum of the largest numbers finite.
    scale = 2.0**64 if np.nanmax(np.abs(values), initial=0) > 1e290 else 1.0
    sums = np.add.reduceat(np.where(present, values / scale, 0.0), starts)
    if aggregate == "mean":
        return np.where(counts > 0, sums / np.maximum(counts, 1) * scale, np.nan)
    if np.abs(sums).max() > np.finfo(float).max / scale:
        raise Unanswerable("out_of_range", "A sum is too large for float64. Rescale the series.")
    return np.where(counts > 0 if skip_gaps else counts == sizes, sums * scale, np.nan)


def _neighbours(time: Timeline) -> Points:
    """The times of the slots just before and just after some times. Irregular ones go on at their usual distance."""
    labels, schedule = time.numbers(), time.schedule
    if schedule is None:
        distances = np.sort(np.diff(np.unique(labels)))
        usual = distances[len(distances) // 2] if len(distances) else 0
        return np.array([labels[0] - usual, labels[-1] + usual])
    before = schedule.times(schedule.slots(schedule.on_own_clock(labels[:1])) - 1)
    return np.append(schedule.as_labels(before), schedule.following(labels, 1))


def _on_bucket_clock(labels: Points, time: Timeline, target: Schedule) -> Points:
    """Days and longer are those of the place where the times were written."""
    if time.local and target.spacing >= US_PER_DAY:
        return labels + time.local.offsets_at(labels)
    return target.on_own_clock(labels)


def _whole(time: Timeline, target: Schedule) -> tuple[int, int]:
    """The first and last buckets that some times cover from end to end."""
    before, after = _buckets(target, _on_bucket_clock(_neighbours(time), time, target)).tolist()
    return before + 1, after - 1


def _elapsed_clock(time: Timeline, target: Schedule) -> Clock | None:
    """Where local times repeat an hour, buckets of an hour or less must keep its two passes apart."""
    clock = time.schedule.clock if time.schedule else None
    return clock if clock and not clock.labels_are_utc and target.spacing <= US_PER_HOUR else None


def _is_at_step(time: Timeline, target: Schedule) -> bool:
    """Whether the times are at the step already. A shorter step is refused."""
    if time.schedule is None:
        return False
    own = time.schedule.spacing
    if target.spacing < own * (1 - 1e-9):
        detail = f"The step is shorter than the series' own, {time.schedule.step.label}, and no value is made up."
        raise Unanswerable("step_too_short", f"{detail} Give a longer step, or leave it out.", "/step")
    slots = time.schedule.slots(time.schedule.on_own_clock(time.numbers())) if target.spacing <= own else None
    return slots is not None and bool((slots[1:] > slots[:-1]).all())


def _bucket_timeline(starts: Points, schedule: Schedule, time: Timeline) -> Timeline:
    """Buckets on a local clock are labelled on it."""
    if time.local and schedule.spacing >= US_PER_DAY:
        return Timeline.of(starts, schedule)
    return Timeline.of(starts, schedule, time.utc, time.local)


def _laid_out(time: Timeline, target: Schedule, buckets: Integers, most: int) -> tuple[Timeline, Integers]:
    """A timeline for some buckets, and the place of each. One that has only closed time in it is no gap."""
    if isinstance(time.schedule, Weekly) and target.spacing <= US_PER_DAY and len(buckets) > 1:
        starts = target.times(buckets)
        placement = place(starts, np.diff(starts), known=round(target.spacing))
        if placement and isinstance(placement.schedule, Weekly):
            return _bucket_timeline(placement.labels(starts), placement.schedule, time), placement.places
    if buckets[-1] - buckets[0] > most:
        raise Unanswerable("step_too_short", "At this step nearly every bucket is empty. Give a longer one.", "/step")
    starts = target.as_labels(target.times(np.arange(buckets[0], buckets[-1] + 1)))
    return _bucket_timeline(starts, target, time), buckets - buckets[0]


def _with_zeros(series: Series, rowless: NDArray[np.bool_]) -> Series:
    """A list of events with nothing, and not a gap, in the slots that had no row."""
    regressors = {name: np.where(rowless, 0.0, column) for name, column in series.regressors.items()}
    return replace(series, values=np.where(rowless, 0.0, series.values), regressors=regressors)


def _description(time: Timeline, target: Schedule, aggregate: Aggregate) -> str:
    message = f"Each value is the {aggregate} over {target.step.label}, and is labelled by the start of that time."
    if time.utc and target.spacing >= US_PER_DAY:
        message += " Days are those of the times' own offsets." if time.local else " Days are those of UTC."
    return message


@gate
def resample(series: Series, step: str | float, aggregate: Aggregate = "mean", skip_gaps: bool = False) -> Series:
    """The series and its regressors in buckets of `step`, less a first or last bucket that it covers only in part.

    A sum over a gap would be too small, so it is a gap itself, unless `skip_gaps`. Rows that keep no schedule
    are a list of events, such as orders, and where there is none their sum is 0.
    """
    time = series.time
    if time is None:
        detail = "step needs the series' times, and it has none. Send them, or give the first as start."
        raise Unanswerable("no_times", detail, "/step")
    observed = series.trimmed().time or time
    target = _bucket_schedule(time, step)
    if _is_at_step(time, target):
        return series
    target = replace(target, clock=_elapsed_clock(time, target))
    sums_events = aggregate == "sum" and (time.schedule is None or time.rowless is not None)
    if sums_events and time.rowless is not None:
        series = _with_zeros(series, time.rowless)
    points = _on_bucket_clock(time.numbers(), time, target)
    if not time.is_calendar and np.abs(points).max() > 2**52 * target.spacing:
        raise Unanswerable(
            "step_too_short", "The step is lost in the rounding of the times. Give a longer one.", "/step"
        )
    buckets = np.maximum.accumulate(_buckets(target, points))
    first, last = _whole(time, target)
    rows = slice(*np.searchsorted(buckets, (first, last + 1)).tolist())
    partial = len({int(end) for end in (buckets[0], buckets[-1]) if not first <= end <= last})
    buckets = buckets[rows]
    if not len(buckets):
        detail = f"The series does not cover one whole step of {target.step.label}. Give a shorter step."
        raise Unanswerable("too_short", detail, "/step")
    starts = np.flatnonzero(np.append(True, buckets[1:] != buckets[:-1]))
    buckets = buckets[starts]
    most = max(MOST_SLOTS_A_ROW * len(time), MOST_KNOWN_SLOTS if sums_events else 0)
    timeline, places = _laid_out(time, target, buckets, most)

    def column(values: Floats) -> Floats:
        spread = np.full(len(timeline), 0.0 if sums_events else np.nan)
        spread[places] = _aggregated(values[rows], starts, aggregate, skip_gaps)
        return spread

    values = column(series.values)
    # Blank rows at the ends, such as those that hold future regressors, do not make a bucket whole.
    first, last = _whole(observed, target)
    covered = places[(buckets >= first) & (buckets <= last)]
    values[: covered.min(initial=len(values))] = np.nan
    values[covered.max(initial=0) + 1 :] = np.nan
    regressors = {name: column(regressor) for name, regressor in series.regressors.items()}
    resampled = replace(series, values=values, time=timeline, regressors=regressors, rounding=series.resolution)
    message = _description(time, target, aggregate)
    if sums_events:
        message += " The rows were taken for a list of events, so a time with no row adds 0."
    if partial:
        message += f" Partial buckets at the ends were left out: {partial}."
    resampled = resampled.noting("resampled", message)
    return _noting_gaps(resampled, series.values[rows], starts, aggregate, skip_gaps)


def _noting_gaps(series: Series, values: Floats, starts: Integers, aggregate: Aggregate, skip_gaps: bool) -> Series:
    absent = np.isnan(values)
    count = np.count_nonzero(np.logical_or.reduceat(absent, starts) & ~np.logical_and.reduceat(absent, starts))
    if not count:
        return series
    if aggregate == "sum" and not skip_gaps:
        message = f"Buckets that lack some values, and so have no sum: {count}."
        return series.noting("incomplete_buckets", message, Advice("Sum the values they have", {"missing": "drop"}))
    return series.noting("incomplete_buckets", f"Buckets that lack some values, and use those they have: {count}.")
