"""Does the size of the movements cluster, even where the movements themselves are uncorrelated?"""

import numpy as np

from service.domain.analyses.acf import correlogram
from service.domain.analyses.lags import plain_lags
from service.domain.analyses.portmanteau import ljung_box
from service.domain.analyses.significance import ChiSquaredTest, chi_squared_p, normal_quantile, outcome
from service.domain.gate import Alpha, Count, gate
from service.domain.numerics.autoregression import cholesky, explained_share, lagged_gram
from service.domain.results import Analysis, MaybeFloat, Note, result, table
from service.domain.series.series import Series, Standardized
from service.errors import Unanswerable

NULL = "The values are independent, so the size of one says nothing of the size of later ones."
CLEAR_CORRELATION = 0.1  # beyond twice the band: enough for the squares to inherit some


@result
class VolatilityRow:
    """One lag."""

    lag: int
    """The lag, from 1."""
    acf: MaybeFloat
    """The autocorrelation of the values themselves."""
    acf_abs: MaybeFloat
    """The autocorrelation of the absolute centred values."""
    acf_squared: MaybeFloat
    """The autocorrelation of the squared centred values."""
    band: float
    """The half-width of the band for independent noise."""


@result
class Volatility(Analysis):
    """Tests for volatility clustering."""

    lags: int
    """The last lag."""
    arch_lm: ChiSquaredTest
    """Engle's test: the squares regressed on their own lags."""
    mcleod_li: ChiSquaredTest
    """McLeod and Li's test: Ljung-Box on the squares."""
    rows: tuple[VolatilityRow, ...]
    """A row for each lag."""

    @table("lags")
    def by_lag(self) -> tuple[VolatilityRow, ...]:
        return self.rows


def _arch_lm(squares: Standardized, lags: int) -> float:
    """The number of rows times R². A lagged square that is missing counts as the mean square."""
    gaps = None if squares.observed is None else ~squares.observed[lags:]
    length = len(squares.z) - lags
    rows = length if gaps is None else length - int(gaps.sum())
    if rows < lags + 2:
        raise Unanswerable(
            "too_many_lags", f"ARCH-LM needs more rows than lags; {squares.n} values take at most {squares.n // 2 - 1}."
        )
    return rows * explained_share(cholesky(lagged_gram(squares.z, lags, np.ones((1, length)), gaps)), 1)


@gate
def volatility(series: Series, lags: Count | None = None, alpha: Alpha = 0.05) -> Volatility:
    """ARCH-LM (Engle, 1982) and McLeod-Li (1983)."""
    standard = series.standardized(6, "A volatility test")
    lags = lags or min(plain_lags(series.n), (series.n - 2) // 2)
    sizes = np.abs(standard.z)
    if standard.observed is not None:
        sizes[~standard.observed] = np.nan
    absolute, squares = Series(sizes, rounding=series.resolution / standard.scale), Series(sizes * sizes)
    if absolute.is_constant:
        raise Unanswerable("constant_series", "Every value is equally far from the mean, so there is no size to test.")
    centered = squares.centered()
    statistic, box = _arch_lm(centered, lags), ljung_box(squares, lags)
    finding = f"volatility clustering up to lag {lags}"

    plain = correlogram(standard, lags)
    band = normal_quantile(alpha) / np.sqrt(plain.divisor)
    columns = plain.acf, correlogram(absolute.centered(), lags).acf, correlogram(centered, lags).acf, band
    notes = series.notes
    if np.fmax.reduce(np.abs(plain.acf) - 2 * band) > CLEAR_CORRELATION:
        message = (
            "The values themselves are autocorrelated, which makes their squares so too. "
            "Test differences, or the residuals of a fitted model, instead."
        )
        notes += (Note("autocorrelated", message),)
    return Volatility(
        data=series.data,
        notes=notes,
        lags=lags,
        arch_lm=ChiSquaredTest(*outcome(statistic, chi_squared_p(statistic, lags), alpha, NULL, finding), lags, lags),
        mcleod_li=ChiSquaredTest(*outcome(box.statistic, box.p, alpha, NULL, finding), box.df, lags),
        rows=tuple(map(VolatilityRow, range(1, lags + 1), *(column.tolist() for column in columns))),
    )
