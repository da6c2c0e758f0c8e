"""Seasonal patterns to take out before a simple model is fitted. Each runs on for `horizon` steps past the values."""

import math

import numpy as np
from scipy import fft, ndimage

from service.domain.modelling.decomposition.robust import column_medians, quantile
from service.domain.modelling.seasons.phases import cycle_means, phases
from service.domain.numerics.kernels import Floats
from service.domain.series.inverses import interpolated
from service.errors import Unanswerable

MEMORY = 0.85  # the weight of a cycle against the next: patterns change. Tuned on M1 and M3
OUTLYING = 2.5  # robust standard deviations from the pattern
LONGEST_SWELLING = 12  # sales by month follow their level; hourly loads did better without
SMALLEST_SIZE = 0.2  # of a pattern that follows the level, as a share of its largest
NEIGHBOURS = 7  # harmonics whose power is pooled


def _bridged(values: Floats) -> Floats:
    """Events become gaps, and a long flat line may cover all that comes before a trial's origin."""
    if np.isnan(values).all():
        raise Unanswerable("no_values", "No ordinary values are left to take a seasonal pattern from.")
    return interpolated(values)


def _cycle(rest: Floats, phase: np.ndarray, weights: Floats) -> Floats:
    """The weighted mean at each phase, with outliers pulled in and each harmonic shrunk as far as it may be noise."""
    seen, parts = ~np.isnan(rest), int(phase.max()) + 1
    rest, phase, weights = rest[seen], phase[seen], weights[seen]
    if len(rest) < parts + 2:
        return np.zeros(parts)
    totals = np.bincount(phase, weights, parts) + 1e-300
    cycle = np.bincount(phase, weights * rest, parts) / totals
    for _ in range(3):
        errors = rest - cycle[phase]
        sizes = np.abs(errors)
        limit = OUTLYING * 1.48 * max(quantile(sizes, 0.5), 0.5 * sizes.mean())
        trust = weights * np.minimum((limit + 1e-300) / (sizes + 1e-300), 1.0)
        cycle = np.bincount(phase, trust * rest, parts) / (np.bincount(phase, trust, parts) + 1e-300)
    errors = np.clip(errors, -2 * limit, 2 * limit)
    noise = errors @ errors / (len(rest) - parts) * np.mean(np.bincount(phase, (weights / totals[phase]) ** 2, parts))
    harmonics = fft.rfft(cycle)[1:]
    power = np.abs(harmonics) ** 2 / parts
    pooled = (power + ndimage.uniform_filter1d(power, NEIGHBOURS)) / 2
    return np.asarray(fft.irfft(np.append(0, harmonics * (1 - noise / np.maximum(pooled, noise + 1e-300))), parts))


def average_patterns(values: Floats, periods: tuple[float, ...], horizon: int, swells: bool) -> list[Floats]:
    """Each season's recent average pattern, beyond the shorter ones'. If it `swells`, it follows the level."""
    count, patterns = len(values), []
    for period in periods:
        level, size = cycle_means(_bridged(values), period), np.ones(count + horizon)
        if swells and period <= LONGEST_SWELLING and level.max() > 0:
            size = np.maximum(np.append(level, np.full(horizon, level[-1])) / level.max(), SMALLEST_SIZE)
        rest, end = (values - level) / size[:count], int(period / 2)
        if count >= 3 * period:  # a trend leaks into the half cycle at each end
            rest[:end] = rest[count - end :] = np.nan
        phase, ages = phases(count + horizon, period), np.arange(count)[::-1] / period
        cycle = _cycle(rest, phase[:count], MEMORY**ages + 1e-6)
        patterns.append(size * cycle.take(phase, mode="wrap"))
        values = values - patterns[-1][:count]
    return patterns


def recent_median(values: Floats, period: float, cycles: int, horizon: int) -> Floats:
    """At each position, the median at its phase over the `cycles` before it. NaN where there is none."""
    count, ahead = len(values), min(horizon, math.floor(period))
    earlier = np.full((cycles, count + ahead), np.nan)
    for back in range(cycles):
        if (lag := round((back + 1) * period)) < count + ahead:
            earlier[back, lag:] = values[: count + ahead - lag]
    medians = column_medians(earlier)
    future = _bridged(medians)[count:]
    return np.concatenate((medians[:count], future.take((np.arange(horizon) % period).astype(np.intp), mode="clip")))
