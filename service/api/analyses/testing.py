"""The routes for correlations and tests."""

from typing import ClassVar

from service.api.analyses import pairs
from service.api.analyses.options import Options, Tested, WithRegressors
from service.domain.analyses import acf as correlation
from service.domain.analyses import durbin_watson, portmanteau, regression, spectrum
from service.domain.analyses.unit_roots.stationarity import Segments, Stationarity, stationarity
from service.domain.analyses.volatility import Volatility, volatility
from service.domain.batch import Row
from service.domain.gate import Count, Size, Trend, TrendWithLevel
from service.domain.series.series import Series

# Least squares and the exact Durbin-Watson p-value take a capped number of steps, and at this size at most about 2 ms.
BRIEF_REGRESSION, BRIEF_REGRESSORS = 1000, 3


class Acf(Tested):
    """Sample ACF and PACF with significance bands."""

    LIMITED: ClassVar = {"lags": "max_lags"}
    BRIEF_VALUES: ClassVar = 2000  # a season can take the default lags to n, and the PACF costs their square

    lags: Count | None = None
    """The last lag; if absent 10 log10(n), or two seasons where that is more."""

    def run(self, series: Series) -> correlation.Acf:
        return correlation.acf(series, self.lags, self.alpha)

    @staticmethod
    def headline(result: correlation.Acf) -> Row:
        return {f"acf_{row.lag}": row.acf for row in result.rows}


class LjungBox(Tested):
    """Is there autocorrelation up to lag k?"""

    LIMITED: ClassVar = {"lags": "max_lags", "model_df": "max_lags"}
    BRIEF_VALUES: ClassVar = 10_000

    lags: Count | None = None
    """The last lag; if absent min(10, n/5), or two seasons where n allows, and at least `model_df` + 3."""
    model_df: Size = 0
    """For residuals of a fitted model, its p + q."""
    method: portmanteau.Method = "ljung_box"
    """The statistic."""

    def run(self, series: Series) -> portmanteau.Portmanteau:
        return portmanteau.ljung_box(series, self.lags, self.model_df, self.method, self.alpha)


class Regressed(WithRegressors):
    trend: Trend = "constant"
    """The deterministic terms: an intercept, an intercept and t = 1, 2, …, or neither."""

    def brief_values(self) -> int:
        return BRIEF_REGRESSION if len(self.regressors) <= BRIEF_REGRESSORS else 0


class DurbinWatson(Regressed):
    """Is there lag-1 autocorrelation in regression errors?"""

    LIMITED: ClassVar = {"n_regressors": "max_regressors"}

    alternative: durbin_watson.Alternative = "two_sided"
    """The autocorrelation to look for."""
    n_regressors: Size | None = None
    """For residuals of a regression run elsewhere: its regressors, not counting the intercept."""

    def brief_values(self) -> int:
        return super().brief_values() if self.n_regressors is None else 0

    def run(self, series: Series) -> durbin_watson.DurbinWatson:
        return durbin_watson.durbin_watson(series, self.trend, self.alternative, self.n_regressors, self.alpha)


class Regression(Regressed):
    """OLS or AR(1)-error regression with residual diagnostics."""

    LIMITED: ClassVar = {"lags": "max_regression_lags", "hac_lags": "max_lags"}

    errors: regression.Errors = "iid"
    """`iid` for least squares; `ar1` for AR(1) errors by exact maximum likelihood."""
    lags: Count | None = None
    """Lags of Ljung-Box and Breusch-Godfrey; if absent min(10, n/5), or two seasons where n allows."""
    hac_lags: Size | None = None
    """Lags of the Newey-West errors; if absent `lags`, or without that 4 (n/100)^(2/9)."""

    def brief_values(self) -> int:
        return super().brief_values() if self.errors == "iid" else 0

    def run(self, series: Series) -> regression.Regression:
        return regression.regression(series, self.trend, self.errors, self.lags, self.hac_lags, self.alpha)

    @staticmethod
    def headline(result: regression.Regression) -> Row:
        return {f"estimate_{row.name}": row.estimate for row in result.rows}


class StationarityTests(Tested):
    """ADF, KPSS and a segment-by-segment view."""

    LIMITED: ClassVar = {"adf_lags": "max_regression_lags", "kpss_lags": "max_lags", "segments": "max_lags"}

    trend: TrendWithLevel = "constant"
    """What the series may move about: a level or a line."""
    adf_lags: Size | None = None
    """Lagged differences in the ADF regression; chosen by AIC if absent."""
    kpss_lags: Size | None = None
    """Lags in the KPSS long-run variance; chosen from the data if absent."""
    segments: Segments | None = None
    """How many segments; if absent 4, or 2 below 60 values."""

    def run(self, series: Series) -> Stationarity:
        return stationarity(series, self.trend, self.adf_lags, self.kpss_lags, self.segments, self.alpha)


class VolatilityTests(Tested):
    """ARCH-LM and McLeod-Li."""

    LIMITED: ClassVar = {"lags": "max_regression_lags"}
    BRIEF_VALUES: ClassVar = 4000

    lags: Count | None = None
    """The last lag; min(10, n/5) if absent."""

    def run(self, series: Series) -> Volatility:
        return volatility(series, self.lags, self.alpha)


class Spectrum(Tested):
    """Periodogram, dominant periods and a whiteness test."""

    BRIEF_VALUES: ClassVar = 4000

    def run(self, series: Series) -> spectrum.Spectrum:
        return spectrum.spectrum(series, self.alpha)

    @staticmethod
    def headline(result: spectrum.Spectrum) -> Row:
        peak = result.rows[0]
        return {"period": peak.period, "period_seconds": peak.period_seconds, "share": peak.share}


ANALYSES: dict[str, type[Options]] = {
    "acf": Acf,
    "ljung-box": LjungBox,
    "durbin-watson": DurbinWatson,
    "regression": Regression,
    "stationarity": StationarityTests,
    "volatility": VolatilityTests,
    "spectrum": Spectrum,
    **pairs.ANALYSES,
}
