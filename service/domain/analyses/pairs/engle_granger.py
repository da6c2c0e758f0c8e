"""Engle and Granger's (1987) test: series are cointegrated if a regression among them leaves no unit root."""

from service.domain.analyses.significance import outcome
from service.domain.analyses.unit_roots import dickey_fuller
from service.domain.analyses.unit_roots.unit_root import SHORTEST, UnitRootTest
from service.domain.gate import Trend
from service.domain.series.series import Series
from service.errors import Unanswerable

NULL = "The series are not cointegrated: the residuals of their regression have a unit root."


def engle_granger(residuals: Series, regressors: int, trend: Trend, lags: int | None, alpha: float) -> UnitRootTest:
    """The test on the residuals of a regression on `trend` and so many regressors. Any gaps are closed."""
    if regressors >= (most := dickey_fuller.MOST_SERIES[trend]):
        raise Unanswerable(
            "too_many_series", f"With this trend the test is known for up to {most - 1} regressors. Leave some out."
        )
    standard = residuals.standardized(SHORTEST, "The Engle-Granger test")
    levels = standard.z if standard.observed is None else standard.z[standard.observed]
    if trend == "none":  # without an intercept, the residuals' mean is part of what is tested
        levels = levels + standard.mean / standard.scale
    statistic, used = dickey_fuller.t_ratio(levels, "none", lags, residuals.resolution / standard.scale)
    p = dickey_fuller.asymptotic_p(statistic, trend, regressors + 1)
    return UnitRootTest(*outcome(statistic, p, alpha, NULL, "cointegration"), lags=used)
