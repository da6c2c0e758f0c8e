"""The routes for correlations and tests."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from service.api.analyses.options import Options, Tested
from service.api.requests import Count, Demand, Name, Numbers, Size
from service.domain.analyses import acf as correlation
from service.domain.analyses import durbin_watson, portmanteau, regression, spectrum, unit_root
from service.domain.analyses.stationarity import Stationarity, stationarity
from service.domain.analyses.volatility import Volatility, volatility
from service.domain.batch import Row
from service.domain.numerics import least_squares
from service.domain.series.series import Series


def _lag_seconds(n: int, lags: int | None) -> float:
    return 1e-4 + (lags or 40) * 2e-6 + n * (1e-8 + min(lags or 40, 1000) * 3e-10)


class Acf(Tested):
    """Sample ACF and PACF with significance bands."""

    LIMITED: ClassVar = {"lags": "max_lags"}

    lags: Count | None = None
    """The last lag; 10 log10(n) if absent."""

    def run(self, series: Series) -> correlation.Acf:
        return correlation.acf(series, self.lags, self.alpha)

    def seconds(self, n: int) -> float:
        return _lag_seconds(n, self.lags) + (self.lags or 0) ** 2 * 1e-9

    @staticmethod
    def headline(result: correlation.Acf) -> Row:
        return {f"acf_{row.lag}": row.acf for row in result.rows}


class LjungBox(Tested):
    """Is there autocorrelation up to lag k?"""

    LIMITED: ClassVar = {"lags": "max_lags", "model_df": "max_lags"}

    lags: Count | None = None
    """The last lag; if absent min(10, n/5), and at least `model_df` + 3."""
    model_df: Size = 0
    """For residuals of a fitted model, its p + q."""
    method: portmanteau.Method = "ljung_box"
    """The statistic."""

    def run(self, series: Series) -> portmanteau.Portmanteau:
        return portmanteau.ljung_box(series, self.lags, self.model_df, self.method, self.alpha)

    def seconds(self, n: int) -> float:
        return _lag_seconds(n, self.lags or self.model_df + 10)


class Regressed(Tested):
    regressors: Annotated[
        Annotated[dict[Name, Numbers], Tag("dict[]")] | Annotated[list[Name], Field(fail_fast=True), Tag("list[]")],
        Discriminator(lambda value: "dict[]" if isinstance(value, dict) else "list[]"),
    ] = Field(default=[])
    """Values by name, each as long as `series`; or the names of a table's columns."""
    trend: least_squares.Trend = "constant"
    """The deterministic terms: an intercept, an intercept and t = 1, 2, …, or neither."""
    transform_regressors: bool = False
    """Whether `transform` applies to the regressors as well as the response."""

    @field_validator("regressors", mode="before")
    @classmethod
    def _no_names(cls, value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else value

    def demands(self) -> Iterator[Demand]:
        yield from super().demands()
        yield "max_regressors", len(self.regressors), "regressors"

    def seconds(self, n: int) -> float:
        return 1e-3 + (n + 200) * (3e-7 + (len(self.regressors) + 2) ** 2 * 1e-8)


class DurbinWatson(Regressed):
    """Is there lag-1 autocorrelation in regression errors?"""

    LIMITED: ClassVar = {"n_regressors": "max_regressors"}

    alternative: durbin_watson.Alternative = "two_sided"
    """The autocorrelation to look for."""
    n_regressors: Size | None = None
    """For residuals of a regression run elsewhere: its regressors, not counting the intercept."""

    @model_validator(mode="after")
    def _one_regression(self) -> Self:
        if self.regressors and self.n_regressors is not None:
            raise ValueError("give regressors, or n_regressors for residuals from elsewhere, not both")
        return self

    def run(self, series: Series) -> durbin_watson.DurbinWatson:
        return durbin_watson.durbin_watson(series, self.trend, self.alternative, self.n_regressors, self.alpha)

    def seconds(self, n: int) -> float:
        return super().seconds(n) * (1 if self.n_regressors is None else 4)


class Regression(Regressed):
    """OLS or AR(1)-error regression with residual diagnostics."""

    LIMITED: ClassVar = {"lags": "max_regression_lags", "hac_lags": "max_lags"}

    errors: regression.Errors = "iid"
    """`iid` for least squares; `ar1` for AR(1) errors by exact maximum likelihood."""
    lags: Count | None = None
    """Lags of Ljung-Box and Breusch-Godfrey; min(10, n/5) if absent."""
    hac_lags: Size | None = None
    """Lags of the Newey-West errors; if absent `lags`, or without that 4 (n/100)^(2/9)."""

    def run(self, series: Series) -> regression.Regression:
        return regression.regression(series, self.trend, self.errors, self.lags, self.hac_lags, self.alpha)

    def seconds(self, n: int) -> float:
        return super().seconds(n) * (1.3 if self.errors == "iid" else 2) + _gram_seconds(n, self.lags or 10)

    @staticmethod
    def headline(result: regression.Regression) -> Row:
        return {f"estimate_{row.name}": row.estimate for row in result.rows}


def _gram_seconds(n: int, lags: int) -> float:
    return n * lags * (2e-9 + lags * 1e-11) + lags**3 * 2e-10


class StationarityTests(Tested):
    """ADF, KPSS and a segment-by-segment view."""

    LIMITED: ClassVar = {"adf_lags": "max_regression_lags", "kpss_lags": "max_lags", "segments": "max_lags"}

    trend: unit_root.Trend = "constant"
    """What the series may move about: a level or a line."""
    adf_lags: Size | None = None
    """Lagged differences in the ADF regression; chosen by AIC if absent."""
    kpss_lags: Size | None = None
    """Lags in the KPSS long-run variance; chosen from the data if absent."""
    segments: Annotated[Count, Field(ge=2)] | None = None
    """How many segments; if absent 4, or 2 below 60 values."""

    def run(self, series: Series) -> Stationarity:
        return stationarity(series, self.trend, self.adf_lags, self.kpss_lags, self.segments, self.alpha)

    def seconds(self, n: int) -> float:
        return 1e-3 + n * 1e-7 + _gram_seconds(n, self.adf_lags or 10) + (self.segments or 0) * 1e-4


class VolatilityTests(Tested):
    """ARCH-LM and McLeod-Li."""

    LIMITED: ClassVar = {"lags": "max_regression_lags"}

    lags: Count | None = None
    """The last lag; min(10, n/5) if absent."""

    def run(self, series: Series) -> Volatility:
        return volatility(series, self.lags, self.alpha)

    def seconds(self, n: int) -> float:
        return 4 * _lag_seconds(n, self.lags or 10) + _gram_seconds(n, self.lags or 10)


class Spectrum(Tested):
    """Periodogram, dominant periods and a whiteness test."""

    def run(self, series: Series) -> spectrum.Spectrum:
        return spectrum.spectrum(series, self.alpha)

    def seconds(self, n: int) -> float:
        return 3e-4 + n * 1.5e-7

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
}
