"""Making a series fit to be searched for seasons: without its gaps, tails, trend and short memory."""

import math

import numpy as np
from scipy import fft

from service.domain.modelling.decomposition.robust import quantile
from service.domain.modelling.seasons.phases import phase_means, phases
from service.domain.numerics.autoregression import cross_products
from service.domain.numerics.kernels import INT, VECTOR, Floats, kernel
from service.domain.numerics.normal_equations import solve
from service.domain.series.inverses import interpolated
from service.domain.series.series import Series, extent

SAMPLE = 4096  # a median or a scale is taken from about this many values
RARE, JUMP = 3, 5.0  # the three largest changes are cut to five times the next: two cycles of a spike make four
LINEAR_WITHIN = 3.0  # median absolute deviations; values further out are compressed as by a logarithm
VALUES_PER_LAG, MOST_LAGS = 48, 3  # two lags hold a drifting cycle, and a third a wandering level
STEADY = 0.65  # of what one lag leaves; the line of a drifting cycle, even the lynx's, holds half at most
BOUNDING_LAGS = 8  # enough for the bound on a line to rule one out in noise
RIDGE = 1e-6  # keeps the autoregression from cancelling an exact sinusoid
ORDINARY = 3.5  # standard deviations: nothing smaller is clipped


def tamed(series: Series) -> Floats | None:
    """The values with gaps bridged and tails compressed, so that no spike or shift dominates. None for a line."""
    standard = series.centered()
    values = standard.z
    if series.gaps:
        values = interpolated(np.where(np.isnan(series.values), np.nan, values))
    changes = values[1:] - values[:-1]
    _, low, high = extent(changes)
    if (high - low) * standard.scale <= series.resolution:
        return None
    limit = JUMP * np.partition(np.abs(changes), -RARE - 1)[-RARE - 1]
    if 0 < limit < max(high, -low):
        values = np.concatenate(([0.0], np.clip(changes, -limit, limit).cumsum()))
    # Every so many values would all fall on one phase of a season, so the sample is of the latest.
    values -= quantile(values[-SAMPLE:], 0.5)
    deviations = np.abs(values[-SAMPLE:])
    # The median is 0 if most values are equal.
    scale = max(quantile(deviations, 0.5), 0.2 * float(deviations.sum()) / len(deviations)) or 1.0
    return np.arcsinh(values / (LINEAR_WITHIN * scale))


@kernel(VECTOR, INT, reorder=True)
def autoregression_residuals(values: Floats, lags: int) -> Floats:
    """The residuals of a short autoregression with a linear trend, and zeros where it has too few lags."""
    count, size = len(values) - lags, lags + 2
    rows, gram = np.empty((size, count)), np.empty((size, size))  # time, the lags from the longest, and the values
    for i in range(size):
        row, lagged, total = rows[i], values[max(i - 1, 0) :], 0.0
        for t in range(count):
            row[t] = lagged[t] if i else t / count
            total += row[t]
        for t in range(count):
            row[t] -= total / count
        for j in range(i + 1):
            total = 0.0
            for t in range(count):
                total += row[t] * rows[j, t]
            gram[i, j] = gram[j, i] = total
    for i in range(size - 1):
        gram[i, i] += RIDGE * gram[-1, -1] + 1e-300
    coefficients, residuals = solve(gram, 0.0)[0], np.zeros(len(values))
    later = residuals[lags:]
    for i in range(size):
        weight = -coefficients[i] if i < size - 1 else 1.0
        for t in range(count):
            later[t] += weight * rows[i, t]
    return residuals


def wrapped_residuals(values: Floats, period: int) -> Floats:
    """Those of one lag, for few cycles, where a pattern would tilt a fitted trend and no value can be spared.

    The trend is the rise from cycle to cycle, and the end of the first cycle stands for the value before the first.
    """
    rise = float((values[period:] - values[:-period]).mean()) / period
    level = values - rise * np.arange(len(values))
    level -= level.mean()
    before = np.append(level[period - 1], level[:-1])
    return np.asarray(level - (level @ before) / (before @ before + 1e-300) * before)


def _may_hold_line(values: Floats, share: float) -> bool:
    """Whether one sinusoid could hold this share of the squares, by van der Corput's inequality."""
    sums = cross_products(values, values, BOUNDING_LAGS - 1)[0].tolist()
    bound = sums[0] + 2 * sum((1 - lag / BOUNDING_LAGS) * abs(sums[lag]) for lag in range(1, BOUNDING_LAGS))
    return bool(2 * (1 / BOUNDING_LAGS + 1 / len(values)) * bound >= share * sums[0])


def whitened(values: Floats) -> Floats:
    """The values less what their last few predict. One lag is used where more would only cancel a steady sinusoid."""
    lags = min(1 + len(values) // VALUES_PER_LAG, MOST_LAGS)
    residuals = autoregression_residuals(values, lags)
    if lags == 1 or len(values) > SAMPLE:  # in a long series, a line is narrower than any notch
        return residuals
    gentle = autoregression_residuals(values, 1)
    if not _may_hold_line(gentle, STEADY):
        return residuals
    line = 2 * float(np.abs(fft.rfft(gentle, fft.next_fast_len(4 * len(gentle), real=True))).max()) ** 2 / len(gentle)
    beside_line = gentle @ gentle - line
    return gentle if beside_line < min(residuals @ residuals, (1 - STEADY) * (gentle @ gentle)) else residuals


@kernel(VECTOR, reorder=True)
def ordinary_size(residuals: Floats) -> float:
    """What Gaussian noise of the same mean size hardly ever exceeds."""
    total = 0.0
    for t in range(len(residuals)):
        total += abs(residuals[t])
    return ORDINARY * math.sqrt(math.pi / 2) * total / len(residuals)


@kernel(VECTOR, INT)
def clipped(residuals: Floats, cycles: int) -> Floats:
    """Without what is too rare to be seasonal: a spike that comes once a cycle is among the `cycles` largest."""
    limit, large, count = ordinary_size(residuals), np.empty(len(residuals)), 0
    for value in residuals:
        if abs(value) > limit:
            large[count] = abs(value)
            count += 1
    if count >= cycles:
        limit = quantile(large[:count], (count - cycles + 0.5) / count)
    return np.maximum(np.minimum(residuals, limit), -limit)


def without_season(residuals: Floats, period: float) -> Floats:
    """Less the season's pattern, in the mean and in the spread: noisy days and calm nights would fake a week."""
    phase, cycles = phases(len(residuals), period), int(len(residuals) / period)
    rest = residuals - phase_means(clipped(residuals, max(cycles, 1)), phase)
    sizes = np.abs(rest)
    return np.asarray(rest / (phase_means(sizes, phase) + 0.5 * sizes.mean() + 1e-300))
