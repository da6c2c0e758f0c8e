"""The routes that fit and name a model."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal

from pydantic import Field, field_validator

from service.api.analyses.options import Options, Tested
from service.api.requests import Count, Demand, Size
from service.domain.batch import Row
from service.domain.modelling.diagnosis.diagnose import Diagnosis, diagnose
from service.domain.modelling.fit import Fit, fit
from service.domain.series.series import Series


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
    "fit": FitModel,
    "diagnose": Diagnose,
}
