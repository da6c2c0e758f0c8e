"""Does the size of the movements cluster, even where the movements themselves are uncorrelated?"""

from typing import NamedTuple

import numpy as np

from service.domain.analyses.acf import correlogram
from service.domain.analyses.lags import plain_lags
from service.domain.analyses.portmanteau import portmanteau_statistics
from service.domain.analyses.significance import ChiSquaredTest, chi_squared_p, normal_quantile, outcome
from service.domain.gate import Alpha, Count, gate
from service.domain.numerics.autoregression import cholesky, explained_share, lagged_gram
from service.domain.results import Analysis, MaybeFloat, Note, result, table
from service.domain.series.series import Series, Standardized
from service.errors import Unanswerable

NULL = "The values are independent, so the size of one says nothing of the size of later ones."
SHORTEST = 6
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


class Sizes(NamedTuple):
    """A series' absolute values about its mean, and their squares."""

    absolute: Series
    squares: Series

    @classmethod
    def of(cls, series: Series) -> "Sizes":
        standard = series.standardized(SHORTEST, "A volatility test")
        sizes = np.abs(standard.z)
        if standard.observed is not None:
            sizes[~standard.observed] = np.nan
        absolute = Series(sizes, rounding=series.resolution / standard.scale)
        if absolute.is_constant:
            detail = "Every value is equally far from the mean, so there is no size to test."
            raise Unanswerable("constant_series", detail)
        return cls(absolute, Series(sizes * sizes))


def arch_lm(squares: Standardized, lags: int) -> float:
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
    absolute, squares = Sizes.of(series)
    lags = lags or min(plain_lags(series.n), (series.n - 2) // 2)
    centered = squares.centered()
    statistic, box = arch_lm(centered, lags), portmanteau_statistics(squares, lags)
    finding = f"volatility clustering up to lag {lags}"

    plain = correlogram(series.centered(), lags)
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
        mcleod_li=ChiSquaredTest(*outcome(box.classical.item(-1), box.p, alpha, NULL, finding), box.df.item(-1), lags),
        rows=tuple(map(VolatilityRow, range(1, lags + 1), *(column.tolist() for column in columns))),
    )
