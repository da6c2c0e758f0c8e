"""A series as its level, its seasons and its events. Every route that speaks of events has them from here."""

import math
from dataclasses import dataclass, replace

import numpy as np

from service.domain.gate import Alpha, gate
from service.domain.modelling.decomposition.event import LASTING, Event
from service.domain.modelling.decomposition.excursions import longest_burst
from service.domain.modelling.decomposition.lasting.changes import (
    distinct,
    with_durations,
)
from service.domain.modelling.decomposition.parts import SETTLED, Standardised, settled_parts, spread_factors
from service.domain.modelling.decomposition.robust import local_size, quantile
from service.domain.modelling.decomposition.runs import completes_flatline, flatlines, gaps, silences
from service.domain.modelling.decomposition.spread import NoiseLine, noise_line
from service.domain.modelling.decomposition.tails import Tail, fit_tail
from service.domain.modelling.logarithm import wants_log
from service.domain.modelling.seasons.find import Season, find_seasons
from service.domain.modelling.wall_clock import WallClock, wall_clock
from service.domain.numerics.kernels import Floats
from service.domain.results import read_only
from service.domain.series.series import Series
from service.domain.series.transforms import apply

FEWEST_VALUES = 6
ROUNDING = 1e-7  # of the standard deviation
SAME_STEP, KEEPS_COMING = 1.001, 5  # by judgement: steps within this ratio of the least, and so many, show a unit
BAND_SHARE = 0.05  # of alpha: the chance that an ordinary value is outside its limits
MADE_BY_GROWTH = ("trend_break", "variance_shift")
LENIENCE = 4  # times alpha, for a test that only confirms another
# Shares of the greatest ordinary miss, by judgement. A pattern that has seen a wild value takes up some of its excess.
WILD, LEANING = 0.7, 0.15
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
    floor: float
    """0 for a series that is never negative, and otherwise minus infinity."""
    line: NoiseLine | None = None
    """Where the noise grows with the level, how it does."""

    @property
    def p_value(self) -> float:
        """That of the clearest event, or 1."""
        return min((event.p_value for event in self.events), default=1.0)

    def misses(self, values: Floats, at: int | slice = slice(None)) -> Floats:
        """How far the series' values are above `expected`, on the scale of `tail`."""
        misses = (values[at] - self.expected[at]) / self.noise[at]
        return misses / self.line.skew(self.expected[at], values[at]) if self.line else misses

    def greatest_miss(self, alpha: float) -> float:
        """That of an ordinary value."""
        return self.tail.limit(BAND_SHARE * alpha)

    def limits(self, alpha: float, at: int | slice = slice(None)) -> tuple[Floats, Floats]:
        """The least and the greatest ordinary value."""
        expected, margin = self.expected[at], self.noise[at] * self.greatest_miss(alpha)
        if self.line:
            return np.maximum(self.line.reach(expected, -margin), self.floor), self.line.reach(expected, margin)
        return np.maximum(expected - margin, self.floor), expected + margin


@gate
def decompose(series: Series, alpha: Alpha = 0.05) -> Decomposition:
    """Find the seasons and events. `alpha` is the chance of any event in a series that has none."""
    return decompose_with_past(series, alpha)[0] if series.n >= LONG else _decomposed(series, series, alpha)


def decompose_with_past(series: Series, alpha: float) -> tuple[Decomposition, Decomposition]:
    """The decomposition, and that of all but the last value, whose place it foresees. Usually one serves for both."""
    last = len(series.values) - 1
    past = _foreseeing(series, last, alpha)
    is_settled = all(event.stop != last for event in past.events) and not completes_flatline(series.values)
    if series.n >= LONG and is_settled and _is_ordinary(series, past, alpha):
        return past, past
    return _decomposed(series, series, alpha), past


def unmisled(series: Series, past: Decomposition, alpha: float) -> Decomposition:
    """What the last value is judged by. A few wild values that are no event yet would lead `past` to expect more of
    the same, so the last value must also be ordinary by the values before them."""
    last, greatest = len(series.values) - 1, past.greatest_miss(alpha)
    newest, first = float(past.misses(series.values, last)) / greatest, last
    if not LEANING < abs(newest) <= 1:
        return past
    for at in range(last - 1, max(last - SETTLED, FEWEST_VALUES - 1), -1):
        miss = float(past.misses(series.values, at)) / math.copysign(greatest, newest)
        if not miss > LEANING:
            break
        if miss > WILD:
            first = at
    if first == last:
        return past
    earlier = _foreseeing(series, first, alpha)
    return past if _is_ordinary(series, earlier, alpha) else earlier


def _foreseeing(series: Series, first: int, alpha: float) -> Decomposition:
    """The decomposition with the values from `first` on withheld."""
    values = series.values.copy()
    values[first:] = np.nan
    return _decomposed(replace(series, values=values), series, alpha)


def _is_ordinary(series: Series, past: Decomposition, alpha: float) -> bool:
    return not abs(past.misses(series.values, -1)) > past.greatest_miss(alpha)


def _grain(values: Floats) -> float:
    """The unit of counts or rounded readings: the least step if it keeps coming, or 1 for counts that are mostly 0."""
    steps = np.abs(values[1:] - values[:-1])
    least = float(steps.min(where=steps > 0, initial=math.inf))
    if np.count_nonzero(steps < SAME_STEP * least) - np.count_nonzero(steps == 0) >= KEEPS_COMING:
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


def _featureless(series: Series, holes: list[Event], floor: float) -> Decomposition:
    """Too short or too constant for more than a mean, and Student's interval about it."""
    count, n = len(series.values), series.n
    mean, spread = series.centered()[1:3] if n else (math.nan, math.nan)
    if n < (FEWEST_VALUES if series.is_constant else 2):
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
        floor=floor,
    )


def _from_wall_clock(found: Decomposition, wall: WallClock, holes: list[Event]) -> Decomposition:
    """At the series' own positions, and with its own gaps, of which the skipped hour is none."""
    positions = wall.positions
    events = [event.among(positions) for event in found.events if event.kind != "gap"]
    expected, noise = (read_only(column[wall.slots]) for column in (found.expected, found.noise))
    return replace(found, events=(*events, *holes), expected=expected, noise=noise)


def _decomposed(series: Series, sent: Series, alpha: float) -> Decomposition:
    """Of `series`, which is what was `sent` or that with its last values withheld."""
    count, irregular = len(series.values), _irregular_times(series)
    holes = gaps(np.isnan(sent.values)) if sent.gaps else []
    holes += [] if irregular is None else silences(irregular)
    if wall := wall_clock(series):
        return _from_wall_clock(_decomposed(wall.series(series), wall.series(sent), alpha), wall, holes)
    floor = 0.0 if sent.extent[1] >= 0 else -math.inf
    if series.n < FEWEST_VALUES or series.is_constant:
        return _featureless(series, holes, floor)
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
    zero = -mean / scale if floor == 0 else None
    times = positions if irregular is None else irregular
    parts = settled_parts(Standardised(values, times, grain, zero), periods, alpha)

    expected = np.maximum(mean + scale * (parts.pattern.values + parts.level + parts.guesses), floor)
    levels, phases, ordinary = expected / scale, parts.pattern.noisiness, parts.ordinary
    spreads = spread_factors(parts.events, count)
    errors = parts.errors / spreads[ordinary]
    line = None if zero is None else noise_line(levels[ordinary], errors * phases[ordinary], grain)
    if line:
        spreads *= line.beyond(phases, levels)
        line = line._replace(slope=line.slope / scale)  # for levels in the series' own units
        errors = parts.errors / (spreads * line.skew(expected, series.values))[ordinary]
    local = np.maximum(local_size(errors), 1.0)
    tail = fit_tail(errors / local, grain)
    found = _beyond_growth(distinct(parts.events, count), series, alpha) + flat
    found = [_measured(event, series.values, expected, scale, tail.spread) for event in found]
    events = [replace(event, ongoing=event.stop == count) for event in with_durations(found + holes, count)]
    noise = parts.pattern.optimism * parts.widths * spreads * np.interp(positions, ordinary, local)
    return Decomposition(
        seasons=seasons,
        events=tuple(sorted(events, key=lambda event: (-event.score, event.start))),
        expected=read_only(expected),
        noise=read_only(scale * noise),
        tail=tail,
        line=line,
        floor=floor,
    )


def _beyond_growth(events: list[Event], series: Series, alpha: float) -> list[Event]:
    """Where changes are in proportion to the level, as a price's are, growth alone bends the trend and swells the
    noise. There, such an event needs a sign near it in the logarithms too."""
    if not any(event.kind in MADE_BY_GROWTH for event in events) or not wants_log(series):
        return events
    logs, reach = apply(series, "log"), longest_burst(len(series.values))
    signs = [one.start for one in _decomposed(logs, logs, min(LENIENCE * alpha, 0.5)).events if one.kind != "gap"]
    return [
        event
        for event in events
        if event.kind not in MADE_BY_GROWTH or any(abs(event.start - sign) <= reach for sign in signs)
    ]


def _measured(event: Event, values: Floats, expected: Floats, scale: float, spread: float) -> Event:
    """With its size in the series' units. An excursion is measured from what was expected, which it had no part in."""
    if event.kind in LASTING:
        return event if event.kind == "variance_shift" else replace(event, size=event.size * scale)
    excess = values[event.start : event.stop] - expected[event.start : event.stop]
    size = float(np.nanmean(excess))
    if event.kind == "flatline":  # a dead service's zeros are worse than their length alone says
        return replace(event, size=size, score=max(event.score, abs(size) / (scale * spread)))
    return replace(event, size=size, peak=event.start + int(np.nanargmax(np.abs(excess))))
