"""What a metric needs said before it is analysed: that it is a counter, or that it has stopped reporting."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from service.advice import Advice, Option
from service.domain.series.series import Series
from service.domain.series.step import DAY, US_PER_SECOND, describe_duration

COUNTER_NAME = re.compile(r"[A-Za-z_:][\w:.]*_(total|count|sum|bucket)")  # Prometheus' naming conventions
GLANCE = 48  # values: enough to see that most series fall too often, without a pass over a long one
# Restarts are rare. A gauge, even one named like a counter, falls about as often as it rises.
RISES_A_FALL_IF_NAMED, RISES_A_FALL = 4, 20
LARGE_FALL = 10  # usual rises: one of several counters in a sum has restarted
CHANGES = ("diff", "pct_change")
LOOKBACK_SECONDS = 300  # Prometheus itself gives a series up after this long


def is_counter_name(name: str) -> bool:
    return COUNTER_NAME.fullmatch(name) is not None


def _is_named(series: Series) -> bool:
    """In a table of days or years, `population_total` is no metric."""
    if series.labels is not None:
        return is_counter_name(series.labels.get("__name__", ""))
    step = series.time.step if series.time else None
    return is_counter_name(series.column or "") and (step is None or (step.seconds or DAY) < DAY)


def _resets(series: Series, is_named: bool) -> int | None:
    """How often a counter restarted; None if the series is no counter.

    Many series only ever rise, so one without a counter's name must be seen to restart from zero.
    """
    head = series.values[:GLANCE]
    if series.extent[1] < 0 or np.count_nonzero(head[1:] < head[:-1]) > GLANCE // RISES_A_FALL_IF_NAMED:
        return None
    values = series.values[~np.isnan(series.values)]
    changes = np.diff(values)
    rises, falls = changes[changes > 0], np.flatnonzero(changes < 0)
    if not len(rises) or len(rises) < len(falls) * (RISES_A_FALL_IF_NAMED if is_named else RISES_A_FALL):
        return None
    before, after = values[falls], values[falls + 1]
    if is_named:
        restarts = (after <= before / 2) | (before - after >= LARGE_FALL * np.median(rises))
        return len(falls) if restarts.all() else None
    restarts = (after <= before / 2) & (after <= 2 * rises.max())
    return len(falls) if len(falls) and restarts.all() else None


def noting_counter(series: Series, transform: Sequence[str], is_named: bool = False) -> Series:
    """The series, with a note if it is a counter and `transform` does not allow for that.

    `is_named` says that it has a counter's name elsewhere than in its own labels or column.
    """
    if "rate" in transform or (resets := _resets(series, is_named or _is_named(series))) is None:
        return series
    others = tuple(step for step in transform if step not in CHANGES)
    if not resets and any(step.startswith(CHANGES) for step in transform):
        return series
    restarts = f", but for resets ({resets})" if resets else ""
    message = (
        f"The series looks like a counter: it only rises{restarts}. "
        "The answer describes that running total, and says little about what is being counted."
    )
    if series.time is not None and series.time.is_calendar:
        advice = Advice("Analyse its increase per second", {"transform": ("rate", *others)})
    elif not resets:
        advice = Advice("Analyse its increases", {"transform": ("diff", *others)})
    elif series.time is None:  # at one value a second, the rate is the increase
        options: dict[str, Option] = {"start": "2000-01-01", "step": "1s", "transform": ("rate", *others)}
        advice = Advice("Analyse its increases", options)
    else:
        return series.noting("counter", f"{message} Send dates and times with it, and analyse its rate.")
    return series.noting("counter", message, advice)


def with_staleness(series: Series, end: int, step_seconds: float | None) -> Series:
    """The series, knowing whether it had stopped by `end`, in microseconds.

    One short step may be missing, since the newest sample may still be on its way.
    """
    if series.time is None or not series.n:
        return series
    last = len(series.values) - 1 - series.trailing_gaps
    age = (end - int(series.time.numbers(slice(last, last + 1))[0])) / US_PER_SECOND
    if age < min(2 * (step_seconds or LOOKBACK_SECONDS), LOOKBACK_SECONDS):
        return replace(series, stale=False)
    message = (
        f"The series has stopped reporting: its last value is at {series.time.label(last)}, "
        f"{describe_duration(age)} before the end of the range. The answer says nothing of the time since."
    )
    return replace(series, stale=True).noting("stale", message)
