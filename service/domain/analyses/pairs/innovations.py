"""What a stationary series does not foretell of itself."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from service.domain.analyses.unit_roots.dickey_fuller import deterministic
from service.domain.deadline import checkpoint
from service.domain.numerics.autoregression import BLOCK, SINGULAR, cholesky
from service.domain.numerics.kernels import FLOAT, INT, VECTOR, Floats, kernel
from service.domain.series.series import Series

SHORTEST = 8  # values that must be left at every stage
STRETCH = 2**14  # seasons and filters come from the latest values; so many put an autocorrelation within 0.02
GAP_ROUNDS = 3  # of predicting the gaps and fitting again
# How many ordinates of white noise would pass for a line: in what is filtered, and in the stretch of a longer series
# that decides whether to. Flattening one by mistake does no harm, but takes time.
FALSE_LINES, FALSE_LINES_IN_STRETCH = 0.4, 0.01
LINE_WIDTH = 5  # ordinates: a line between two frequencies, or one that swells and fades, spreads to its neighbours


def latest(series: Series) -> Series:
    """The end of a long series, unless that is too empty or flat to speak for it."""
    if len(series.values) <= STRETCH:
        return series
    stretch = series.take(slice(-STRETCH, None))
    return series if stretch.n < STRETCH // 8 or stretch.is_constant else stretch


def checked(values: Floats, rounding: float) -> Series:
    """What a step of prewhitening left, which must still be something."""
    left = Series(values, rounding=rounding)
    left.require(SHORTEST, "After the first values and those beside gaps are used up, prewhitening")
    if left.is_constant:
        raise deterministic("a trend or a repeating pattern")
    return left


@kernel(VECTOR, VECTOR, INT, FLOAT, FLOAT)
def _filled(z: Floats, ar: Floats, stride: int, mean: float, largest: float) -> Floats:
    """With each gap replaced by its prediction from the past, which is kept within the range of the values."""
    filled = z.copy()
    for t in range(len(z)):
        if math.isnan(z[t]):
            prediction = mean
            for j in range(min(len(ar), t // stride)):
                prediction += ar[j] * (filled[t - (j + 1) * stride] - mean)
            filled[t] = min(max(prediction, -largest), largest)
    return filled


@kernel(VECTOR, VECTOR, VECTOR, INT, reorder=True)
def _prediction_errors(z: Floats, filled: Floats, ar: Floats, stride: int) -> Floats:
    """Up to a constant. NaN at gaps, and until there is a value for every lag."""
    start, errors = len(ar) * stride, np.empty(len(z))
    for first in range(start, len(z), BLOCK):
        block, now = errors[first : first + BLOCK], z[first : first + BLOCK]
        for t in range(len(block)):
            block[t] = now[t]
        for j in range(len(ar)):
            past, weight = filled[first - (j + 1) * stride :], ar[j]
            for t in range(len(block)):
                block[t] -= weight * past[t]
    begun = 0
    while math.isnan(z[begun]):
        begun += 1
    errors[: begun + start] = math.nan
    return errors


def _factor(z: Floats, filled: Floats, stride: int, order: int) -> tuple[Floats, int]:
    """The Cholesky factor for the observed values on their own lags, and how many there are."""
    reach = order * stride
    now = z[reach:]
    columns = np.array([*(filled[reach - lag : -lag] for lag in range(stride, reach + 1, stride)), now])
    if (absent := np.isnan(now)).any():
        columns = columns[:, ~absent]
    return cholesky(columns @ columns.T), columns.shape[1]


def _coefficients(z: Floats, filled: Floats, stride: int, most: int) -> Floats:
    """Least squares, at the order that AIC chooses with Hurvich and Tsai's (1989) correction for short series."""
    factor, rows = _factor(z, filled, stride, most)
    left, orders = (factor[-1, ::-1] ** 2).cumsum()[::-1], np.arange(most + 1)
    penalty = 2 * orders * rows / np.maximum(rows - orders - 1, 1e-3)
    order = int((rows * np.log(np.maximum(left, SINGULAR * left[0] + 1e-300)) + penalty).argmin())
    if not order:
        return np.zeros(0)
    factor, _ = _factor(z, filled, stride, order)
    return np.linalg.lstsq(factor[:-1, :-1].T, factor[-1, :-1])[0].astype(np.float64)


def autoregression(series: Series, stride: int, most: int, seasonal: bool = False) -> tuple[Series, int]:
    """The residuals of an autoregression at lags of `stride`, and its order."""
    sample = latest(series).trimmed()
    most = min(most, len(sample.values) // (4 * stride))
    if not most:
        return series, 0
    mean, ar = float(np.nanmean(sample.values)), np.zeros(0)
    z, largest = sample.values - mean, series.largest + abs(mean)
    for _ in range(GAP_ROUNDS if sample.gaps else 1):
        checkpoint()
        ar = _coefficients(z, _filled(z, ar, stride, 0.0, largest), stride, most)
    if not len(ar) or (seasonal and ar[0] < 0):  # taking out the seasonal means leaves a little of that by itself
        return series, 0
    values = series.values
    filled = _filled(values, ar, stride, mean, largest) if series.gaps else values
    return checked(_prediction_errors(values, filled, ar, stride), series.resolution), len(ar)


def _lines(series: Series, false_lines: float) -> tuple[NDArray[np.complex128], Floats, int] | None:
    """The Fourier transform, the factors that flatten its lines, and its length; None if it has no line."""
    checkpoint()
    size = fft.next_fast_len(len(series.values), real=True)
    transform = fft.rfft(series.centered().z, size)
    power = (transform.real**2 + transform.imag**2) / series.n
    is_line = power > math.log(len(power) / false_lines)
    if not is_line.any():
        return None
    near = ndimage.maximum_filter1d(is_line, LINE_WIDTH)
    return transform, np.where(near, 1 / np.sqrt(np.maximum(power, 1)), 1.0), size


def without_lines(series: Series) -> Series:
    """With any sharp line of the spectrum cut down to the level of the rest.

    An autoregression leaves a trace of a cycle that is slow, or comes too seldom to pass for a season. If two series
    have the same one, that trace is a cross-correlation at every lag.
    """
    stretch = latest(series)
    if stretch is not series and not _lines(stretch, FALSE_LINES_IN_STRETCH):
        return series
    if not (found := _lines(series, FALSE_LINES)):
        return series
    transform, factors, size = found
    flattened = fft.irfft(transform * factors, size)[: len(series.values)]
    return Series(np.where(np.isnan(series.values), np.nan, flattened))
