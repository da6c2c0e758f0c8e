"""Sample autocorrelations, with gaps left in place."""

import math
from typing import NamedTuple

import numpy as np
from scipy import fft

from service.domain.analyses.lags import acf_lags
from service.domain.analyses.significance import normal_quantile
from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import INT, MATRIX, VECTOR, Floats, kernel
from service.domain.results import Analysis, MaybeFloat, Note, result
from service.domain.series.series import Series, Standardized
from service.errors import Unanswerable

BLOCK = 1024  # values that stay in the first-level cache while every lag passes over them
FFT_FROM_LAGS = 600


@kernel(VECTOR, VECTOR, INT, reorder=True)
def cross_products(now: Floats, past: Floats, lags: int) -> Floats:
    """For k = 0..lags, the sum of now[t] * past[t - k] in row 0, and the sum of its squares in row 1."""
    sums = np.zeros((2, lags + 1))
    for start in range(0, len(now), BLOCK):
        stop = min(start + BLOCK, len(now))
        for k in range(min(lags + 1, stop)):
            first = max(start, k)
            left, right = now[first:stop], past[first - k : stop - k]
            total = squares = 0.0
            for t in range(len(left)):
                product = left[t] * right[t]
                total += product
                squares += product * product
            sums[0, k] += total
            sums[1, k] += squares
    return sums


def _fft_products(values: Floats, lags: int) -> Floats:
    checkpoint()
    size = fft.next_fast_len(len(values) + lags, real=True)
    spectrum = fft.rfft(values, size)
    sums: Floats = fft.irfft(spectrum.real**2 + spectrum.imag**2, size)[: lags + 1]
    return np.where(np.abs(sums) > 1e-14 * sums[0], sums, 0.0)


def lag_products(values: Floats, lags: int) -> Floats:
    """`cross_products` of a series with itself, by FFT where there are so many lags that it is quicker."""
    if lags < FFT_FROM_LAGS:
        return cross_products(values, values, lags)
    return np.array([_fft_products(values, lags), _fft_products(values * values, lags)])


def pair_counts(series: Standardized, lags: int) -> Floats:
    """For k = 0..lags, how many pairs of values lie k steps apart."""
    if series.observed is None:
        return np.arange(series.n, series.n - lags - 1, -1.0)
    return lag_products(series.observed.astype(np.float64), lags).round()[0, :]


@kernel(MATRIX, VECTOR)
def _correlogram(products: Floats, pairs: Floats) -> Floats:
    columns = np.full((4, len(pairs) - 1), np.nan)
    variance = products[0, 0] / pairs[0]
    for k in range(1, len(pairs)):
        divisor = pairs[k] + k
        columns[1, k - 1] = pairs[k]
        columns[2, k - 1] = divisor
        if pairs[k] > 0:
            columns[0, k - 1] = min(max(products[0, k] / divisor / variance, -1.0), 1.0)
            columns[3, k - 1] = math.sqrt(products[1, k]) / divisor / variance
    return columns


class Correlogram(NamedTuple):
    """Arrays over lags 1, 2, …; `acf` and `robust_error` are NaN at a lag that no pair of values spans.

    A lag's sum is divided by its pairs plus the lag, as in R's `acf`: that is n when there are no gaps.
    """

    acf: Floats
    pairs: Floats
    divisor: Floats
    robust_error: Floats


def correlogram(series: Standardized, lags: int) -> Correlogram:
    if lags >= series.n:
        raise Unanswerable(
            "too_many_lags", f"{lags} lags need more than the series' {series.n} values. Use at most {series.n - 1}."
        )
    columns = _correlogram(lag_products(series.z, lags), pair_counts(series, lags))
    return Correlogram(columns[0], columns[1], columns[2], columns[3])


@kernel(VECTOR, reorder=True)
def partial_autocorrelations(acf: Floats) -> Floats:
    """Durbin-Levinson on the autocorrelations at lags 1, 2, …; NaN from where they stop being those of any process."""
    lags = len(acf)
    pacf = np.full(lags, np.nan)
    ar, previous = np.zeros(lags), np.zeros(lags)
    variance = 1.0
    for k in range(lags):
        predicted = 0.0
        for j in range(k):
            predicted += ar[j] * acf[k - 1 - j]
        reflection = (acf[k] - predicted) / variance
        if not abs(reflection) <= 1:
            break
        ar, previous = previous, ar
        for j in range(k):
            ar[j] = previous[j] - reflection * previous[k - 1 - j]
        ar[k] = pacf[k] = reflection
        variance *= 1 - reflection * reflection
    return pacf


@result
class AcfRow:
    """One lag. Bands are half-widths around zero. A lag that no pair of values spans has nulls."""

    lag: int
    """The lag, from 1."""
    acf: MaybeFloat
    """The autocorrelation."""
    pacf: MaybeFloat
    """The partial autocorrelation."""
    autocovariance: MaybeFloat
    """The autocovariance, with divisor n."""
    band: float
    """The band for independent noise."""
    bartlett_band: float
    """The band for a moving average that ends before this lag."""
    robust_band: MaybeFloat
    """The band for uncorrelated noise whose variance may change."""


@result
class Acf(Analysis):
    """The sample autocorrelation function."""

    lags: int
    """The last lag."""
    alpha: float
    """The significance level of the bands."""
    mean: float
    """The sample mean."""
    variance: MaybeFloat
    """The sample variance with divisor n, which is the autocovariance at lag 0."""
    std_dev: MaybeFloat
    """The sample standard deviation with divisor n - 1."""
    rows: list[AcfRow]
    """A row for each lag."""


def default_acf_lags(n: int) -> int:
    return max(1, min(int(10 * math.log10(n)), n - 1))


def acf(series: Series, lags: int | None = None, alpha: float = 0.05) -> Acf:
    """Autocorrelations about the overall mean, partial autocorrelations, and three significance bands."""
    standard = series.standardized(2, "An autocorrelation")
    lags = lags or acf_lags(series)
    sample = correlogram(standard, lags)
    pacf = partial_autocorrelations(sample.acf)
    critical, variance = normal_quantile(alpha), standard.scale * standard.scale
    band = critical / np.sqrt(sample.divisor)
    squares = np.fmax(sample.acf**2, 0.0)
    bartlett = band * np.sqrt(1 + 2 * (squares.cumsum() - squares))
    notes = series.notes
    if math.isnan(pacf[-1]):
        message = (
            f"The PACF is null from lag {int(np.isnan(pacf).argmax()) + 1}: the autocorrelations up to there, each "
            "from the pairs that were observed, leave nothing further to estimate."
        )
        notes += (Note("pacf_undefined", message),)
    correlations = sample.acf.tolist()
    covariances = [r * variance for r in correlations]
    bands = band.tolist(), bartlett.tolist(), (critical * sample.robust_error).tolist()
    rows = list(map(AcfRow, range(1, lags + 1), correlations, pacf.tolist(), covariances, *bands))
    std_dev = standard.scale * math.sqrt(series.n / (series.n - 1))
    return Acf(series.data, notes, lags, alpha, standard.mean, variance, std_dev, rows)
