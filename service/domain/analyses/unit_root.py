"""The augmented Dickey-Fuller and KPSS tests. Both close any gaps, after taking out a trend at the true times."""

import math
from typing import Literal

import numpy as np
from statsmodels.tsa import adfvalues

from service.domain.analyses.acf import cross_products
from service.domain.analyses.significance import HypothesisTest, PValue, outcome
from service.domain.numerics.autoregression import SINGULAR, lagged_gram, projections
from service.domain.numerics.kernels import Floats
from service.domain.numerics.long_run import bartlett_sum
from service.domain.results import result
from service.domain.series.series import Series
from service.domain.series.transforms import detrend
from service.errors import Unanswerable

Trend = Literal["constant", "linear"]
SHORTEST = 8
ABOUT = {"constant": "about a constant level", "linear": "about a linear trend"}


@result
class UnitRootTest(HypothesisTest):
    """An ADF or KPSS test."""

    lags: int
    """Lagged differences in the ADF regression, or lags in the KPSS long-run variance."""


def _deterministic(kind: str) -> Unanswerable:
    return Unanswerable(
        "deterministic_series", f"The series is {kind}, up to rounding, so it has no random part to test."
    )


def _levels(series: Series, trend: Trend, purpose: str) -> tuple[Floats, float]:
    """The standardized values about their level or line, and their rounding."""
    standard = series.standardized(SHORTEST, purpose)
    if trend == "linear":
        series = detrend(series)
        if series.is_constant:
            raise _deterministic("a straight line")
        standard = series.centered()
    return standard.z if standard.observed is None else standard.z[
        standard.observed
    ], series.resolution / standard.scale


def dickey_fuller_p(statistic: float, trend: Trend, series: int = 1) -> PValue:
    """MacKinnon's (1994) approximation, a bound outside the range that he fitted. `series` counts those regressed."""
    code = "c" if trend == "constant" else "ct"
    low, high = (getattr(adfvalues, f"tau_{end}_{code}")[series - 1] for end in ("min", "max"))
    p = adfvalues.mackinnonp(min(max(statistic, low), high), code, series)
    return PValue(p, math.log10(p), "at_most" if statistic < low else "at_least" if statistic > high else "asymptotic")


def adf(series: Series, trend: Trend = "constant", lags: int | None = None, alpha: float = 0.05) -> UnitRootTest:
    """Test for a unit root (Said and Dickey, 1984). Without `lags`, AIC chooses them on a common sample."""
    levels, rounding = _levels(series, trend, "The ADF test")
    if series.gaps and trend == "constant" and detrend(series).is_constant:
        raise _deterministic("a straight line")
    n, terms = len(levels), 2 if trend == "constant" else 3
    steps = np.diff(levels)
    steps -= steps.mean()
    others = np.ones((terms, n - 1))
    others[-1] = levels[:-1]
    if trend == "linear":
        others[1] = np.linspace(-1, 1, n - 1)
    room = (n - terms - 2) // 2
    if lags is not None and lags > room:
        raise Unanswerable("too_many_lags", f"The ADF test on {n} values can take at most {room} lags.")

    def unexplained(gram: Floats, reach: Floats, rows: int) -> Floats:
        left: Floats = gram[-1, -1] - np.cumsum(reach**2)
        if left[-1] <= max(SINGULAR * gram[-1, -1], rows * (2 * rounding) ** 2):
            raise _deterministic("a straight line or another exact function of its own past")
        return left

    if lags is None:
        most = min(math.ceil(12 * (n / 100) ** 0.25), n // 4, room)
        gram, rows = lagged_gram(steps, most, others[:, most:]), n - 1 - most
        left = unexplained(gram, projections(gram), rows)[terms - 1 :]
        lags = int(np.argmin(rows * np.log(left) + 2 * np.arange(most + 1)))
    # With the level as the last regressor, its t-ratio is its projection over the residual standard deviation.
    order = [*range(terms - 1), *range(terms, terms + lags), terms - 1, terms + lags]
    gram = np.ascontiguousarray(lagged_gram(steps, lags, others[:, lags:])[np.ix_(order, order)])
    reach, rows = projections(gram), n - 1 - lags
    statistic = float(reach[-1] / math.sqrt(unexplained(gram, reach, rows)[-1] / (rows - terms - lags)))
    p, finding = dickey_fuller_p(statistic, trend), f"mean reversion {ABOUT[trend]}"
    return UnitRootTest(*outcome(statistic, p, alpha, "The series has a unit root.", finding), lags)


def _bridge_zeros(trend: Trend, pairs: int) -> Floats:
    """The square roots of the zeros of the limit's Fredholm determinant, in pairs."""
    k = np.arange(1.0, pairs + 1)
    if trend == "constant":
        return np.column_stack((np.pi * (2 * k - 1), np.pi * 2 * k))
    root: Floats = np.pi * (k + 0.5)
    for _ in range(14):  # solves tan(x) = x
        root = np.pi * k + np.arctan(root)
    return np.column_stack((2 * np.pi * k, 2 * root))


def kpss_p(statistic: float, trend: Trend) -> PValue:
    """The upper tail of the integral of a squared Brownian bridge, by Smirnov's alternating series of integrals."""
    if statistic < 0.002:
        return PValue(1.0, 0.0)
    zeros = _bridge_zeros(trend, 1 + int(math.sqrt(80 / statistic) / (2 * math.pi))) ** 2
    start, span = zeros[:, :1], zeros[:, 1:] - zeros[:, :1]
    # With lambda = start + span sin^2(angle) the end points are smooth; stop where the integrand has died away.
    reach = np.arcsin(np.sqrt(np.minimum(80 / (statistic * span), 1)))
    angle = reach * (np.arange(32) + 0.5) / 32
    point = start + span * np.sin(angle) ** 2
    root = np.sqrt(point)
    if trend == "constant":
        determinant = np.sin(root) / root
    else:
        determinant = 24 / point**2 * np.sin(root / 2) * (2 * np.sin(root / 2) - root * np.cos(root / 2))
    decay = np.exp(-statistic * (point - start[0]) / 2)
    terms = (decay * span * np.sin(2 * angle) / (point * np.sqrt(-determinant)) * reach).mean(axis=1)
    return PValue.from_log(math.log((terms[::2].sum() - terms[1::2].sum()) / math.pi) - statistic * start.item(0) / 2)


def _kpss_lags(levels: Floats) -> int:
    """The rule of Hobijn, Franses and Ooms (2004), capped because the statistic tends to 1/2 as the lags near n."""
    n = len(levels)
    sums = cross_products(levels, levels, int(n ** (2 / 9)))[0]
    flat, sloped = 2 * sums.sum() - sums[0], 2 * np.arange(len(sums)) @ sums
    return int(min(1.1447 * (n * (sloped / flat) ** 2) ** (1 / 3), n // 5)) if flat else n // 5


def kpss(series: Series, trend: Trend = "constant", lags: int | None = None, alpha: float = 0.05) -> UnitRootTest:
    """Test for stationarity (Kwiatkowski, Phillips, Schmidt and Shin, 1992)."""
    levels, _ = _levels(series, trend, "The KPSS test")
    n = len(levels)
    lags = _kpss_lags(levels) if lags is None else lags
    if lags >= n:
        raise Unanswerable("too_many_lags", f"The KPSS test on {n} values can take at most {n - 1} lags.")
    sums = levels.cumsum()
    statistic = float(sums @ sums) / (n * bartlett_sum(levels, lags))
    null, finding = f"The series is stationary {ABOUT[trend]}.", f"a departure from stationarity {ABOUT[trend]}"
    return UnitRootTest(*outcome(statistic, kpss_p(statistic, trend), alpha, null, finding), lags)
