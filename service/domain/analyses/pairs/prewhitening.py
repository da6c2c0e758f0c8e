"""Taking out what a series says of itself, so that what is left can be compared with another (Haugh, 1976).

Two series that each trend, wander or repeat are correlated at most lags, whether or not they are related.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from service.domain.analyses.acf import correlogram
from service.domain.analyses.dickey_fuller import deterministic
from service.domain.deadline import checkpoint
from service.domain.modelling.seasons.find import find_seasons
from service.domain.modelling.seasons.whitening import phases
from service.domain.numerics.autoregression import BLOCK, cross_products
from service.domain.numerics.kernels import INT, VECTOR, Floats, kernel
from service.domain.numerics.levinson import partial_autocorrelations, step_up
from service.domain.results import result
from service.domain.series.series import PRECISION, Series, Standardized

SHORTEST = 8  # values that must be left at every stage
STRETCH = 2**15  # seasons and filters come from the latest values; so many put an autocorrelation within 0.01
MOST_DIFFERENCES = 2
# About its line, a random walk's n (1 - r) is below this 99 times in 100, for lag-1 autocorrelation r (Fuller, 1976).
WANDERS_WITHIN = 30
PERSISTENT = (0.5, 0.95)  # an r below the first is never differenced, and one above the second always
CLEAR_TREND = 6.63  # the square of a slope's t-ratio: the 1% point of chi-squared
SEASONAL_LAGS = 6
ALL_BUT_NOTHING = 1e-9  # of the spread: what is left after so many steps of arithmetic is their rounding


@result
class Prewhitening:
    """What prewhitening took out of a series."""

    differences: int
    """How many times it was differenced."""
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


def _latest(series: Series) -> Series:
    if len(series.values) <= STRETCH:
        return series
    latest = replace(series, regressors={}).take(slice(-STRETCH, None))
    return series if latest.n < STRETCH // 8 or latest.is_constant else latest


def _spacing(series: Series) -> int:
    """The commonest distance between values: a weekly series among daily ones has no neighbours at lag 1."""
    if 4 * series.gaps < series.n:
        return 1
    return int(np.bincount(np.diff(np.flatnonzero(~np.isnan(series.values)))).argmax())


def _checked(values: Floats, rounding: float) -> Series:
    left = Series(values, rounding=rounding)
    left.require(SHORTEST, "After the first values and those beside gaps are used up, prewhitening")
    if left.is_constant:
        raise deterministic("a trend or a repeating pattern")
    return left


def _difference(series: Series, spacing: int) -> Series:
    changes = np.empty(len(series.values))
    changes[:spacing] = np.nan
    np.subtract(series.values[spacing:], series.values[:-spacing], out=changes[spacing:])
    return _checked(changes, 2 * series.resolution)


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
    phase, present = phases(len(values), period), ~np.isnan(values)
    means = np.bincount(phase, np.where(present, values, 0.0)) / np.maximum(np.bincount(phase, present), 1)
    return values - means[phase]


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
        slope, intercept = float(np.nansum(values * time) / np.nansum(time * time)), 0.0
    values = values - intercept - slope * time
    return values, True, _line_and_memory(values, spacing)[3] if periods else memory


@kernel(VECTOR, VECTOR, INT)
def _prediction_errors(z: Floats, ar: Floats, stride: int) -> Floats:
    """The errors of an autoregression at lags of `stride`. A gap's own prediction stands for it in later ones."""
    start, filled, errors = min(len(ar) * stride, len(z)), z.copy(), z.copy()
    for t in range(len(z)):
        if math.isnan(z[t]):
            filled[t] = 0.0
            for j in range(min(len(ar), t // stride)):
                filled[t] += ar[j] * filled[t - (j + 1) * stride]
    for first in range(start, len(z), BLOCK):
        block = errors[first : first + BLOCK]
        for j in range(len(ar)):
            past, weight = filled[first - (j + 1) * stride :], ar[j]
            for t in range(len(block)):
                block[t] -= weight * past[t]
    begun = 0
    while math.isnan(z[begun]):
        begun += 1
    errors[: begun + start] = math.nan
    return errors


def _autocorrelations(sample: Standardized, lags: int) -> tuple[Floats, Floats]:
    """The autocorrelations, and the pairs behind each.

    With gaps each lag is scaled by the size of its own pairs. Otherwise the luck of which values were paired would
    swamp the small differences between the lags of a persistent series, from which its filter comes.
    """
    found = correlogram(sample, lags)
    if sample.observed is None:
        return found.acf, found.pairs
    squares, present = sample.z * sample.z, sample.observed.astype(np.float64)
    sizes = (cross_products(squares, present, lags) + cross_products(present, squares, lags))[0, 1:] / 2
    return np.nan_to_num(found.acf) * found.pairs / np.maximum(sizes, 1e-300), found.pairs


def _autoregression(series: Series, stride: int, most: int, seasonal: bool = False) -> tuple[Series, int]:
    """The residuals of the Yule-Walker autoregression at lags of `stride` that AIC chooses, and its order."""
    checkpoint()
    sample = _latest(series).centered()
    most = min(most, len(sample.z) // (4 * stride), (sample.n - 1) // stride)
    if not most:
        return series, 0
    acf, pairs = (column[stride - 1 :: stride] for column in _autocorrelations(sample, most * stride))
    if seasonal and acf[0] <= 0:  # taking out the seasonal means leaves a little of that by itself
        return series, 0
    partials = np.nan_to_num(partial_autocorrelations(acf.copy()))
    criterion = (pairs * np.log(np.maximum(1 - partials**2, 1e-300)) + 2).cumsum()
    if criterion.min() >= 0:
        return series, 0
    ar = np.zeros(int(criterion.argmin()) + 1)
    for order in range(len(ar)):
        step_up(ar, order, partials[order])
    return _checked(_prediction_errors(series.values - sample.mean, ar, stride), series.resolution), len(ar)


def whiten(series: Series) -> Whitened:
    """Difference while the series wanders, remove its line and seasons, and keep the residuals of an autoregression."""
    standard, spacing = series.standardized(SHORTEST, "Prewhitening"), _spacing(series)
    seasons = find_seasons(_latest(series))
    periods = tuple(season.period for season in seasons if 2 * season.period <= len(series.values))
    values = standard.z if standard.observed is None else np.where(standard.observed, standard.z, np.nan)
    rounding = series.resolution / standard.scale + max(math.sqrt(series.n) * PRECISION, ALL_BUT_NOTHING)
    current, differences = Series(values, rounding=rounding), 0
    persistent = min(max(1 - WANDERS_WITHIN / series.n, PERSISTENT[0]), PERSISTENT[1])
    while True:
        checkpoint()
        values, detrended, memory = _without_terms(current, periods, spacing)
        if not memory > persistent or differences == MOST_DIFFERENCES:
            break
        current, differences = _difference(current, spacing), differences + 1
    stationary = _checked(values, current.resolution)
    for period in periods:  # a pattern that changes from cycle to cycle is not all in the means
        stationary, _ = _autoregression(stationary, round(period), SEASONAL_LAGS, seasonal=True)
    innovations, order = _autoregression(stationary, spacing, min(int(10 * math.log10(series.n)), stationary.n // 5))
    used = Prewhitening(differences=differences, detrended=detrended, periods=periods, ar_order=order)
    return Whitened(stationary, innovations, used)
