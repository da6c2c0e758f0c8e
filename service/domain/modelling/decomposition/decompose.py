"""A series as its level, its seasons and its events. Every route that speaks of events has them from here."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.domain.gate import Alpha, gate
from service.domain.modelling.decomposition.event import LASTING, Event
from service.domain.modelling.decomposition.excursions import Excursions, merged
from service.domain.modelling.decomposition.lasting.changes import (
    Trend,
    broken_trend,
    distinct,
    variance_shifts,
    with_durations,
)
from service.domain.modelling.decomposition.patterns import Pattern, bends_pattern, pattern_without, seasonal_pattern
from service.domain.modelling.decomposition.prediction import expectations
from service.domain.modelling.decomposition.robust import Observed, local_size, median_slope, quantile, usual_move
from service.domain.modelling.decomposition.runs import flatlines, gaps, silences
from service.domain.modelling.decomposition.tails import Tail, fit_tail
from service.domain.modelling.seasons.find import Season, find_seasons
from service.domain.numerics.kernels import Floats
from service.domain.results import read_only
from service.domain.series.series import Series

FEWEST_VALUES = 6
ROUNDING = 1e-7  # of the standard deviation
SETTLED = 8  # an excursion of this many values that reaches an end may be a change of level
# What would not show on a plot of the series is no event, however sure: an excursion must pass the series' usual move
# over a hundredth of its length, and a shift half of that.
HORIZON, USUAL, LEAST_SHIFT = 100, 0.7, 0.5
BAND_SHARE = 0.05  # of alpha: the chance that an ordinary value is outside its limits
LONG = 500  # from this length, one ordinary value more changes nothing that is found


@dataclass(frozen=True, kw_only=True)
class Decomposition:
    """What a series is made of."""

    seasons: tuple[Season, ...]
    events: tuple[Event, ...]
    """Worst first."""
    expected: Floats
    """At each position, gaps included: the level and seasons, and what the ordinary values before it suggest."""
    noise: Floats
    """At each position, the factor on `tail` that gives the distribution about `expected`."""
    tail: Tail

    @property
    def p_value(self) -> float:
        """That of the clearest event, or 1."""
        return min((event.p_value for event in self.events), default=1.0)

    def margin(self, alpha: float, at: int | slice = slice(None)) -> Floats:
        """How far from `expected` an ordinary value may be."""
        return np.asarray(self.noise[at] * self.tail.limit(BAND_SHARE * alpha))


@gate
def decompose(series: Series, alpha: Alpha = 0.05) -> Decomposition:
    """Find the seasons and events. `alpha` is the chance of any event in a series that has none."""
    return decompose_with_past(series, alpha)[0] if series.n >= LONG else _decomposed(series, series, alpha)


def decompose_with_past(series: Series, alpha: float) -> tuple[Decomposition, Decomposition]:
    """The decomposition, and that of all but the last value, whose place it foresees. Usually one serves for both."""
    last = len(series.values) - 1
    history = replace(series, values=np.append(series.values[:last], np.nan))
    past = _decomposed(history, series, alpha)
    is_ordinary = abs(series.values[last] - past.expected[last]) <= past.margin(alpha, last)
    if series.n >= LONG and is_ordinary and all(event.stop != last for event in past.events):
        return past, past
    return _decomposed(series, series, alpha), past


def _grain(values: Floats) -> float:
    """The unit of counts or rounded readings: the least step if it keeps coming, or 1 for counts that are mostly 0."""
    steps = np.abs(values[1:] - values[:-1])
    least = float(steps.min(where=steps > 0, initial=math.inf))
    if np.count_nonzero(steps < 1.001 * least) - np.count_nonzero(steps == 0) > 4:
        return least
    is_rare_count = 2 * np.count_nonzero(values) < len(values) and (values == np.rint(values)).all()
    return 1.0 if is_rare_count else 0.0


def _irregular_times(series: Series) -> Floats | None:
    """Times that keep no schedule, counted in their usual distance."""
    if series.time is None or series.time.schedule is not None or len(series.values) < FEWEST_VALUES:
        return None
    distances = series.time.distances()
    usual = quantile(distances, 0.5)
    return np.append(0.0, np.maximum(distances / usual, 0.01).cumsum()) if usual > 0 else None


def _featureless(series: Series, holes: list[Event]) -> Decomposition:
    """Too short or too constant for more than a mean, and Student's interval about it."""
    count, n = len(series.values), series.n
    mean, spread = series.centered()[1:3] if n else (math.nan, math.nan)
    if n < 2:
        spread = math.nan
    elif series.is_constant:
        spread = max(_grain(series.values[~np.isnan(series.values)]) / 2, series.resolution)
    else:
        spread *= math.sqrt((n + 1) / (n - 1))
    return Decomposition(
        seasons=(),
        events=tuple(holes),
        expected=read_only(np.full(count, mean)),
        noise=read_only(np.full(count, spread)),
        tail=Tail(scale=1.0, df=max(n - 1.0, 1.0), spread=1.0),
    )


def _trend(observed: Observed, everywhere: Floats, places: np.ndarray, alpha: float) -> Trend:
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
        trend = Trend(level, [], [])
    else:
        search = Excursions(replace(observed, values=observed.values - trend.level[places]), alpha)
    visible = usual_move(search.calm, max(len(calm) // HORIZON, 1), USUAL)
    changes = [one for one in trend.changes if one.kind == "trend_break" or abs(one.size) > LEAST_SHIFT * visible]
    passing = [
        event
        for event in merged(search.passing + trend.bursts, len(calm))
        if abs(event.size) > visible and not any(_is_on_the_way(event, shift) for shift in changes)
    ]
    return Trend(trend.level, changes, passing)


def _is_on_the_way(event: Event, shift: Event) -> bool:
    """Whether an excursion is only the values between two levels, where a shift took more than a step."""
    share = event.size / shift.size if shift.kind == "level_shift" else 0.0
    return (event.stop == shift.start and 0 < share < 1) or (event.start == shift.start and -1 < share < 0)


class _Parts(NamedTuple):
    """One round of the work, on standardised values. Positions are those of the whole series."""

    pattern: Pattern
    level: Floats
    events: list[Event]
    guesses: Floats  # of what the pattern and the level leave
    widths: Floats  # the errors of the guesses, in multiples of the usual
    ordinary: NDArray[np.intp]  # where there is a value and no excursion
    errors: Floats  # there, divided by the widths


def _parts(values: Floats, times: Floats, pattern: Pattern, spells: Floats, grain: float, alpha: float) -> _Parts:
    """`spells` is how many times its least the variance shifts make the standard deviation at each position."""
    places, rest = np.flatnonzero(values == values), values - pattern.values
    noisiness = (pattern.noisiness * spells)[places]
    trend = _trend(
        Observed(values=rest[places], times=times[places], noisiness=noisiness, grain=grain), times, places, alpha
    )
    events = [event.among(places) for event in trend.changes + trend.bursts]
    rest -= trend.level
    for event in events:
        if event.kind not in LASTING:
            rest[event.start : event.stop] = np.nan
    guesses, widths = expectations(rest, times, grain)
    widths *= pattern.noisiness
    ordinary = np.flatnonzero(rest == rest)
    errors = ((rest - guesses) / widths)[ordinary]
    events += [event.among(ordinary) for event in variance_shifts(errors, grain, alpha)]
    return _Parts(pattern, trend.level, events, guesses, widths, ordinary, errors)


def _spells(events: list[Event], count: int) -> Floats:
    spells = np.ones(count)
    for event in events:
        if event.kind == "variance_shift":
            spells[event.start :] *= event.size
    return np.asarray(spells / spells.min())


def _settled_parts(values: Floats, times: Floats, periods: list[float], grain: float, alpha: float) -> _Parts:
    """A change of level bends the first pattern, and a change of variance misleads the first search, so both repeat."""
    pattern = seasonal_pattern(values, periods)
    parts = _parts(values, times, pattern, np.ones(len(values)), grain, alpha)
    spells = _spells(parts.events, len(values))
    if periods and bends_pattern(parts.events, periods[-1], len(values)):
        pattern = pattern_without(parts.events, values, periods)
    elif spells.max() == 1:
        return parts
    return _parts(values, times, pattern, spells, grain, alpha)


def _decomposed(series: Series, sent: Series, alpha: float) -> Decomposition:
    """Of `series`, which is what was `sent` or that with a value withheld."""
    count, irregular = len(series.values), _irregular_times(series)
    holes = gaps(np.isnan(sent.values)) if sent.gaps else []
    holes += [] if irregular is None else silences(irregular)
    if series.n < FEWEST_VALUES or series.is_constant:
        return _featureless(series, holes)
    values, mean, scale, _, _ = series.centered()
    missing = np.isnan(series.values)
    present = series.values[~missing]
    grain = max(_grain(present) / scale, 4 * series.resolution / scale, ROUNDING)
    seasons = find_seasons(series)
    periods = [season.period for season in seasons]
    flat = flatlines(present, np.flatnonzero(~missing), (*periods, *series.periods), alpha)
    values[missing] = np.nan
    for event in flat:
        values[event.start : event.stop] = np.nan
    positions = np.arange(count, dtype=np.float64)
    parts = _settled_parts(values, positions if irregular is None else irregular, periods, grain, alpha)

    expected = mean + scale * (parts.pattern.values + parts.level + parts.guesses)
    found = [_measured(event, series.values, expected, scale) for event in distinct(parts.events, count) + flat]
    events = [replace(event, ongoing=event.stop == count) for event in with_durations(found + holes, count)]
    spells = _spells(parts.events, count)
    errors = parts.errors / spells[parts.ordinary]
    local = np.maximum(local_size(errors), 1.0)
    noise = parts.pattern.optimism * parts.widths * spells * np.interp(positions, parts.ordinary, local)
    return Decomposition(
        seasons=seasons,
        events=tuple(sorted(events, key=lambda event: (-event.score, event.start))),
        expected=read_only(expected),
        noise=read_only(scale * noise),
        tail=fit_tail(errors / local, grain),
    )


def _measured(event: Event, values: Floats, expected: Floats, scale: float) -> Event:
    """With its size in the series' units. An excursion is measured from what was expected, which it had no part in."""
    if event.kind in LASTING:
        return event if event.kind == "variance_shift" else replace(event, size=event.size * scale)
    excess = values[event.start : event.stop] - expected[event.start : event.stop]
    peak = event.start if event.kind == "flatline" else event.start + int(np.nanargmax(np.abs(excess)))
    return replace(event, size=float(np.nanmean(excess)), peak=peak)
