"""The augmented Dickey-Fuller and KPSS tests. Both close any gaps, after taking out a trend at the true times."""

import math

import numpy as np

from service.domain.analyses import dickey_fuller
from service.domain.analyses.significance import HypothesisTest, PValue, outcome
from service.domain.gate import Alpha, Size, Trend, TrendWithLevel, gate
from service.domain.numerics.autoregression import cross_products
from service.domain.numerics.kernels import Floats
from service.domain.numerics.long_run import bartlett_sum
from service.domain.results import result
from service.domain.series.series import Series
from service.domain.series.transforms import detrend
from service.errors import Unanswerable

SHORTEST = 8
ABOUT = {"constant": "about a constant level", "linear": "about a linear trend"}


@result
class UnitRootTest(HypothesisTest):
    """An ADF or KPSS test."""

    lags: int
    """Lagged differences in the ADF regression, or lags in the KPSS long-run variance."""


@result
class DickeyFuller(UnitRootTest):
    """The ADF test. Its p-value allows for the length of the series, and for the lags and how they were chosen."""

    asymptotic_p_value: float
    """MacKinnon's p-value for an endless series, which statsmodels gives. It is too small for a short one."""


def with_level(trend: Trend) -> TrendWithLevel:
    """What a series is tested about when a regression has this trend."""
    return "constant" if trend == "none" else trend


def _levels(series: Series, trend: TrendWithLevel, purpose: str) -> tuple[Floats, float]:
    """The observed values about their level or line, standardized, and their rounding."""
    standard = series.standardized(SHORTEST, purpose)
    if trend == "linear":
        series = detrend(series)
        if series.is_constant:
            raise dickey_fuller.deterministic("a straight line")
        standard = series.centered()
    levels = standard.z if standard.observed is None else standard.z[standard.observed]
    return levels, series.resolution / standard.scale


@gate
def adf(
    series: Series, trend: TrendWithLevel = "constant", lags: Size | None = None, alpha: Alpha = 0.05
) -> DickeyFuller:
    """Test for a unit root (Said and Dickey, 1984). Without `lags`, AIC chooses them on a common sample."""
    levels, rounding = _levels(series, trend, "The ADF test")
    if series.gaps and trend == "constant" and detrend(series).is_constant:
        raise dickey_fuller.deterministic("a straight line")
    statistic, used = dickey_fuller.t_ratio(levels, trend, lags, rounding)
    p = dickey_fuller.finite_sample_p(statistic, trend, len(levels), lags)
    return DickeyFuller(
        *outcome(statistic, p, alpha, "The series has a unit root.", f"mean reversion {ABOUT[trend]}"),
        lags=used,
        asymptotic_p_value=dickey_fuller.asymptotic_p(statistic, trend).value,
    )


def _bridge_zeros(trend: TrendWithLevel, pairs: int) -> Floats:
    """The square roots of the zeros of the limit's Fredholm determinant, in pairs."""
    k = np.arange(1.0, pairs + 1)
    if trend == "constant":
        return np.column_stack((np.pi * (2 * k - 1), np.pi * 2 * k))
    root: Floats = np.pi * (k + 0.5)
    for _ in range(14):  # solves tan(x) = x
        root = np.pi * k + np.arctan(root)
    return np.column_stack((2 * np.pi * k, 2 * root))


def kpss_p(statistic: float, trend: TrendWithLevel) -> PValue:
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


@gate
def kpss(
    series: Series, trend: TrendWithLevel = "constant", lags: Size | None = None, alpha: Alpha = 0.05
) -> UnitRootTest:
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
