"""The Dickey-Fuller regression and the distribution of its t-ratio, for the ADF and Engle-Granger tests."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import cython_special
from statsmodels.tsa import adfvalues

from service.domain.analyses.significance import PValue
from service.domain.gate import Trend, TrendWithLevel
from service.domain.numerics.autoregression import SINGULAR, lagged_gram, projections, reordered
from service.domain.numerics.kernels import Floats
from service.domain.numerics.least_squares import TERMS
from service.errors import Unanswerable

CODES: dict[Trend, str] = {"none": "n", "constant": "c", "linear": "ct"}  # statsmodels' names


class _Curves(NamedTuple):
    """MacKinnon's polynomials for the normal quantile of a p-value, each by the number of series less one."""

    least: Sequence[float]  # the range of statistics over which he fitted them
    most: Sequence[float]
    joint: Sequence[float]  # where `lower` gives way to `upper`
    lower: Floats
    upper: Floats


CURVES = {
    trend: _Curves(
        least=getattr(adfvalues, f"tau_min_{name}"),
        most=getattr(adfvalues, f"tau_max_{name}"),
        joint=getattr(adfvalues, f"tau_star_{name}"),
        lower=getattr(adfvalues, f"tau_{name}_smallp"),
        upper=getattr(adfvalues, f"tau_{name}_largep"),
    )
    for trend, name in (("none", "nc"), ("constant", "c"), ("linear", "ct"))
}
TABULATED = 6  # series in his p-values of 1994; his critical values of 2010 reach 12, but not without an intercept
MOST_SERIES: dict[Trend, int] = {"none": TABULATED, "constant": 12, "linear": 12}
# By trend and whether AIC chose the lags, the weights of `surface`. Fitted by benchmarks/surfaces.py.
WEIGHTS: dict[tuple[TrendWithLevel, bool], tuple[float, ...]] = {
    ("constant", True): (12.95, -0.1673, -5.61, 6.151, -0.3041, -1.606),
    ("constant", False): (2.241, -0.9429, -2.388, 1.555, -0.06908, -0.5603),
    ("linear", True): (-20.03, 1.095, 7.833, -11.5, 0.1009, 6.243),
    ("linear", False): (4.455, -1.309, -4.098, 2.76, -0.06682, -0.8892),
}


def deterministic(kind: str) -> Unanswerable:
    return Unanswerable(
        "deterministic_series", f"The series is {kind}, up to rounding, so it has no random part to test."
    )


def _room(n: int, trend: Trend) -> int:
    """The most lags that leave the regression a degree of freedom."""
    return (n - len(TERMS[trend]) - 3) // 2


def _lags_searched(n: int, trend: Trend) -> int:
    """Schwert's (1989) rule, held to a quarter of the series."""
    return min(math.ceil(12 * (n / 100) ** 0.25), n // 4, _room(n, trend))


def _unexplained(gram: Floats, reach: Floats, rounding: float) -> Floats:
    """The residual sum of squares after each regressor. `rounding` is what rounding alone would leave."""
    left: Floats = gram[-1, -1] - (reach * reach).cumsum()
    if left[-1] <= max(SINGULAR * gram[-1, -1], rounding):
        raise deterministic("a straight line or another exact function of its own past")
    return left


def t_ratio(levels: Floats, trend: Trend, lags: int | None, rounding: float) -> tuple[float, int]:
    """The statistic, and the lagged differences used: `lags`, or those that AIC chooses on a common sample."""
    n, terms = len(levels), len(TERMS[trend])
    if lags is not None and lags > _room(n, trend):
        raise Unanswerable("too_many_lags", f"The test on {n} values can take at most {_room(n, trend)} lags.")
    steps = levels[1:] - levels[:-1]
    if terms:
        steps -= (levels[-1] - levels[0]) / (n - 1)
    others = np.ones((terms + 1, n - 1))
    others[-1] = levels[:-1]
    if trend == "linear":
        others[1] = np.arange(n - 1) * (2 / n) - 1
    noise = (2 * rounding) ** 2

    if lags is None:
        most = _lags_searched(n, trend)
        gram, rows = lagged_gram(steps, most, others[:, most:]), n - 1 - most
        left = _unexplained(gram, projections(gram), rows * noise)[terms:]
        lags = int((rows * np.log(left) + 2 * np.arange(most + 1)).argmin())
    # With the level as the last regressor, its t-ratio is its projection over the residual standard deviation.
    order = [*range(terms), *range(terms + 1, terms + 1 + lags), terms, terms + 1 + lags]
    gram, rows = reordered(lagged_gram(steps, lags, others[:, lags:]), order), n - 1 - lags
    reach = projections(gram)
    variance = _unexplained(gram, reach, rows * noise)[-1] / (rows - terms - 1 - lags)
    return float(reach[-1] / math.sqrt(variance)), lags


def asymptotic_p(statistic: float, trend: Trend, series: int = 1) -> PValue:
    """MacKinnon's (1994) approximation, a bound outside the range that he fitted. `series` counts those regressed."""
    code = CODES[trend]
    if series > TABULATED:  # the shape is then taken to be the last tabulated one, moved to the right critical values
        (low, _, high), (known_low, _, known_high) = (adfvalues.mackinnoncrit(k, code) for k in (series, TABULATED))
        statistic, series = known_low + (statistic - low) * (known_high - known_low) / (high - low), TABULATED
    curves, row = CURVES[trend], series - 1
    least, most = curves.least[row], curves.most[row]
    within = min(max(statistic, least), most)
    weights = (curves.lower if within <= curves.joint[row] else curves.upper)[row].tolist()
    p = cython_special.ndtr(sum(weight * within**power for power, weight in enumerate(weights)))
    if statistic < least:
        return PValue(p, math.log10(p), "at_most")
    return PValue(p, math.log10(p), "at_least" if statistic > most else "asymptotic")


def surface(statistic: float, trend: TrendWithLevel, n: int, lags: int | None) -> tuple[float, tuple[float, ...]]:
    """The statistic without the heavy tails of few degrees of freedom, and the terms of what is still to be added.

    All of them vanish as n grows. `lags` is None where AIC chose them.
    """
    spent = _lags_searched(n, trend) if lags is None else lags
    df = n - 2 - len(TERMS[trend]) - 2 * spent
    root = math.copysign(math.sqrt(df * math.log1p(statistic**2 / df)), statistic)
    sizes = (1 / n, spent / n, 1 / (df + 2))
    return root, (*sizes, *(root * size for size in sizes))


def finite_sample_p(statistic: float, trend: TrendWithLevel, n: int, lags: int | None) -> PValue:
    """MacKinnon's p-value for the statistic that is as rare in an endless series as this one is in n values."""
    root, terms = surface(statistic, trend, n, lags)
    weights = WEIGHTS[trend, lags is None]
    return asymptotic_p(root + sum(weight * term for weight, term in zip(weights, terms, strict=True)), trend)
