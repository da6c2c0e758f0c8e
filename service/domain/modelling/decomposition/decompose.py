"""A series as its level, its seasons and its events. Every route that speaks of events has them from here."""

import math
from dataclasses import dataclass, replace

import numpy as np

from service.domain.gate import Alpha, gate
from service.domain.modelling.decomposition.event import Event
from service.domain.modelling.decomposition.excursions import Excursions, longest_burst, merged
from service.domain.modelling.decomposition.lasting.changes import (
    Trend,
    broken_trend,
    variance_shifts,
    with_durations,
)
from service.domain.modelling.decomposition.patterns import seasonal_pattern
from service.domain.modelling.decomposition.prediction import expectations
from service.domain.modelling.decomposition.robust import Observed, median_slope, quantile, turbulence, usual_move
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


def _decomposed(series: Series, sent: Series, alpha: float) -> Decomposition:
    """Of `series`, which is what was `sent` or that with a value withheld."""
    count, irregular = len(series.values), _irregular_times(series)
    holes = gaps(np.isnan(sent.values)) if sent.gaps else []
    holes += [] if irregular is None else silences(irregular)
    if series.n < FEWEST_VALUES or series.is_constant:
        return _featureless(series, holes)
    values, mean, scale, _, _ = series.centered()
    places = np.flatnonzero(series.values == series.values)
    present = series.values[places]
    grain = max(_grain(present) / scale, 4 * series.resolution / scale, ROUNDING)
    seasons = find_seasons(series)
    periods = [season.period for season in seasons]
    flat = flatlines(present, places, (*periods, *series.periods), alpha)
    values[series.values != series.values] = np.nan
    for event in flat:
        values[event.start : event.stop] = np.nan
    places = np.flatnonzero(values == values)

    pattern = seasonal_pattern(values, periods)
    values -= pattern.values
    everywhere = np.arange(count, dtype=np.float64) if irregular is None else irregular
    observed = Observed(
        values=values[places], times=everywhere[places], noisiness=pattern.noisiness[places], grain=grain
    )
    trend = _trend(observed, everywhere, places, alpha)
    changes = [replace(event.among(places), size=event.size * scale) for event in trend.changes]
    passing = [event.among(places) for event in trend.bursts]

    values -= trend.level
    for event in passing:
        values[event.start : event.stop] = np.nan
    guesses, widths = expectations(values, everywhere)
    widths *= pattern.noisiness
    ordinary = np.flatnonzero(values == values)
    errors = ((values - guesses) / widths)[ordinary]
    # A new level often brings its own variance, which is no second event.
    moved, near = [event.start for event in changes], longest_burst(count) // 2
    spreads = [event.among(ordinary) for event in variance_shifts(errors, grain, alpha)]
    changes += [event for event in spreads if all(abs(event.start - start) > near for start in moved)]

    expected = mean + scale * (pattern.values + trend.level + guesses)
    measured = [_measured(event, series.values, expected) for event in passing + flat]
    events = [replace(one, ongoing=one.stop == count) for one in with_durations(measured + changes + holes, count)]
    local = turbulence(errors)
    return Decomposition(
        seasons=seasons,
        events=tuple(sorted(events, key=lambda event: (-event.score, event.start))),
        expected=read_only(expected),
        noise=read_only(scale * pattern.optimism * widths * np.interp(np.arange(count), ordinary, local)),
        tail=fit_tail(errors / local, grain),
    )


def _measured(event: Event, values: Floats, expected: Floats) -> Event:
    """With its size and peak taken from what was expected, which it had no part in."""
    excess = values[event.start : event.stop] - expected[event.start : event.stop]
    peak = event.start if event.kind == "flatline" else event.start + int(np.nanargmax(np.abs(excess)))
    return replace(event, size=float(np.nanmean(excess)), peak=peak)
