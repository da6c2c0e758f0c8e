"""Sample autocorrelations, with gaps left in place."""

import math
from typing import NamedTuple

import numpy as np

from service.domain.analyses.lags import acf_lags
from service.domain.analyses.significance import normal_quantile
from service.domain.gate import Alpha, Count, gate
from service.domain.numerics.autoregression import cross_products
from service.domain.numerics.kernels import MATRIX, VECTOR, Floats, kernel
from service.domain.numerics.levinson import partial_autocorrelations
from service.domain.results import Analysis, MaybeFloat, Note, result, table
from service.domain.series.series import Series, Standardized
from service.errors import Unanswerable


def pair_counts(series: Standardized, lags: int) -> Floats:
    """For k = 0..lags, how many pairs of values lie k steps apart."""
    if series.observed is None:
        return np.arange(series.n, series.n - lags - 1, -1.0)
    present = series.observed.astype(np.float64)
    return cross_products(present, present, lags)[0, :].round()


@kernel(MATRIX, VECTOR)
def _correlogram(products: Floats, pairs: Floats) -> Floats:
    """The fields of a `Correlogram`, as rows."""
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
            "too_many_lags",
            f"{lags} lags need more than the series' {series.n} values. Use at most {series.n - 1}.",
            "/lags",
        )
    columns = _correlogram(cross_products(series.z, series.z, lags), pair_counts(series, lags))
    return Correlogram(acf=columns[0], pairs=columns[1], divisor=columns[2], robust_error=columns[3])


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
    rows: tuple[AcfRow, ...]
    """A row for each lag."""

    @table("lags")
    def by_lag(self) -> tuple[AcfRow, ...]:
        return self.rows


@gate
def acf(series: Series, lags: Count | None = None, alpha: Alpha = 0.05) -> Acf:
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
    return Acf(
        data=series.data,
        notes=notes,
        lags=lags,
        alpha=alpha,
        mean=standard.mean,
        variance=variance,
        std_dev=standard.scale * math.sqrt(series.n / (series.n - 1)),
        rows=tuple(map(AcfRow, range(1, lags + 1), correlations, pacf.tolist(), covariances, *bands)),
    )
