"""What happened and when, as rows that an alert can use."""

import math
from typing import Literal

import numpy as np

from service.domain.columns import by_time
from service.domain.gate import Alpha, gate
from service.domain.modelling.decomposition.decompose import Decomposition, decompose_with_past, unmisled
from service.domain.modelling.decomposition.event import Event, EventKind
from service.domain.numerics.kernels import Floats
from service.domain.results import Analysis, Columns, Hidden, MaybeFloat, Note, result, table
from service.domain.series.series import Series

TimeOrPosition = str | float
LatestVerdict = Literal["normal", "anomalous", "stale", "unknown"]
FEW_VALUES = 20


@result
class EventRow:
    """One event. A place is a time or, without times, a position from 1."""

    kind: EventKind
    """What happened."""
    direction: Literal["up", "down"] | None
    """Which way the values, the slope or the variance went. Null for a gap."""
    start: TimeOrPosition
    """The first place that it affects."""
    peak: TimeOrPosition
    """Where a spike or burst is furthest from what was expected; for the other kinds, their start."""
    end: TimeOrPosition
    """The last place that it affects. A lasting change holds until it is undone."""
    value: MaybeFloat
    """The value at `peak`."""
    expected: float
    """What was expected at `peak` without the event."""
    size: float
    """The mean excess of a spike, burst or flat line, the height of a shift, the change of slope a step, the ratio of
    standard deviations, or the number of values missing."""
    score: float
    """The size in standard errors, by which events are ranked. 0 for a gap."""
    p_value: float | None
    """The chance that a series without events has one as clear as this, anywhere. Null for a gap."""
    ongoing: bool
    """Whether it still holds at the newest value."""


@result
class Latest:
    """The newest value, judged against the values before it alone."""

    time: TimeOrPosition
    """Its time, or its position from 1."""
    anomalous: bool
    """Whether it is outside the limits, as an ordinary value is with a chance of `alpha` / 20 or less, or part of a
    flat line far from what is expected."""
    value: float
    """The value."""
    expected: MaybeFloat
    """What the earlier values suggested."""
    lower: MaybeFloat
    """The least ordinary value: 0 or more, if no value is negative."""
    upper: MaybeFloat
    """The greatest ordinary value."""
    score: MaybeFloat
    """How many standard deviations it is from `expected`."""


@result
class Events(Analysis):
    """The events of a series, and whether its newest value is ordinary."""

    verdict: LatestVerdict
    """Of the newest value: `stale` if the series has stopped reporting, and `unknown` if there are no limits yet."""
    summary: str
    """The findings in plain words."""
    alpha: float
    """The chance of any event, gaps aside, in a series that has none."""
    p_value: float
    """That of the clearest event; 1 if there is none."""
    reject: bool
    """Whether there is any event, gaps aside."""
    count: int
    """How many events there are, gaps included."""
    score: float
    """That of the worst event; 0 if there is none."""
    ongoing: bool
    """Whether any event still holds at the newest value."""
    periods: tuple[float, ...]
    """The seasons that were allowed for, in steps."""
    latest: Latest
    """The newest value."""
    rows: tuple[EventRow, ...]
    """The events, worst first."""
    _series: Hidden[Series]
    _decomposition: Hidden[Decomposition]

    @table("events")
    def event_table(self) -> tuple[EventRow, ...]:
        return self.rows

    @table("band")
    def band_table(self) -> Columns:
        """The expected value and its limits at each time. The last row is `latest`."""
        series, latest = self._series, self.latest
        lower, upper = self._decomposition.limits(self.alpha)

        def ending(column: Floats, last: float) -> Floats:
            return np.append(column[:-1], last)

        return by_time(
            series,
            value=series.values,
            expected=ending(self._decomposition.expected, latest.expected),
            lower=ending(lower, latest.lower),
            upper=ending(upper, latest.upper),
        )


def _place(series: Series, position: int) -> TimeOrPosition:
    return series.time.label(position) if series.time else position + 1


def _direction(event: Event) -> Literal["up", "down"] | None:
    if event.kind == "gap":
        return None
    return "up" if event.size > (1 if event.kind == "variance_shift" else 0) else "down"


def _unlogged_size(event: Event, logs: Floats, expected: Floats) -> float:
    """The size, in the units of the values, of an event that was found in their logarithms."""
    if event.kind == "level_shift":
        return -math.exp(expected[event.start]) * math.expm1(-event.size)
    if event.kind == "trend_break":
        return math.exp(expected[event.start]) * event.size
    if event.kind in ("variance_shift", "gap"):
        return event.size
    span = slice(event.start, event.stop)
    return float(np.nanmean(np.exp(logs[span]) - np.exp(expected[span])))


def event_rows(series: Series, decomposition: Decomposition, logged: bool = False) -> tuple[EventRow, ...]:
    """The events as a reply gives them. If the series was `logged` unasked, they are in the units that were sent."""
    rows = []
    for event in decomposition.events:
        first, peak, last = event.start, event.peak, event.stop - 1
        if last < first:  # a gap in irregular times lies between two values
            first, peak, last = last, last, first
        value = math.nan if event.kind == "gap" else float(series.values[peak])
        expected, size = float(decomposition.expected[peak]), event.size
        if event.kind == "level_shift":
            expected -= size
        if logged:
            value, expected = math.exp(value), math.exp(expected)
            size = _unlogged_size(event, series.values, decomposition.expected)
        row = EventRow(
            kind=event.kind,
            direction=_direction(event),
            start=_place(series, first),
            peak=_place(series, peak),
            end=_place(series, last),
            value=value,
            expected=expected,
            size=size,
            score=event.score,
            p_value=None if event.kind == "gap" else event.p_value,
            ongoing=event.ongoing,
        )
        rows.append(row)
    return tuple(rows)


def _is_stuck_astray(series: Series, whole: Decomposition, alpha: float) -> bool:
    """Whether a flat line still holds, and its mean miss is one that few earlier values had, even singly."""
    for event in whole.events:
        if event.kind == "flatline" and event.ongoing:
            misses = np.abs(whole.misses(series.values))
            return bool(np.nanmean(misses[event.start :]) > np.nanquantile(misses[: event.start], 1 - alpha))
    return False


def _latest(series: Series, whole: Decomposition, past: Decomposition, alpha: float) -> Latest:
    last = len(series.values) - 1
    value, expected = float(series.values[last]), float(past.expected[last])
    lower, upper = map(float, past.limits(alpha, last))
    return Latest(
        time=_place(series, last),
        anomalous=value < lower or value > upper or _is_stuck_astray(series, whole, alpha),
        value=value,
        expected=expected,
        lower=lower,
        upper=upper,
        score=abs(float(past.misses(series.values, last))) / past.tail.spread,
    )


def _verdict(series: Series, latest: Latest) -> LatestVerdict:
    if series.stale:
        return "stale"
    if math.isnan(latest.lower):
        return "unknown"
    return "anomalous" if latest.anomalous else "normal"


def _summary(rows: tuple[EventRow, ...], latest: Latest, verdict: LatestVerdict, timed: bool) -> str:
    if rows:
        worst = rows[0]
        what = " ".join(filter(None, (worst.kind.replace("_", " "), worst.direction)))
        where = f"{'at' if worst.start == worst.end else 'from'} {'' if timed else 'position '}{worst.start}"
        opening = "There is one event:" if len(rows) == 1 else f"There are {len(rows)} events. The worst is"
        found = f"{opening} a {what} {where}{', which still holds' if worst.ongoing else ''}."
    else:
        found = "There are no events."
    if verdict == "stale":
        return f"{found} The series has stopped reporting: its last value is at {latest.time}."
    if verdict == "unknown":
        return found
    side = "within" if latest.lower <= latest.value <= latest.upper else "outside"
    if latest.anomalous and side == "within":
        return f"{found} The series is stuck at {latest.value:.6g}, which is far from what is expected."
    limits = f"{latest.lower:.6g} to {latest.upper:.6g}"
    return f"{found} The newest value, {latest.value:.6g}, is {side} the expected range of {limits}."


@gate
def events(series: Series, alpha: Alpha = 0.05) -> Events:
    """Find the events of a series, and judge its newest value."""
    series = series.trimmed()
    if not series.is_constant:
        series.standardized(1, "Finding events")  # for its refusal of values near the ends of float64
    whole, past = decompose_with_past(series, alpha)
    rows, notes = event_rows(series, whole), series.notes
    latest = _latest(series, whole, unmisled(series, past, alpha), alpha)
    verdict = _verdict(series, latest)
    if series.n < FEW_VALUES:
        message = (
            f"With fewer than {FEW_VALUES} values little is known of what is ordinary, so only a vast event shows."
        )
        notes = (*notes, Note("little_history", message))
    return Events(
        data=series.data,
        notes=notes,
        verdict=verdict,
        summary=_summary(rows, latest, verdict, timed=series.time is not None),
        alpha=alpha,
        p_value=whole.p_value,
        reject=whole.p_value < alpha,
        count=len(rows),
        score=rows[0].score if rows else 0.0,
        ongoing=any(row.ongoing for row in rows),
        periods=tuple(season.period for season in whole.seasons),
        latest=latest,
        rows=rows,
        _series=series,
        _decomposition=whole,
    )
