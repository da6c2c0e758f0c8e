"""Does the size of the movements cluster, even where the movements themselves are uncorrelated?"""

import numpy as np

from service.domain.analyses.acf import correlogram
from service.domain.analyses.lags import plain_lags
from service.domain.analyses.portmanteau import ljung_box
from service.domain.analyses.significance import ChiSquaredTest, PValue, chi_squared_p, normal_quantile, outcome
from service.domain.numerics.autoregression import lagrange_multiplier
from service.domain.results import Analysis, MaybeFloat, Note, result
from service.domain.series.series import Series
from service.errors import Unanswerable

NULL = "The values are independent, so the size of one says nothing of the size of later ones."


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
    rows: list[VolatilityRow]
    """A row for each lag."""


def volatility(series: Series, lags: int | None = None, alpha: float = 0.05) -> Volatility:
    """ARCH-LM (Engle, 1982) and McLeod-Li (1983). A lagged square that is missing counts as the mean square."""
    standard = series.standardized(6, "A volatility test")
    lags = lags or min(plain_lags(series.n), (series.n - 2) // 2)
    sizes = np.abs(standard.z) if standard.observed is None else np.where(standard.observed, np.abs(standard.z), np.nan)
    absolute, squares = Series(sizes, rounding=series.resolution / standard.scale), Series(sizes * sizes)
    if absolute.is_constant:
        raise Unanswerable("constant_series", "Every value is equally far from the mean, so there is no size to test.")
    present = np.isfinite(sizes[lags:])
    if present.sum() < lags + 2:
        raise Unanswerable(
            "too_many_lags", f"ARCH-LM needs more rows than lags; {series.n} values take at most {series.n // 2 - 1}."
        )
    centered = squares.centered()
    statistic = lagrange_multiplier(centered.z, lags, present[None] * 1.0, ~present if series.gaps else None)
    finding = f"volatility clustering up to lag {lags}"
    arch_lm = ChiSquaredTest(*outcome(statistic, chi_squared_p(statistic, lags), alpha, NULL, finding), lags, lags)
    box = ljung_box(squares, lags)
    p = PValue(box.p_value, box.log10_p_value)
    mcleod_li = ChiSquaredTest(*outcome(box.statistic, p, alpha, NULL, finding), box.df, lags)

    plain = correlogram(standard, lags)
    band = normal_quantile(alpha) / np.sqrt(plain.divisor)
    columns = plain.acf, correlogram(absolute.centered(), lags).acf, correlogram(centered, lags).acf, band
    notes = series.notes
    if np.fmax.reduce(np.abs(plain.acf) - 2 * band) > 0.1:
        message = (
            "The values themselves are autocorrelated, which makes their squares so too. "
            "Test differences, or the residuals of a fitted model, instead."
        )
        notes += (Note("autocorrelated", message),)
    rows = list(map(VolatilityRow, range(1, lags + 1), *(column.tolist() for column in columns)))
    return Volatility(series.data, notes, lags, arch_lm, mcleod_li, rows)
