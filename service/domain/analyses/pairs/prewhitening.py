"""Taking out what a series says of itself, so that what is left can be compared with another (Haugh, 1976).

Two series that each trend, wander or repeat are correlated at most lags, whether or not they are related.
"""

import math
from typing import NamedTuple

import numpy as np

from service.domain.analyses.pairs.innovations import SHORTEST, autoregression, checked, latest, without_lines
from service.domain.analyses.spectrum import CLEAR_TREND
from service.domain.deadline import checkpoint
from service.domain.modelling.seasons.find import find_seasons
from service.domain.modelling.seasons.phases import phase_means, phases
from service.domain.numerics.kernels import INT, VECTOR, Floats, kernel
from service.domain.results import result
from service.domain.series.series import PRECISION, Series, Standardized

MOST_DIFFERENCES = 2
# About its line, a random walk's n (1 - r) is below this 99 times in 100, for lag-1 autocorrelation r (Fuller, 1976).
WANDERS_WITHIN = 30
PERSISTENT = (0.5, 0.95)  # an r below the first is never differenced, and one above the second always
MOST_AR_ORDER = 30  # what R's rule gives at n = 1,000; the cost of the search grows with its square
SEASONAL_LAGS = 6  # enough to whiten the airline model's season at n = 1,000
# Changes are steadied if their size, over so many blocks, moves by this ratio, with this share of it along a line.
SIZE_BLOCKS, CLEAR_GROWTH, STEADY_SHARE = 8, math.log(2), 0.6
ALL_BUT_NOTHING = 1e-9  # of the spread: what is left after so many steps of arithmetic is their rounding


@result
class Prewhitening:
    """What prewhitening took out of a series."""

    differences: int
    """How many times it was differenced."""
    steadied: bool
    """Whether the differences were divided by a steady growth or fall in their size."""
    detrended: bool
    """Whether a line was then removed."""
    periods: tuple[float, ...]
    """The seasons removed, in steps."""
    ar_order: int
    """The order of the autoregression whose residuals were kept."""


class Whitened(NamedTuple):
    """Both series are as long as the one given, with gaps where the first values were used up."""

    stationary: Series  # without trend, unit roots and seasons
    innovations: Series  # and without short memory too
    filter: Prewhitening


def _spacing(series: Series) -> int:
    """The commonest distance between values: a weekly series among daily ones has no neighbours at lag 1."""
    if 4 * series.gaps < series.n:
        return 1
    return int(np.bincount(np.diff(np.flatnonzero(~np.isnan(series.values)))).argmax())


def _difference(series: Series, spacing: int) -> Series:
    changes = np.empty(len(series.values))
    changes[:spacing] = np.nan
    np.subtract(series.values[spacing:], series.values[:-spacing], out=changes[spacing:])
    return checked(changes, 2 * series.resolution)


@kernel(VECTOR, INT, reorder=True)
def _line_and_memory(values: Floats, spacing: int) -> tuple[float, float, float, float]:
    """The least-squares line's intercept and slope, the slope's squared t-ratio, and the autocorrelation about it."""
    n = times = total = squares = products = 0.0
    for t in range(len(values)):
        weight, value = (1.0, values[t]) if values[t] == values[t] else (0.0, 0.0)
        n, times, squares = n + weight, times + weight * t, squares + weight * t * t
        total, products = total + value, products + value * t
    spread = squares - times * times / n
    slope = (products - total * times / n) / spread
    intercept = (total - slope * times) / n
    later, earlier = values[spacing:], values[: len(values) - spacing]
    pairs = sizes = lagged = 0.0
    for t in range(len(later)):
        now, past = later[t] - intercept - slope * (t + spacing), earlier[t] - intercept - slope * t
        if now + past == now + past:
            pairs, sizes, lagged = pairs + 1, sizes + (now * now + past * past) / 2, lagged + now * past
    memory = lagged / sizes
    # Autocorrelation r multiplies the variance of a slope by (1 + r) / (1 - r).
    return intercept, slope, slope * slope * spread * pairs * (1 - memory) / (sizes * (1 + memory)), memory


def _without_season(values: Floats, period: float) -> Floats:
    rest, present = values.copy(), ~np.isnan(values)
    rest[present] -= phase_means(values[present], phases(len(values), period)[present])
    return rest


def _without_terms(series: Series, periods: tuple[float, ...], spacing: int) -> tuple[Floats, bool, float]:
    """The values less their seasonal means and any clear line, whether there was one, and the memory left."""
    values = series.values
    intercept, slope, evidence, memory = _line_and_memory(values, spacing)
    if not periods and evidence <= CLEAR_TREND:
        return values, False, memory
    time = np.arange(len(values), dtype=np.float64)
    if periods:
        # The slope comes from what the seasons leave of both the values and the time (Frisch and Waugh, 1933).
        time[np.isnan(values)] = np.nan
        for period in periods:
            values, time = _without_season(values, period), _without_season(time, period)
        slope, intercept = float(np.nansum(values * time) / max(np.nansum(time * time), 1)), 0.0
    values = values - intercept - slope * time
    return values, True, _line_and_memory(values, spacing)[3] if periods else memory


def _steadied(changes: Series) -> Series | None:
    """The changes over their trend in size, if they clearly grow or fade, as those of a growing series do."""
    values = changes.values
    width = len(values) // SIZE_BLOCKS
    sizes = np.abs(values[len(values) - width * SIZE_BLOCKS :]).reshape(SIZE_BLOCKS, width)
    totals, counts = np.nansum(sizes, axis=1), np.isfinite(sizes).sum(axis=1)
    if not totals.all():
        return None
    logs, places = np.log(totals / counts), (np.arange(SIZE_BLOCKS) + 0.5) / SIZE_BLOCKS - 0.5
    growth = float(logs @ places / (places @ places))
    if abs(growth) < CLEAR_GROWTH or growth**2 * (places @ places) < STEADY_SHARE * SIZE_BLOCKS * logs.var():
        return None
    weights = np.exp(np.linspace(growth, -growth, len(values)) / 2 - abs(growth) / 2)
    return Series(values * weights, rounding=changes.resolution * float(weights.min()))


def whiten(series: Series, standard: Standardized) -> Whitened:
    """Difference while the series wanders, remove its line and seasons, and keep the residuals of an autoregression."""
    series.require(SHORTEST, "Prewhitening")
    seasons, spacing = find_seasons(latest(series)), _spacing(series)
    periods = tuple(season.period for season in seasons if 2 * season.period <= len(series.values))
    values = standard.z if standard.observed is None else np.where(standard.observed, standard.z, np.nan)
    rounding = series.resolution / standard.scale + max(math.sqrt(series.n) * PRECISION, ALL_BUT_NOTHING)
    current, differences, steadied = Series(values, rounding=rounding), 0, False
    persistent = min(max(1 - WANDERS_WITHIN / series.n, PERSISTENT[0]), PERSISTENT[1])
    while True:
        checkpoint()
        values, detrended, memory = _without_terms(current, periods, spacing)
        if not memory > persistent or differences == MOST_DIFFERENCES:
            break
        current, differences = _difference(current, spacing), differences + 1
        if not steadied and (steady := _steadied(current)):
            current, steadied = steady, True
    stationary = checked(values, current.resolution) if detrended else current
    for period in periods:  # a pattern that changes from cycle to cycle is not all in the means
        stationary, _ = autoregression(stationary, round(period), SEASONAL_LAGS, seasonal=True)
    most = min(int(10 * math.log10(series.n)), stationary.n // 5, MOST_AR_ORDER)
    innovations, order = autoregression(stationary, spacing, most)
    used = Prewhitening(
        differences=differences, steadied=steadied, detrended=detrended, periods=periods, ar_order=order
    )
    return Whitened(stationary, without_lines(innovations), used)
