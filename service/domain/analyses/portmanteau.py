"""Ljung-Box and Box-Pierce, beside a version that stays valid when the variance changes."""

import math
from typing import Literal

import numpy as np
from scipy import special

from service.domain.analyses.acf import correlogram
from service.domain.analyses.lags import portmanteau_lags
from service.domain.analyses.significance import ChiSquaredTest, chi_squared_p, outcome
from service.domain.numerics.kernels import BOOL, INT, VECTOR, Floats, kernel
from service.domain.results import Analysis, MaybeFloat, Note, result
from service.domain.series.series import Series
from service.errors import Unanswerable

Method = Literal["ljung_box", "box_pierce"]
TINY_CORRELATION = 0.1
CHANGING_VARIANCE = 1.1  # how far the products' variance must exceed what constant variance gives them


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
    rows: list[PortmanteauRow]
    """The classical test up to each lag."""


@kernel(VECTOR, VECTOR, VECTOR, VECTOR, INT, INT, BOOL)
def _accumulate(
    acf: Floats, pairs: Floats, divisor: Floats, robust_error: Floats, n: int, model_df: int, box_pierce: bool
) -> tuple[Floats, Floats, float, float, int]:
    """The statistic and its degrees of freedom by lag; the robust statistic; the variance inflation; the top lag.

    Each autocorrelation is weighted by its variance over the pairs observed (Stoffer and Toloi, 1992). The robust
    statistic takes that variance from the products themselves (Diebold, 1986).
    """
    statistics, df = np.empty(len(acf)), np.empty(len(acf))
    total = robust = inflation = 0.0
    used, top = 0, -1
    for k in range(len(acf)):
        if pairs[k] > 0:
            square, precision = acf[k] ** 2, divisor[k] ** 2 / pairs[k]
            total += square * (divisor[k] if box_pierce else precision * (n + 2) / n)
            if robust_error[k] > 0:
                robust += square / robust_error[k] ** 2
            inflation += robust_error[k] ** 2 * precision / (1 + 2 * square)
            used += 1
            if top < 0 or abs(acf[k]) > abs(acf[top]):
                top = k
        statistics[k], df[k] = total, max(used - model_df, 0)
    return statistics, df, robust, inflation / used, top


def _caveat(robust_rejects: bool, inflation: float, largest: float) -> str:
    doubts = []
    if not robust_rejects:
        changing = inflation > CHANGING_VARIANCE
        cause = "changing variance explains it, as " if changing else ""
        doubts.append(f"{cause}the robust test does not reject")
    if abs(largest) < TINY_CORRELATION:
        doubts.append(f"it is tiny, with no autocorrelation beyond {abs(largest):.2g} in size")
    return ", but " + ", and ".join(doubts) if doubts else ""


def ljung_box(
    series: Series, lags: int | None = None, model_df: int = 0, method: Method = "ljung_box", alpha: float = 0.05
) -> Portmanteau:
    """Test that the first `lags` autocorrelations are all zero (Ljung and Box, 1978)."""
    standard = series.standardized(3, "A portmanteau test")
    lags = lags or portmanteau_lags(series, model_df)
    if lags <= model_df:
        raise Unanswerable("no_degrees_of_freedom", f"Use more than {model_df} lags: the fitted model takes that many.")
    sample = correlogram(standard, lags)
    statistics, dfs, robust_statistic, inflation, top = _accumulate(
        *sample, standard.n, model_df, method == "box_pierce"
    )
    by_lag, df_by_lag = statistics.tolist(), dfs.astype(int).tolist()
    df, notes = df_by_lag[-1], series.notes
    if df < lags - model_df:
        if not df:
            raise Unanswerable(
                "no_degrees_of_freedom",
                f"The gaps leave too few pairs of values within {lags} lags. Use more lags, or missing=drop.",
            )
        message = f"No pair of values spans {lags - model_df - df} of the lags, so they are left out of the test."
        notes += (Note("lags_without_pairs", message),)
    p_values = special.chdtrc(dfs, statistics).tolist()
    if not df_by_lag[0]:
        p_values = [p if free else math.nan for p, free in zip(p_values, df_by_lag, strict=True)]

    null, finding = f"The autocorrelations up to lag {lags} are all zero", f"autocorrelation up to lag {lags}"
    robust_p, p = chi_squared_p(robust_statistic, df), chi_squared_p(by_lag[-1], df)
    allowance = ", allowing for changing variance"
    robust = ChiSquaredTest(*outcome(robust_statistic, robust_p, alpha, f"{null}.", finding, allowance), df, lags)
    effect = Effect(float(sample.acf[top]), top + 1)
    caveat = _caveat(bool(robust.reject), inflation, effect.largest_acf) if p.value < alpha else ""
    classical = outcome(by_lag[-1], p, alpha, f"{null}, and the variance is constant.", finding, caveat)
    rows = list(map(PortmanteauRow, range(1, lags + 1), by_lag, df_by_lag, p_values))
    return Portmanteau(*classical, df, lags, series.data, notes, method, model_df, robust, effect, rows)
