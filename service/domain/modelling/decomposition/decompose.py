"""A series as its level, its seasons and its events. Every route that speaks of events has them from here."""

import math
from dataclasses import dataclass, replace

import numpy as np

from service.domain.gate import Alpha, gate
from service.domain.modelling.decomposition.changes import Change, Segmentation
from service.domain.modelling.decomposition.event import PASSING, Event, Kind
from service.domain.modelling.decomposition.excursions import Search, longest_burst, turbulence
from service.domain.modelling.decomposition.patterns import seasonal_pattern
from service.domain.modelling.decomposition.prediction import expectations
from service.domain.modelling.decomposition.robust import median_slope, quantile
from service.domain.modelling.decomposition.runs import flatlines, gaps
from service.domain.modelling.decomposition.stepwise import STEP
from service.domain.modelling.decomposition.tails import Tail, fit_tail
from service.domain.modelling.seasons.find import Season, find_seasons
from service.domain.numerics.kernels import Floats
from service.domain.series.series import Series

FEWEST_VALUES = 8
CHANGES_SHARE, VARIANCE_SHARE = 0.3, 0.15  # of alpha
ROUNDING = 1e-7  # of the standard deviation
LASTING: tuple[Kind, ...] = ("level_shift", "trend_break", "variance_shift")
SETTLED = 8  # an excursion of this many values that reaches an end may be a change of level
LEAST_RATIO = 1.5


@dataclass(frozen=True, kw_only=True)
class Decomposition:
    """What a series is made of."""

    seasons: tuple[Season, ...]
    events: tuple[Event, ...]
    """Worst first."""
    p_value: float
    """The chance that a series without events has anything as clear as the clearest thing here."""
    expected: Floats
    """At each position, gaps included: the level and seasons, and what the ordinary values before it suggest."""
    noise: Floats
    """At each position, what `tail` must be multiplied by to give the distribution about `expected`."""
    tail: Tail


def _grain(values: Floats) -> float:
    """The unit of a series of counts or rounded readings: a difference of one such is never an event."""
    steps = np.abs(values[1:] - values[:-1])
    steps = steps[steps > 0]
    if not len(steps):
        return 0.0
    least = float(steps.min())
    if np.count_nonzero(steps < 1.001 * least) > 4:
        return least
    return 1.0 if least >= 1 and (values == np.rint(values)).all() else 0.0


def _lasting(kind: Kind, change: Change, size: float, share: float) -> Event:
    at = change.term.position
    return Event(
        kind=kind, start=at, peak=at, stop=at + 1, size=size, score=change.score, p_value=change.p_value / share
    )


def _variance_shifts(errors: Floats, times: Floats, alpha: float) -> list[Event]:
    """Steps in the root of the errors' size, which is nearly normal, and wanders where volatility clusters."""
    sizes = np.abs(errors)
    found = Segmentation(np.sqrt(sizes), times, ROUNDING, alpha * VARIANCE_SHARE, shapes=1).changes
    changes = sorted((one for one in found if one.term.is_change), key=lambda one: one.term.position)
    edges = [0, *(change.term.position for change in changes), len(sizes)]
    events = []
    for index, change in enumerate(changes):
        before, after = (float(sizes[edges[i] : edges[i + 1]].mean()) + ROUNDING for i in (index, index + 1))
        if max(after / before, before / after) >= LEAST_RATIO:
            events.append(_lasting("variance_shift", change, after / before, VARIANCE_SHARE))
    return events


@gate
def decompose(series: Series, alpha: Alpha = 0.05) -> Decomposition:
    """Find the seasons and events. `alpha` is the chance of any event in a series that has none."""
    count, missing = len(series.values), np.isnan(series.values)
    holes = gaps(missing) if series.gaps else []
    z, mean, scale, _, _ = series.centered()
    if series.n < FEWEST_VALUES or series.is_constant or not 0 < scale < math.inf:
        tail = Tail(1 + 1 / series.n, max(series.n - 1.0, 1.0), 1.0)
        noise = np.full(count, max(scale, series.resolution))
        return Decomposition(
            seasons=(), events=tuple(holes), p_value=1.0, expected=np.full(count, mean), noise=noise, tail=tail
        )
    places = np.flatnonzero(~missing)
    floor = max(_grain(series.values[places]) / scale, 4 * series.resolution / scale, ROUNDING)
    flat = [_placed(event, places) for event in flatlines(series.values[places], alpha)]
    values = np.where(missing, np.nan, z)
    for event in flat:
        values[event.start : event.stop] = np.nan
    places = np.flatnonzero(values == values)
    seasons = find_seasons(series)
    pattern = seasonal_pattern(values, [season.period for season in seasons if 2 * season.period <= count + 1])
    times, everywhere = places.astype(np.float64), np.arange(count, dtype=np.float64)
    adjusted = (values - pattern.values)[places]
    slope = median_slope(adjusted, times)
    noisiness = pattern.noisiness[places]

    search = Search(adjusted - slope * times, times, floor, alpha, noisiness)
    calm = search.calm.copy()
    for event in search.passing:
        if event.stop - event.start >= SETTLED and (event.start == 0 or event.stop == len(places)):
            calm[event.start : event.stop] = search.values[event.start : event.stop]
    jumps = {jump.start: jump for jump in search.jumps}
    changes = Segmentation(calm + slope * times, times, floor, alpha * CHANGES_SHARE, known=tuple(jumps)).changes
    trend = slope * everywhere
    found: list[Event] = []
    if any(change.term.is_change for change in changes):
        trend = np.zeros(count)
        for change in changes:
            trend += change.size * change.term.at(everywhere, times)
            if change.term.is_change:
                kind: Kind = "level_shift" if change.term.shape == STEP else "trend_break"
                event = _lasting(kind, change, change.size * scale, CHANGES_SHARE)
                if kind == "level_shift" and event.start in jumps:
                    jump = jumps[event.start]
                    event = replace(event, score=max(event.score, jump.score), p_value=min(event.p_value, jump.p_value))
                found.append(event)
        search = Search(adjusted - trend[places], times, floor, alpha, noisiness)
    found += search.passing

    ordinary = values - pattern.values - trend
    for event in search.passing:
        ordinary[places[event.start] : places[event.stop - 1] + 1] = np.nan
    guesses, widths = expectations(ordinary)
    usual = np.flatnonzero(ordinary == ordinary)
    errors = ((ordinary - guesses) / (widths * pattern.noisiness))[usual]
    found = [_placed(event, places) for event in found]
    moved = [event.start for event in found if event.kind in LASTING]
    if quantile(np.abs(errors), 0.5) > floor / 2:
        for event in _variance_shifts(errors, usual.astype(np.float64), alpha):
            event = _placed(event, usual)
            if all(abs(event.start - other) > longest_burst(count) // 2 for other in moved):
                found.append(event)
    local = turbulence(errors)
    unseen = math.sqrt((1 + pattern.leverage) / (1 - pattern.leverage))
    noise = scale * unseen * widths * pattern.noisiness * np.interp(everywhere, usual, local)
    expected = mean + scale * (pattern.values + trend + guesses)
    events = [_finished(event, found, series.values, expected) for event in (*found, *flat, *holes)]
    events.sort(key=lambda event: (-event.score, event.start))
    expected.flags.writeable = noise.flags.writeable = False
    return Decomposition(
        seasons=seasons,
        events=tuple(events),
        p_value=min([search.p_value, *(event.p_value for event in events)]),
        expected=expected,
        noise=noise,
        tail=fit_tail(errors / local, floor),
    )


def _placed(event: Event, places: np.ndarray) -> Event:
    """From positions among some of the values to positions in the series."""
    start, peak, last = places[[event.start, event.peak, event.stop - 1]].tolist()
    return replace(event, start=start, peak=peak, stop=last + 1)


def _finished(event: Event, others: list[Event], values: Floats, expected: Floats) -> Event:
    """With how long a change lasts, and the size of an excursion measured from what was expected."""
    if event.kind in LASTING:
        later = [other.start for other in others if other.kind == event.kind and other.start > event.start]
        event = replace(event, stop=min(later, default=len(values)))
    elif event.kind != "gap":
        excess = (values - expected)[event.start : event.stop]
        peak = event.start + int(np.nanargmax(np.abs(excess))) if event.kind in PASSING else event.start
        event = replace(event, size=float(np.nanmean(excess)), peak=peak)
    return replace(event, ongoing=event.stop == len(values))
