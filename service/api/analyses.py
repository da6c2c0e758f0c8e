"""The analyses of a series. An entry here gets every input form, every output format and a batch route."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from service.api.requests import Alpha, Count, Demand, Name, Numbers, SeriesOptions, Size
from service.domain.analyses import acf as correlation
from service.domain.analyses import durbin_watson, portmanteau, regression, spectrum, unit_root
from service.domain.analyses.stationarity import Stationarity, stationarity
from service.domain.analyses.volatility import Volatility, volatility
from service.domain.batch import Row
from service.domain.modelling.diagnosis.diagnose import Diagnosis, diagnose
from service.domain.modelling.fit import Fit, fit
from service.domain.numerics import least_squares
from service.domain.results import Analysis
from service.domain.series.series import Series
from service.domain.series.transforms import Transformed, transformed


class Options(SeriesOptions):
    """An analysis: its options, the domain function that they go to, and what that costs."""

    @abstractmethod
    def run(self, series: Series) -> Analysis: ...

    @abstractmethod
    def seconds(self, n: int) -> float:
        """A rough processor time for n values, which decides where the work runs and whether it may."""

    def rows(self) -> int:
        """Roughly how many rows the reply has."""
        return sum(getattr(self, option) or 0 for option in self.LIMITED)

    @staticmethod
    def headline(result: Any) -> Row:
        """What a batch's row shows of a result's tables."""
        return {}


class Tested(Options):
    alpha: Alpha = 0.05
    """The significance level."""


def _lag_seconds(n: int, lags: int | None) -> float:
    return 1e-4 + (lags or 40) * 2e-6 + n * (1e-8 + min(lags or 40, 1000) * 3e-10)


class Transform(Options):
    """The series as it was read, after its transforms."""

    def run(self, series: Series) -> Transformed:
        return transformed(series)

    def seconds(self, n: int) -> float:
        return n * 1.5e-7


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


def _order_columns(order: Any) -> Row:
    return dict(zip("pdq", order or (None,) * 3, strict=True))


class FitModel(Tested):
    """An ARIMA model, of given or chosen order, with forecasts."""

    LIMITED: ClassVar = {"horizon": "max_horizon", "lags": "max_lags"}

    order: list[Size] | None = Field(default=None, min_length=3, max_length=3)
    """[p, d, q], with d at most 2; chosen if absent."""
    trend: Literal["none", "constant", "linear", "drift"] | None = None
    """With d = 0, `constant` is a mean and `linear` adds a slope. With d = 1, any but `none` is a drift."""
    noise: Literal["gaussian", "garch"] = "gaussian"
    """The innovations: independent normal, or GARCH(1,1)."""
    horizon: Size = 0
    """Steps to forecast."""
    lags: Count | None = None
    """Lags of the residuals' Ljung-Box test."""
    include_residuals: bool = False
    """Whether to return the residuals."""

    @field_validator("order")
    @classmethod
    def _differences(cls, order: list[int] | None) -> list[int] | None:
        if order and order[1] > 2:
            raise ValueError("should have d of 0, 1 or 2")
        return order

    def demands(self) -> Iterator[Demand]:
        yield from super().demands()
        yield "max_fit_order", max(self.order or [0]), "AR or MA terms"

    def run(self, series: Series) -> Fit:
        order = (self.order[0], self.order[1], self.order[2]) if self.order else None
        trend = "linear" if self.trend == "drift" else self.trend
        residuals = self.include_residuals or vars(self)["format"] in ("svg", "png")
        return fit(series, order, trend, self.noise, self.horizon, residuals, self.lags, self.alpha)

    def seconds(self, n: int) -> float:
        # The search for starting points is on a stretch of at most 20,000 values; its cost grows with the order.
        terms = self.order[0] + self.order[2] + 1 if self.order else 8
        search = (min(n, 20_000) + 1000) * terms**2 * 1e-7 + terms**3 * 4e-5 * (terms > 8)
        return 3e-3 + search + n * (terms**2 * 2e-8 + (self.noise == "garch") * 3e-6)

    @staticmethod
    def headline(result: Fit) -> Row:
        return _order_columns(result.order) | {f"estimate_{row.name}": row.estimate for row in result.rows}


class Diagnose(Tested):
    """What kind of process is this?"""

    def run(self, series: Series) -> Diagnosis:
        return diagnose(series, self.alpha)

    def seconds(self, n: int) -> float:
        return 0.01 + min(n, 10_000) * 1e-5 + n * 1e-6

    @staticmethod
    def headline(result: Diagnosis) -> Row:
        return _order_columns(result.order)


ANALYSES: dict[str, type[Options]] = {
    "transform": Transform,
    "acf": Acf,
    "ljung-box": LjungBox,
    "durbin-watson": DurbinWatson,
    "regression": Regression,
    "stationarity": StationarityTests,
    "volatility": VolatilityTests,
    "spectrum": Spectrum,
    "fit": FitModel,
    "diagnose": Diagnose,
}
