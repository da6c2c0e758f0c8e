"""Ljung-Box and Box-Pierce, beside a version that stays valid when the variance changes."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from service.domain.analyses.acf import correlogram
from service.domain.analyses.lags import portmanteau_lags
from service.domain.analyses.significance import ChiSquaredTest, PValue, caveat, chi_squared_p, outcome, robust_outcome
from service.domain.gate import Alpha, Count, Size, gate
from service.domain.numerics.kernels import BOOL, INT, VECTOR, Floats, kernel
from service.domain.results import Analysis, Hidden, MaybeFloat, Note, read_only, result, table
from service.domain.series.series import Series
from service.domain.series.transforms import CLOSE_GAPS
from service.errors import Unanswerable

Method = Literal["ljung_box", "box_pierce"]
TINY_CORRELATION = 0.1  # one that explains under 1% of the variance


@result
class PortmanteauRow:
    """The test up to one lag."""

    lag: int
    """The last lag included."""
    statistic: float
    """The statistic up to this lag."""
    df: int
    """Its degrees of freedom; 0 while the fitted model takes them all."""
    p_value: MaybeFloat
    """Its p-value; null without degrees of freedom."""


@result
class Effect:
    """How large the autocorrelation is, significant or not."""

    largest_acf: float
    """The autocorrelation of greatest size, with its sign."""
    lag: int
    """Its lag."""


@result
class Portmanteau(Analysis, ChiSquaredTest):
    """A test that the first autocorrelations are all zero."""

    method: Method
    """The statistic used."""
    model_df: int
    """Degrees of freedom taken by a fitted model."""
    robust: ChiSquaredTest
    """The same question, by a test that stays valid under changing variance."""
    effect: Effect
    """The largest autocorrelation."""
    rows: tuple[PortmanteauRow, ...]
    """The classical test up to each lag."""
    _robust_statistics: Hidden[Floats]

    @table("lags")
    def by_lag(self) -> tuple[PortmanteauRow, ...]:
        return self.rows

    @table("robust")
    def robust_by_lag(self) -> tuple[PortmanteauRow, ...]:
        return _rows(self._robust_statistics, np.array([row.df for row in self.rows]))


def _rows(statistics: Floats, df: NDArray[np.int64]) -> tuple[PortmanteauRow, ...]:
    p_values = special.chdtrc(df, statistics)
    if not df[0]:
        p_values[df == 0] = math.nan
    return tuple(map(PortmanteauRow, range(1, len(df) + 1), statistics.tolist(), df.tolist(), p_values.tolist()))


@kernel(VECTOR, VECTOR, VECTOR, VECTOR, INT, INT, BOOL)
def _accumulate(
    acf: Floats, pairs: Floats, divisor: Floats, robust_error: Floats, n: int, model_df: int, box_pierce: bool
) -> tuple[Floats, Floats, NDArray[np.int64], float, int]:
    """By lag, the classical and robust statistics and their degrees of freedom; the variance inflation; the top lag.

    Each autocorrelation is weighted by its variance over the pairs observed (Stoffer and Toloi, 1992). The robust
    statistic takes that variance from the products themselves (Diebold, 1986).
    """
    classical, robust, df = np.empty(len(acf)), np.empty(len(acf)), np.empty(len(acf), np.int64)
    total = robust_total = inflation = 0.0
    used, top = 0, -1
    for k in range(len(acf)):
        if pairs[k] > 0:
            square, precision = acf[k] ** 2, divisor[k] ** 2 / pairs[k]
            total += square * (divisor[k] if box_pierce else precision * (n + 2) / n)
            if robust_error[k] > 0:
                robust_total += square / robust_error[k] ** 2
            inflation += robust_error[k] ** 2 * precision / (1 + 2 * square)
            used += 1
            if top < 0 or abs(acf[k]) > abs(acf[top]):
                top = k
        classical[k], robust[k], df[k] = total, robust_total, max(used - model_df, 0)
    return classical, robust, df, inflation / used, top


class Statistics(NamedTuple):
    """A portmanteau test before it is put into words. The arrays run over the lags."""

    classical: Floats
    robust: Floats
    df: NDArray[np.int64]
    inflation: float
    effect: Effect

    @property
    def p(self) -> PValue:
        return chi_squared_p(self.classical.item(-1), self.df.item(-1))

    @property
    def robust_p(self) -> PValue:
        return chi_squared_p(self.robust.item(-1), self.df.item(-1))


def portmanteau_statistics(series: Series, lags: int, model_df: int = 0, method: Method = "ljung_box") -> Statistics:
    standard = series.standardized(3, "A portmanteau test")
    if lags <= model_df:
        raise Unanswerable(
            "no_degrees_of_freedom", f"Use more than {model_df} lags: the fitted model takes that many.", "/lags"
        )
    sample = correlogram(standard, lags)
    classical, robust, df, inflation, top = _accumulate(*sample, standard.n, model_df, method == "box_pierce")
    if not df[-1]:
        detail = f"The gaps leave too few pairs of values within {lags} lags; more lags may reach some."
        raise Unanswerable("no_degrees_of_freedom", detail, advice=CLOSE_GAPS)
    return Statistics(classical, robust, df, inflation, Effect(sample.acf.item(top), top + 1))


@gate
def ljung_box(
    series: Series, lags: Count | None = None, model_df: Size = 0, method: Method = "ljung_box", alpha: Alpha = 0.05
) -> Portmanteau:
    """Test that the first `lags` autocorrelations are all zero (Ljung and Box, 1978)."""
    lags = lags or portmanteau_lags(series, model_df)
    found = portmanteau_statistics(series, lags, model_df, method)
    rows = _rows(found.classical, found.df)
    statistic, df, notes = rows[-1].statistic, rows[-1].df, series.notes
    if df < lags - model_df:
        message = f"No pair of values spans {lags - model_df - df} of the lags, so they are left out of the test."
        notes += (Note("lags_without_pairs", message),)

    null, finding = f"The autocorrelations up to lag {lags} are all zero", f"autocorrelation up to lag {lags}"
    robust = ChiSquaredTest(
        *robust_outcome(found.robust.item(-1), found.robust_p, alpha, f"{null}.", finding), df, lags
    )
    p, effect, doubts = found.p, found.effect, []
    if p.value < alpha and abs(effect.largest_acf) < TINY_CORRELATION:
        doubts.append(f"it is tiny, with no autocorrelation beyond {abs(effect.largest_acf):.2g} in size")
    reservation = caveat(p, robust, found.inflation, *doubts)
    return Portmanteau(
        *outcome(statistic, p, alpha, f"{null}, and the variance is constant.", finding, reservation),
        df=df,
        lags=lags,
        data=series.data,
        notes=notes,
        method=method,
        model_df=model_df,
        robust=robust,
        effect=effect,
        rows=rows,
        _robust_statistics=read_only(found.robust),
    )
