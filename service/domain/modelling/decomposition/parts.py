"""The order of the work: pattern, excursions, changes, excursions again, predictions, and changes of variance."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.domain.modelling.decomposition.event import LASTING, Event
from service.domain.modelling.decomposition.excursions import Excursions, merged
from service.domain.modelling.decomposition.lasting.changes import BrokenLevel, broken_trend, variance_shifts
from service.domain.modelling.decomposition.prediction import expectations
from service.domain.modelling.decomposition.robust import Observed, median_slope, quantile, usual_move
from service.domain.modelling.decomposition.seasonal.patterns import (
    Pattern,
    bends_pattern,
    pattern_without,
    seasonal_pattern,
)
from service.domain.modelling.decomposition.spread import noise_line, slow_level
from service.domain.numerics.kernels import Floats

SETTLED = 8  # an excursion of this many values that reaches an end may be a change of level
# What would not show on a plot of the series is no event, however sure: an excursion must pass the series' usual move
# over a hundredth of its length, and a shift half of that.
HORIZON, USUAL, LEAST_SHIFT = 100, 0.7, 0.5
# Steps are a rough guide, so the noise of the busiest values must be this many times that of the quietest.
# Calibrated on the first part of the incidents in benchmarks/events.py.
WORTH_FOLLOWING = 2.0


class Standardised(NamedTuple):
    """A series on a standard scale."""

    values: Floats  # NaN at gaps and flat lines
    times: Floats  # in steps
    grain: float
    zero: float | None  # where 0 is on this scale, if no value is below it


class Parts(NamedTuple):
    """One round of the work, on standardised values. Positions are those of the whole series."""

    pattern: Pattern
    level: Floats
    events: list[Event]
    guesses: Floats  # of what the pattern and the level leave
    widths: Floats  # the errors of the guesses, in multiples of the usual
    ordinary: NDArray[np.intp]  # where there is a value and no excursion
    errors: Floats  # there, divided by the widths


def _trend(observed: Observed, everywhere: Floats, places: NDArray[np.intp], alpha: float) -> BrokenLevel:
    """The level, its changes and the excursions about it. Each hides the other, so excursions are sought twice."""
    slope = median_slope(observed.values, observed.times)
    level = slope * everywhere
    search = Excursions(replace(observed, values=observed.values - level[places]), alpha)
    calm = search.calm + level[places]
    for event in merged(search.passing, len(calm)):
        if event.stop - event.start >= SETTLED and (event.start == 0 or event.stop == len(calm)):
            calm[event.start : event.stop] = observed.values[event.start : event.stop]
    trend = broken_trend(replace(observed, values=calm), search.jumps, everywhere, alpha)
    if trend is None:
        trend = BrokenLevel(level, [], [])
    else:
        search = Excursions(replace(observed, values=observed.values - trend.level[places]), alpha)
    visible = usual_move(search.calm, max(len(calm) // HORIZON, 1), USUAL)
    changes = [one for one in trend.changes if one.kind == "trend_break" or abs(one.size) > LEAST_SHIFT * visible]
    passing = [
        event
        for event in merged(search.passing + trend.bursts, len(calm))
        if abs(event.size) > visible * min(observed.noisiness[event.start], 1.0)
        and not any(_is_on_the_way(event, shift) for shift in changes)
    ]
    # What covers most of a series is no exception to it.
    while 2 * sum(event.stop - event.start for event in passing) > len(calm):
        passing.remove(max(passing, key=lambda event: event.stop - event.start))
    return BrokenLevel(trend.level, changes, passing)


def _is_on_the_way(event: Event, shift: Event) -> bool:
    """Whether an excursion is only the values between two levels, where a shift took more than a step."""
    share = event.size / shift.size if shift.kind == "level_shift" else 0.0
    return (event.stop == shift.start and 0 < share < 1) or (event.start == shift.start and -1 < share < 0)


def _following_level(observed: Observed, seasonal: Floats, spreads: Floats, zero: float) -> Observed:
    """With a noisiness that follows the level. No event is known yet, so the noise is read from the single steps."""
    levels = slow_level(observed.values) + seasonal - zero
    steps = observed.values[1:] - observed.values[:-1]
    errors = (steps - quantile(steps, 0.5)) / (math.sqrt(2) * spreads[1:])
    line = noise_line((levels[1:] + levels[:-1]) / 2, errors, observed.grain, WORTH_FOLLOWING)
    if line is None:
        return observed
    halfway = (levels + observed.values + seasonal - zero) / 2
    return replace(observed, noisiness=observed.noisiness * line.beyond(observed.noisiness / spreads, halfway))


def _parts(standard: Standardised, pattern: Pattern, spreads: Floats, alpha: float) -> Parts:
    values, times, grain, zero = standard
    places, rest = np.flatnonzero(values == values), values - pattern.values
    noisiness = (pattern.noisiness * spreads)[places]
    observed = Observed(values=rest[places], times=times[places], noisiness=noisiness, grain=grain)
    if zero is not None:
        observed = _following_level(observed, pattern.values[places], spreads[places], zero)
    trend = _trend(observed, times, places, alpha)
    events = [event.among(places) for event in trend.changes + trend.bursts]
    rest -= trend.level
    for event in events:
        if event.kind not in LASTING:
            rest[event.start : event.stop] = np.nan
    guesses, widths = expectations(rest, times, grain)
    widths *= pattern.noisiness
    ordinary = np.flatnonzero(rest == rest)
    errors = ((rest - guesses) / widths)[ordinary]
    events += [event.among(ordinary) for event in variance_shifts(errors, pattern.period, grain, alpha)]
    return Parts(pattern, trend.level, events, guesses, widths, ordinary, errors)


def spread_factors(events: list[Event], count: int) -> Floats:
    """How many times its least the variance shifts make the standard deviation at each position."""
    spreads = np.ones(count)
    for event in events:
        if event.kind == "variance_shift":
            spreads[event.start :] *= event.size
    return np.asarray(spreads / spreads.min())


def settled_parts(standard: Standardised, periods: list[float], alpha: float) -> Parts:
    """A change of level bends the first pattern, and a change of variance misleads the first search, so both repeat."""
    values = standard.values
    pattern = seasonal_pattern(values, periods)
    parts = _parts(standard, pattern, np.ones(len(values)), alpha)
    spreads = spread_factors(parts.events, len(values))
    if bends_pattern(parts.events, pattern.period, len(values)):
        pattern = pattern_without(parts.events, values, [period for period in periods if period <= pattern.period])
    elif spreads.max() == 1:
        return parts
    return _parts(standard, pattern, spreads, alpha)
