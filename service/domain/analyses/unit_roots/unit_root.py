"""The augmented Dickey-Fuller and KPSS tests. Both close any gaps, after taking out a trend at the true times."""

import math

import numpy as np

from service.domain.analyses.significance import HypothesisTest, PValue, outcome
from service.domain.analyses.unit_roots import dickey_fuller
from service.domain.gate import Alpha, Size, Trend, TrendWithLevel, gate
from service.domain.numerics.autoregression import cross_products
from service.domain.numerics.kernels import BOOL, FLOAT, INT, Floats, kernel
from service.domain.numerics.long_run import bartlett_sum
from service.domain.results import result
from service.domain.series.series import Series
from service.domain.series.transforms import detrend
from service.errors import Unanswerable

SHORTEST = 8
# For the KPSS p-value: twice the exponent past which a term is lost in rounding, the midpoints of each integral, and
# the statistic below which p rounds to 1.
DIED_AWAY, NODES, SURELY_PASSED = 80, 32, 0.002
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


@kernel(INT, BOOL)
def _bridge_zeros(k: int, about_a_line: bool) -> tuple[float, float]:
    """The k-th pair of zeros of the limit's Fredholm determinant."""
    if not about_a_line:
        return (math.pi * (2 * k - 1)) ** 2, (math.pi * 2 * k) ** 2
    root = math.pi * (k + 0.5)
    for _ in range(14):  # solves tan(x) = x
        root = math.pi * k + math.atan(root)
    return (2 * math.pi * k) ** 2, (2 * root) ** 2


@kernel(FLOAT, BOOL)
def _log_bridge_tail(statistic: float, about_a_line: bool) -> float:
    """The upper tail of the integral of a squared Brownian bridge, by Smirnov's alternating series of integrals."""
    first, total = _bridge_zeros(1, about_a_line)[0], 0.0
    for k in range(1, 2 + int(math.sqrt(DIED_AWAY / statistic) / (2 * math.pi))):
        start, end = _bridge_zeros(k, about_a_line)
        # With lambda = start + span sin^2(angle) the end points are smooth; stop where the integrand has died away.
        span, integral = end - start, 0.0
        reach = math.asin(math.sqrt(min(DIED_AWAY / (statistic * span), 1.0)))
        for node in range(NODES):
            angle = reach * (node + 0.5) / NODES
            point = start + span * math.sin(angle) ** 2
            root = math.sqrt(point)
            if about_a_line:
                determinant = 24 / point**2 * math.sin(root / 2) * (2 * math.sin(root / 2) - root * math.cos(root / 2))
            else:
                determinant = math.sin(root) / root
            decay = math.exp(-statistic * (point - first) / 2)
            integral += decay * span * math.sin(2 * angle) / (point * math.sqrt(-determinant)) * reach / NODES
        total += integral if k % 2 else -integral
    return math.log(total / math.pi) - statistic * first / 2


def kpss_p(statistic: float, trend: TrendWithLevel) -> PValue:
    if statistic < SURELY_PASSED:
        return PValue(1.0, 0.0)
    return PValue.from_log(_log_bridge_tail(statistic, trend == "linear"))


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
