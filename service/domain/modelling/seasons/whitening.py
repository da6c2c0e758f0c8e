"""Making a series fit to be searched for seasons: without its gaps, tails, trend and short memory."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from service.domain.modelling.decomposition.robust import quantile
from service.domain.numerics.kernels import Floats
from service.domain.series.inverses import interpolated
from service.domain.series.series import Series

SAMPLE = 4096  # a median or a scale is taken from about this many values
RARE, JUMP = 3, 5.0  # the three largest changes are cut to five times the next: two cycles of a spike make four
LINEAR_WITHIN = 3.0  # median absolute deviations; values further out are compressed as by a logarithm
VALUES_PER_LAG, MOST_LAGS = 48, 3  # two lags hold a drifting cycle, and a third a wandering level
STEADY = 0.65  # of what one lag leaves; the line of a drifting cycle, even the lynx's, holds half at most
RIDGE = 1e-6  # keeps the autoregression from cancelling an exact sinusoid
ORDINARY = 3.5  # standard deviations: nothing smaller is clipped


def tamed(series: Series) -> Floats | None:
    """The values with gaps bridged and tails compressed, so that no spike or shift dominates. None for a line."""
    standard = series.centered()
    values = standard.z
    if series.gaps:
        values = interpolated(np.where(np.isnan(series.values), np.nan, values))
    changes = values[1:] - values[:-1]
    if (changes.max() - changes.min()) * standard.scale <= series.resolution:
        return None
    sizes = np.abs(changes)
    limit = JUMP * np.partition(sizes, -RARE - 1)[-RARE - 1]
    if 0 < limit < sizes.max():
        values = np.concatenate(([0.0], np.clip(changes, -limit, limit).cumsum()))
    # Every so many values would all fall on one phase of a season, so the sample is of the latest.
    values -= quantile(values[-SAMPLE:], 0.5)
    deviations = np.abs(values[-SAMPLE:])
    # The median is 0 if most values are equal.
    scale = max(quantile(deviations, 0.5), 0.2 * float(deviations.mean())) or 1.0
    return np.arcsinh(values / (LINEAR_WITHIN * scale))


def autoregression_residuals(values: Floats, lags: int) -> Floats:
    """The residuals of a short autoregression with a linear trend, and zeros where it has too few lags."""
    count = len(values) - lags
    rows = np.empty((lags + 2, count))
    rows[0] = np.arange(count) / count
    for lag in range(lags + 1):
        rows[-1 - lag] = values[lags - lag : lags - lag + count]
    rows -= rows.mean(axis=1, keepdims=True)
    gram = rows @ rows.T
    ridge = RIDGE * gram[-1, -1] + 1e-300
    coefficients = np.linalg.solve(gram[:-1, :-1] + ridge * np.eye(lags + 1), gram[:-1, -1])
    residuals = np.zeros(len(values))
    residuals[lags:] = rows[-1] - coefficients @ rows[:-1]
    return residuals


def whitened(values: Floats) -> Floats:
    """The values less what their last few predict. One lag is used where more would only cancel a steady sinusoid."""
    lags = min(1 + len(values) // VALUES_PER_LAG, MOST_LAGS)
    residuals = autoregression_residuals(values, lags)
    if lags == 1 or len(values) > SAMPLE:  # in a long series, a line is narrower than any notch
        return residuals
    gentle = autoregression_residuals(values, 1)
    line = 2 * float(np.abs(fft.rfft(gentle, fft.next_fast_len(4 * len(gentle), real=True))).max()) ** 2 / len(gentle)
    beside_line = gentle @ gentle - line
    return gentle if beside_line < min(residuals @ residuals, (1 - STEADY) * (gentle @ gentle)) else residuals


def ordinary_size(residuals: Floats) -> float:
    """What Gaussian noise of the same mean size hardly ever exceeds."""
    return ORDINARY * math.sqrt(math.pi / 2) * float(np.abs(residuals).sum()) / len(residuals)


def clipped(residuals: Floats, cycles: int) -> Floats:
    """Without what is too rare to be seasonal: a spike that comes once a cycle is among the `cycles` largest."""
    sizes, ordinary = np.abs(residuals), ordinary_size(residuals)
    large = sizes[sizes > ordinary]
    if not len(large):
        return residuals
    limit = np.partition(large, -cycles)[-cycles] if len(large) >= cycles else ordinary
    return np.maximum(np.minimum(residuals, limit), -limit)


def phases(count: int, period: float) -> NDArray[np.int64]:
    """Where in its cycle each position falls: the step, or for a fractional period one of at least 32 parts."""
    if period == round(period):
        return np.arange(count) % round(period)
    parts = max(round(period), min(32, count // 4))
    return (np.arange(count) * (parts / period)).astype(np.int64) % parts


def phase_means(values: Floats, phase: NDArray[np.int64]) -> Floats:
    """At each position, the mean of the values at its phase."""
    return (np.bincount(phase, values) / np.maximum(np.bincount(phase), 1))[phase]


def without_season(residuals: Floats, period: float) -> Floats:
    """Less the season's pattern, in the mean and in the spread: noisy days and calm nights would fake a week."""
    phase, cycles = phases(len(residuals), period), int(len(residuals) / period)
    rest = residuals - phase_means(clipped(residuals, max(cycles, 1)), phase)
    sizes = np.abs(rest)
    return np.asarray(rest / (phase_means(sizes, phase) + 0.5 * sizes.mean() + 1e-300))
